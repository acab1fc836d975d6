"""HTML trees as blocks. Markdown, reStructuredText and AsciiDoc become such trees first."""
