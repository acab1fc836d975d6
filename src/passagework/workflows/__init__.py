"""What commands and DAGs do. A workflow names the results that it wants from the runner."""
