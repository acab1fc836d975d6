"""Finding the files of a source, and fetching them."""
