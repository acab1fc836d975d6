"""The last step for every record: make it safe to store, or say why it is no document."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time

from passagework.parsing import limits
from passagework.parsing.dates import iso_date
from passagework.parsing.failures import too_deep, too_large
from passagework.parsing.layout import paragraphs
from passagework.parsing.records import Block, Document, Record, Reject, label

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
    if _is_too_deep(record.metadata):
        return Reject(reason=too_deep("its metadata"), path=path, record=record.record)
    text, title = storable(record.text), storable(record.title).strip()
    blocks, scans = record.blocks, record.scans
    if not text or text.isspace():
        if not title and not scans:
            reason = f"empty: no text (id {docid})" if record.record else "empty: no text"
            return Reject(reason=reason, path=path, record=record.record)
        text, blocks = "" if scans else title, ()
        scans = tuple(replace(scan, start=0) for scan in scans)
    elif len(title) > limits.TITLE_LENGTH and title not in text:
        text, shift = f"{title}\n\n{text}", len(title) + 2
        moved = [replace(b, start=b.start + shift, end=b.end + shift) for b in blocks]
        blocks = (Block("paragraph", 0, len(title)), *moved) if moved else ()
        scans = tuple(replace(scan, start=scan.start + shift) for scan in scans)
    if len(text) > limits.RECORD_SIZE:
        reason = too_large("its text", limits.RECORD_SIZE)
        return Reject(reason=reason, path=path, record=record.record)

    return Document(
        docid=docid,
        text=text,
        path=path,
        record=record.record,
        title=label(title),
        url=storable(record.url) if record.url else None,
        date=iso_date(storable(record.date)) if record.date else None,
        metadata={storable(str(key)): jsonable(value) for key, value in record.metadata.items()},
        links=tuple(dict.fromkeys(storable(link) for link in record.links if link)),
        blocks=tuple(map(_storable_block, blocks)) or paragraphs(text),
        scans=scans,
        fidelity=record.fidelity
        and replace(record.fidelity, sample=storable(record.fidelity.sample)),
    )


def _is_too_deep(metadata: dict[str, object]) -> bool:
    level: Iterable[object] = metadata.values()
    for _ in range(limits.METADATA_DEPTH + 1):
        # By identity, since one list may stand in many places.
        nested = {id(one): one for one in level if isinstance(one, dict | list | tuple)}
        if not nested:
            return False
        level = [v for o in nested.values() for v in (o.values() if isinstance(o, dict) else o)]
    return True


def _storable_block(block: Block) -> Block:
    sheet, anchor = block.sheet and storable(block.sheet), block.anchor and storable(block.anchor)
    is_same = (sheet, anchor) == (block.sheet, block.anchor)
    return block if is_same else replace(block, sheet=sheet, anchor=anchor)
