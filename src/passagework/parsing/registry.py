"""The formats. To add one, write `read(item)` in a module of formats/ and list it here."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record


class Format(NamedTuple):
    module: str
    suffixes: str
    magic: bytes | None = None
    """How such a file starts, for one whose suffix says nothing."""
    seeks: bool = False
    isolated: bool = False
    """Its parser can hang or crash, so it runs in a child process."""

    def read(self, item: Item) -> Iterator[Record | Member]:
        return import_module(f"passagework.parsing.formats.{self.module}").read(item)


_TREC = rb"(?is)(\xef\xbb\xbf)?\s*(<[^>]*>\s*){0,3}<doc[\s>].{0,500}<docno>"
_HTML = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)"
_EMAIL = rb"(?i)(return-path|received|delivered-to|message-id|mime-version): "

FORMATS = (
    Format("text", ".txt .text .rst .adoc .org .tex .log"),
    Format("markdown", ".md .markdown .mdx"),
    Format("json_objects", ".json .jsonl .ndjson .jsonlines"),
    Format("delimited", ".csv .tsv .tab"),
    Format("parquet", ".parquet .pq", rb"PAR1", seeks=True),
    Format("trec", ".trec .sgml .sgm", _TREC),
    Format("warc", ".warc .wet", rb"WARC/\d"),
    Format("html", ".html .htm .xhtml", _HTML, isolated=True),
    Format("pdf", ".pdf", rb"%PDF-", isolated=True),
    Format("images", ".png .jpg .jpeg .tif .tiff .webp .bmp", isolated=True),
    Format("word", ".docx", isolated=True),
    Format("slides", ".pptx", isolated=True),
    Format("workbook", ".xlsx .xlsm", isolated=True),
    Format("mail", ".eml", _EMAIL, isolated=True),
    Format("mbox", ".mbox", rb"From \S+ +\w{3} \w{3} "),
    Format("zip_archive", ".zip", seeks=True),
    Format("tar_archive", ".tar", rb"(?s).{257}ustar"),
)
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}


def find_format(suffix: str, head: bytes) -> Format | None:
    # TREC collections come under any name, .txt included.
    if suffix == ".txt" and re.match(_TREC, head):
        return _BY_SUFFIX[".trec"]
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    for entry in FORMATS:
        if entry.magic and re.match(entry.magic, head):
            return entry
    return _BY_SUFFIX[".txt"] if not suffix and b"\0" not in head else None
