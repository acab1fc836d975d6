"""One reader to a format. Each has `read(item)`, and is listed in registry.py."""
