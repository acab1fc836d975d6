"""The stages that belong to no signal. registry.py lists them. None of them imports Airflow."""
