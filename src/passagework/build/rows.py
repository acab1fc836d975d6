"""A document as a row of the parse cache or of a snapshot, and back."""

import json

from passagework.hashing import digest
from passagework.parsing.layout import paragraphs
from passagework.parsing.records import Block, Document, Fidelity, blocks_from_json, blocks_to_json
from passagework.workspace.tables import Row


def content(document: Document) -> Row:
    sections = json.dumps([(s.start, s.page, s.heading) for s in document.sections])
    # A record's text has no markup, so its paragraphs are found again when they are wanted.
    is_plain = document.record is not None and not (document.fidelity or document.sections)
    blocks = None if is_plain else blocks_to_json(document.blocks)
    shown: Row = {
        "docid": document.docid,
        "url": document.url,
        "date": document.date,
        "metadata": json.dumps(document.metadata, ensure_ascii=False),
        "links": list(document.links),
        "text_hash": digest(document.title, document.text),
        "cut_hash": digest(document.text, sections, *filter(None, [blocks])),
    }
    if read := document.fidelity:
        shown |= {"plain_words": read.words, "lost_words": read.lost, "lost_sample": read.sample}
    stored = {"title": document.title, "text": document.text, "sections": sections}
    return shown | stored | {"blocks": blocks, "content_hash": digest(shown)}


def blocks_of(row: Row) -> tuple[Block, ...]:
    return blocks_from_json(row["blocks"]) if row["blocks"] else paragraphs(row["text"])


def document_of(row: Row) -> Document:
    read = row["plain_words"], row["lost_words"], row["lost_sample"]
    return Document(
        **{name: row[name] for name in ("docid", "title", "text", "path", "url", "date")},
        record=row.get("record"),
        metadata=json.loads(row["metadata"]),
        links=tuple(row["links"]),
        blocks=blocks_of(row),
        fidelity=None if read[0] is None else Fidelity(*read),
    )
