"""The last step for every record: make it safe to store, or say why it is no document."""

import math
import re
from dataclasses import replace
from datetime import date, time

from passagework.parsing import limits
from passagework.parsing.dates import iso_date
from passagework.parsing.failures import too_large
from passagework.parsing.records import Document, Record, Reject, Section

_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """Replaces one character by one, so that offsets hold."""
    text = text.replace("\0", " ")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def jsonable(value: object) -> object:
    match value:
        case str():
            return storable(value)
        case None | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {storable(str(key)): jsonable(inner) for key, inner in value.items()}
        case list() | tuple():
            return [jsonable(inner) for inner in value]
        case date() | time():
            return value.isoformat()
        case bytes():
            return f"<{len(value)} bytes>"
    return storable(str(value))


def clean(record: Record, id_prefix: str) -> Record:
    path = storable(record.path)
    if isinstance(record, Reject):
        return replace(record, reason=storable(record.reason), path=path)

    docid = storable(id_prefix + record.docid)
    if record.deleted:
        return replace(record, docid=docid, path=path)
    text, title = storable(record.text), storable(record.title).strip()
    sections = sorted(record.sections, key=lambda section: section.start)
    if not text or text.isspace():
        if not title:
            reason = f"empty: no text (id {docid})" if record.record else "empty: no text"
            return Reject(reason=reason, path=path, record=record.record)
        text, sections = title, []
    elif len(title) > limits.TITLE_LENGTH and title not in text:
        text = f"{title}\n\n{text}"
        sections = [replace(part, start=part.start + len(title) + 2) for part in sections]
    if len(text) > limits.RECORD_SIZE:
        reason = too_large("its text", limits.RECORD_SIZE)
        return Reject(reason=reason, path=path, record=record.record)

    return Document(
        docid=docid,
        text=text,
        path=path,
        record=record.record,
        title=_label(title),
        url=storable(record.url) if record.url else None,
        date=iso_date(storable(record.date)) if record.date else None,
        metadata={storable(str(key)): jsonable(value) for key, value in record.metadata.items()},
        links=tuple(dict.fromkeys(storable(link) for link in record.links if link)),
        sections=tuple(
            Section(part.start, part.page, _label(storable(part.heading or "")) or None)
            for part in sections
        ),
    )


def _label(text: str) -> str:
    return text if len(text) <= limits.TITLE_LENGTH else text[:200].rstrip() + "…"
