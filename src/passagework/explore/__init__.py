"""Working in a corpus as in a code base: brief hits, reading around them, grep and browsing."""
