"""Which of a record's fields is its id, title and text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from passagework.parsing import feeds
from passagework.parsing.failures import ColumnsError
from passagework.parsing.items import Item
from passagework.parsing.records import Record
from passagework.recipe import Ingest

# Names as `plain` gives them. A later group counts only if no column is in an earlier one.
type Names = tuple[tuple[str, ...], ...]
ID: Names = (
    ("id", "docid", "documentid", "docno", "corpusid"),
    ("pid", "passageid", "articleid", "paperid", "uid", "uuid"),
)
TITLE: Names = (("title",), ("headline", "subject"))
TEXT: Names = (
    ("text", "contents", "content", "body"),
    ("fulltext", "bodytext", "pagecontent", "passage", "document", "article", "markdown"),
    ("abstract",),
)
URL = ("url", "uri", "link", "sourceurl")
DATE = ("date", "published", "publishedat", "publisheddate", "publicationdate", "createdat")
LINKS = ("links", "outlinks")


def plain(name: object) -> str:
    """`Doc ID`, `doc_id` and `docid` are one name."""
    return re.sub(r"[\s_\ufeff-]", "", str(name)).casefold()


def matching(names: Sequence[str], groups: Names) -> list[str]:
    for group in groups:
        if found := [name for name in names if plain(name) in group]:
            return found
    return []


def has_text(names: Sequence[str], options: Ingest) -> bool:
    wanted = (tuple(map(plain, options.text_field)),) if options.text_field else TEXT
    return bool(matching(names, wanted)) or _only_deletes(names, options)


def _only_deletes(names: Sequence[str], options: Ingest) -> bool:
    """Whether these columns do without a text, as a feed's deletions may."""
    return options.feed and bool(matching(names, (feeds.OPERATION + feeds.FLAG,)))


def as_id(value: object) -> str:
    """A string is kept exactly. A whole number has no decimal point, however it was stored."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, dict) and len(value) == 1 and "$oid" in value:
        return str(value["$oid"])
    return "" if value is None else str(value)


def as_text(value: object, decode: Callable[[bytes], str] = bytes.decode) -> str:
    match value:
        case str():
            return value
        case bytes():
            return decode(value)
        case dict():
            return as_text(list(value.values()), decode)
        case list() | tuple():
            return "\n\n".join(filter(None, (as_text(part, decode) for part in value)))
    return as_id(value)


@dataclass(frozen=True, slots=True)
class Columns:
    id: str | None
    title: str | None
    text: tuple[str, ...]

    def record(self, item: Item, row: Mapping[str, object], line: int, ordinal: int) -> Record:
        rest = dict(row)
        text = as_text([rest.pop(name, None) for name in self.text], item.decode)
        title = as_text(row.get(self.title), item.decode) if self.title else ""
        docid = row.get(self.id) if self.id else None
        docid = item.decode(docid) if isinstance(docid, bytes) else as_id(docid)
        for name in (self.id, self.title):
            if name:
                rest.pop(name, None)
        if item.options.feed:
            if not docid.strip():
                return item.reject("bad row: a record in a feed needs an id", line)
            marks = feeds.marks({plain(name): name for name in rest})
            deletions = [feeds.is_deletion(plain(name), as_id(rest.pop(name))) for name in marks]
            if any(deletions):
                return item.document("", docid=docid, record=line, deleted=True)
        return item.document(
            text,
            docid=docid if docid.strip() else f"{item.docid}#{ordinal}",
            record=line,
            title=title,
            **describe(rest),
        )


def describe(fields: Mapping[str, object]) -> dict[str, object]:
    """Sorts a document's other fields into its URL, date, links and metadata."""
    rest = dict(fields)
    if isinstance(inner := rest.get("metadata"), dict):
        del rest["metadata"]
        rest |= {f"metadata.{key}" if key in rest else key: inner[key] for key in inner}
    found: dict[str, object] = {"metadata": rest}
    for role, name in _roles(tuple(rest)):
        value = rest[name]
        if role == "links":
            if isinstance(value, list) and all(isinstance(link, str | int) for link in value):
                found[role] = tuple(map(str, value))
                del rest[name]
        elif not isinstance(value, dict | list):
            found[role] = as_id(rest.pop(name)).strip()
    return found


@lru_cache(256)
def _roles(names: tuple[str, ...]) -> list[tuple[str, str]]:
    spelled = {plain(name): name for name in reversed(names)}
    return [
        (role, spelled[first])
        for role, known in (("url", URL), ("date", DATE), ("links", LINKS))
        if (first := next((name for name in known if name in spelled), None))
    ]


def recognise(names: Sequence[str], options: Ingest, need_text: bool = True) -> Columns:
    def fail(problem: str, key: str) -> ColumnsError:
        listed = ", ".join(name[:40] for name in names[:30] if name) or "none"
        return ColumnsError(f"{problem}; set ingest.{key} to one of the columns: {listed}")

    def pick(role: str, configured: str | None, groups: Names, among: Iterable[str]) -> str | None:
        if configured is None:
            found = matching(list(among), groups)
        else:
            found = [name for name in names if name == configured]
            found = found or matching(names, ((plain(configured),),))
            if not found and (need_text or role == "id"):
                raise fail(f"no column is named {configured!r}", f"{role}_field")
        if len(found) > 1:
            raise fail(f"the {role} could be {' or '.join(found)}", f"{role}_field")
        return found[0] if found else None

    need_text = need_text and not _only_deletes(names, options)
    taken = {plain(name) for name in (options.id_field, options.title_field) if name}
    free = [name for name in names if plain(name) not in taken]
    picked = (pick("text", name, TEXT, free) for name in options.text_field or (None,))
    text = tuple(name for name in picked if name)
    if need_text and not text:
        raise fail("no column is recognised as the text", "text_field")
    free = [name for name in names if name not in text]
    return Columns(
        id=pick("id", options.id_field, ID, free),
        title=pick("title", options.title_field, TITLE, free),
        text=text,
    )
