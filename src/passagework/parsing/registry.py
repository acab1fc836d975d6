"""The formats. To add one, write `read(item)` in a module of formats/ and list it here."""

import codecs
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import PurePosixPath
from typing import NamedTuple

from passagework.errors import InputError, first_line
from passagework.parsing import languages
from passagework.parsing.decoding import AUTO
from passagework.parsing.failures import FileError
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Document, Record, Reject
from passagework.recipe import Ingest

ENTRY_POINTS = "passagework.formats"


class Format(NamedTuple):
    name: str
    """What `ingest.formats` calls it."""
    module: str
    suffixes: str
    magic: bytes | None = None
    """How such a file starts, for one whose suffix says nothing."""
    seeks: bool = False
    isolated: bool = False
    """Its parser can hang or crash, so it runs in a child process."""
    loose: bool = False
    """Files of other formats are often given its suffixes, so their first bytes come first."""
    is_plugin: bool = False

    def read(self, item: Item) -> Iterator[Record | Member]:
        if self.is_plugin:
            return self._read_plugin(item)
        return import_module(f"passagework.parsing.formats.{self.module}").read(item)

    def _read_plugin(self, item: Item) -> Iterator[Record | Member]:
        try:
            read = EntryPoint(self.name, self.module, ENTRY_POINTS).load()
        except Exception as error:
            reason = f"cannot be read: the plug-in {self.module} did not load: {first_line(error)}"
            raise FileError(reason, unreadable=True, transient=True) from None
        for found in read(item):
            if not isinstance(found, Document | Reject | Member):
                reason = f"the plug-in {self.module} must yield item.document() or item.reject()"
                raise FileError(f"cannot be read: {reason}", unreadable=True, transient=True)
            yield found


_TREC = rb"(?is)(\xef\xbb\xbf)?\s*(<[^>]*>\s*){0,3}<doc[\s>].{0,500}<docno>"
_HTML = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)"
_EMAIL = rb"(?i)(return-path|received|delivered-to|message-id|mime-version): "

FORMATS = (
    Format("text", "text", ".txt .text .org .tex .log"),
    Format("markdown", "markdown", ".md .markdown .mdx", isolated=True),
    Format("asciidoc", "asciidoc", ".adoc .asciidoc"),
    Format("rst", "restructured", ".rst .rest", isolated=True),
    Format("code", "code", " ".join(languages.BY_SUFFIX), isolated=True, loose=True),
    Format("notebook", "notebook", ".ipynb", isolated=True),
    Format("json", "json_objects", ".json .jsonl .ndjson .jsonlines"),
    Format("csv", "delimited", ".csv .tsv .tab"),
    Format("parquet", "parquet", ".parquet .pq", rb"PAR1", seeks=True),
    Format("trec", "trec", ".trec .sgml .sgm", _TREC),
    Format("warc", "warc", ".warc .wet", rb"WARC/\d"),
    Format("html", "html", ".html .htm .xhtml", _HTML, isolated=True),
    Format("epub", "epub", ".epub", isolated=True),
    Format("pdf", "pdf", ".pdf", rb"%PDF-", isolated=True),
    Format("image", "images", ".png .jpg .jpeg .tif .tiff .webp .bmp", isolated=True),
    Format("docx", "word", ".docx", isolated=True),
    Format("pptx", "slides", ".pptx", isolated=True),
    Format("xlsx", "workbook", ".xlsx .xlsm", isolated=True),
    Format("doc", "old_office", ".doc .ppt .pps", isolated=True, loose=True),
    Format("xls", "old_workbook", ".xls", isolated=True, loose=True),
    Format("rtf", "rich_text", ".rtf", rb"\{\\rtf", isolated=True, loose=True),
    Format("opendocument", "opendocument", ".odt .ott .ods .ots .odp .otp", isolated=True),
    Format("email", "mail", ".eml", _EMAIL, isolated=True),
    Format("outlook", "outlook", ".msg", isolated=True, loose=True),
    Format("mbox", "mbox", ".mbox", rb"From \S+ +\w{3} \w{3} "),
    Format("zip", "zip_archive", ".zip", seeks=True),
    Format("tar", "tar_archive", ".tar", rb"(?s).{257}ustar"),
)
_BY_NAME = {entry.name: entry for entry in FORMATS}
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}


@cache
def plugins() -> dict[str, EntryPoint]:
    """By the suffix that each reads. None is imported until such a file is read."""
    points = sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.value)
    return {_as_suffix(point.name): point for point in points}


def check_options(options: Ingest) -> None:
    try:
        if options.encoding != AUTO:
            codecs.lookup(options.encoding)
    except LookupError:
        raise InputError(f"ingest.encoding: unknown encoding {options.encoding!r}") from None
    for suffix, reader in options.formats.items():
        if reader.lower() not in _BY_NAME and not _by_suffix(_as_suffix(reader)):
            known = ", ".join(sorted({*_BY_NAME, *(point.name for point in plugins().values())}))
            raise InputError(
                f"ingest.formats: there is no reader {reader!r} for {suffix}. "
                f"Name a suffix that is read, such as py, or one of: {known}"
            )


def _mapped_reader(name: str, options: Ingest) -> str | None:
    """What the recipe asks for. A key may have several dots, or be a file's whole name."""
    ending = "." + name.rpartition("/")[2].lower()
    keys = [key for key in options.formats if ending.endswith(key)]
    return options.formats[max(keys, key=len)].lower() if keys else None


def find_format(name: str, head: bytes, options: Ingest) -> tuple[Format, str]:
    """A file's format, and the suffix that its reader is to go by."""
    suffix = PurePosixPath(name).suffix.lower().rstrip(".")
    if reader := _mapped_reader(name, options):
        asked = _by_suffix(_as_suffix(reader))
        return (asked, _as_suffix(reader)) if asked else (_BY_NAME[reader], suffix)
    # TREC collections come under any name, .txt included.
    if suffix == ".txt" and re.match(_TREC, head):
        return _BY_NAME["trec"], suffix
    form = _by_suffix(suffix)
    if form and not form.loose:
        return form, suffix
    for entry in FORMATS:
        if entry.magic and re.match(entry.magic, head):
            return entry, suffix
    is_text = b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if form and (is_text or form.name != "code"):
        return form, suffix
    if is_text and (usual := languages.usual_suffix(name, head)):
        return _BY_NAME["code"], usual
    if is_text and not suffix:
        return _BY_NAME["text"], suffix
    if is_text:
        hint = f"to read it as text, set ingest.formats to {{{suffix}: text}}"
        raise FileError(f"unsupported format: {suffix}; {hint}")
    raise FileError(f"unsupported format: {'binary data' if form or not suffix else suffix}")


def _by_suffix(suffix: str) -> Format | None:
    if point := plugins().get(suffix):
        return Format(point.name, point.value, suffix, isolated=True, is_plugin=True)
    return _BY_SUFFIX.get(suffix)


def _as_suffix(name: str) -> str:
    return "." + name.lower().lstrip(".")
