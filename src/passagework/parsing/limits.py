"""What the readers refuse. docs/sources.md states the main figures."""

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
# Lists and objects inside one field of a document's metadata.
METADATA_DEPTH = 64
# A larger file of source code or configuration is generated, or is data.
CODE_SIZE = 5 * MB
# The time that a parser may spend on one document or row, and the memory that it may hold.
PARSE_SECONDS = 120.0
PARSE_MEMORY = 4_000 * MB
TITLE_LENGTH = 1_000
