"""The Arrow schemas of the Parquet files that tasks hand to each other."""

import pyarrow as pa

_text = pa.string()
_count = pa.int64()

# What the sources list: a file, or something that cannot be listed if `reason` is set.
LISTING = pa.schema(
    [
        ("source", _text),
        ("options", _text),
        ("name", _text),
        ("location", _text),
        ("size", _count),
        ("stamp", _text),
        ("modified", pa.float64()),
        ("named", pa.bool_()),
        ("reason", _text),
        ("unreadable", pa.bool_()),
    ]
)

# The ledger of files read. `key` names a file's rows in the parse cache.
FILES = pa.schema(
    [
        ("source", _text),
        ("options", _text),
        ("name", _text),
        ("size", _count),
        ("stamp", _text),
        ("trusted", pa.bool_()),  # The same size and stamp will mean the same content.
        ("key", _text),
        ("piece", _count),  # Where it starts, if the file was read in pieces.
    ]
)

_CONTENT = [
    ("docid", _text),
    ("title", _text),
    ("text", _text),
    ("url", _text),
    ("date", _text),
    ("metadata", _text),  # JSON
    ("links", pa.list_(_text)),
    ("sections", _text),  # JSON: [[start, page, heading], ...]
    ("blocks", _text),  # JSON, as in parsing/records.py. NULL for a text of plain paragraphs.
    ("plain_words", _count),  # in a plain extraction of the file
    ("lost_words", _count),
    ("lost_sample", _text),
    ("path", _text),
    ("text_hash", _text),  # of the title and text
    ("cut_hash", _text),  # of the text, sections and blocks, which is all that chunking reads
    ("content_hash", _text),  # of everything that a hit shows
]

# The parse cache: a document, or a reject if `reason` is set. With DELETED or PURGED a row
# has an id and no content. With SCAN it is a page of the document at the same `position`, whose
# words belong at `start`, and `text_hash` is that of its image.
DELETED, PURGED, SCAN = "deleted", "purged", "scan"
RECORDS = pa.schema(
    [
        ("key", _text),
        ("position", _count),
        ("record", _count),
        ("reason", _text),
        ("unreadable", pa.bool_()),
        ("transient", pa.bool_()),
        *_CONTENT,
        ("page", _count),
        ("start", _count),
        ("image", pa.binary()),
    ]
)

DOCUMENTS = pa.schema([*_CONTENT, ("source", _text), ("stale", pa.bool_()), ("characters", _count)])

# The MinHash cache, by text_hash.
SIGNATURES = pa.schema([("key", _text), ("minhash", pa.list_(pa.uint32()))])

# The chunk cache, by cut_hash.
SPANS = pa.schema(
    [("key", _text), ("spans", _text)]  # JSON: a `text.passages.Span` for each passage
)

PASSAGES = pa.schema(
    [
        ("passage_id", _text),
        ("docid", _text),
        ("ordinal", _count),
        ("start", _count),
        ("end", _count),
        ("words", _count),
        ("page", _count),
        ("heading", _text),
        ("headings", pa.list_(_text)),
        ("table_header", _text),
        ("language", _text),  # NULL unless the recipe has mixed_languages.
        ("line", _count),
        ("fragment", _text),  # of a link to it, with the `#`
        ("title", _text),
        ("context", _text),  # The headings and table header that the title and text lack.
        ("text", _text),
        ("text_hash", _text),  # of the title, context and text, which is all that a model reads
    ]
)

JUDGMENTS = pa.schema(
    [
        ("query_set", _text),
        ("query_id", _text),
        ("query", _text),
        ("docid", _text),
        ("relevance", _count),
        ("model_labelled", pa.bool_()),
        ("evidence", _text),  # JSON: a `judgments.evidence.Evidence`. NULL if there is none.
    ]
)
# `kind` is k for keywords and q for a question. `text_hash` names the passage that it came from.
SYNTHETIC = pa.schema([*JUDGMENTS, ("kind", _text), ("text_hash", _text)])


def titled(title: str, text: str) -> str:
    """A passage as indexes and models see it."""
    return f"{title}\n{text}" if title else text
