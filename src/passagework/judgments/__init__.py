"""Reading the files that hold queries and their judgments."""
