"""One module for each way to score a passage for a query. See build/signal.py."""
