"""Finding and removing what a workspace has derived from purged documents."""
