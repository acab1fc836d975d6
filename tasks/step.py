"""Not a stage: DAG files that the first release copied into an Airflow run this module."""

import runpy

runpy.run_module("passagework.workflows.step", run_name="__main__")
