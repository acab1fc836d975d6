"""What the readers refuse. docs/sources.md states the same figures."""

MB = 1_000_000

# One text, Markdown, HTML or email file, or one line, row or record of a collection.
RECORD_SIZE = 100 * MB
# One PDF or Office file, packed or unpacked.
DOCUMENT_FILE_SIZE = 2_000 * MB
# A source file may unpack to this many bytes, plus this many times its own size.
EXPANSION_FLOOR = 256 * MB
EXPANSION_RATIO = 200
# Layers of archives, compression and attachments. A .tar.gz is two.
NESTING = 8
# The time that a parser may spend on one document or row.
PARSE_SECONDS = 120.0
TITLE_LENGTH = 1_000
