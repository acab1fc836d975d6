"""`passagework inspect`: what was read from one document, and how it was cut."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from passagework.build.rows import blocks_of
from passagework.errors import InputError
from passagework.indexes.catalog import Catalog
from passagework.reports import database
from passagework.reports.formats import counted
from passagework.terminal import one_line, printable, table
from passagework.workspace import tables
from passagework.workspace.parts import SCHEMAS, Table
from passagework.workspace.root import Workspace

_SHOWN = ("docid", "title", "source", "path", "url", "date", "stale")
_FIDELITY = ("plain_words", "lost_words", "lost_sample")
_PLACES = ("level", "header_rows", "page", "slide", "sheet", "line", "anchor", "name")
_PASSAGES = """
    SELECT passage_id, start, "end", words, page, heading
    FROM passages WHERE docid = ? ORDER BY ordinal
"""


def inspect(arguments: Namespace) -> None:
    found = describe(Workspace(arguments.directory), arguments.docid)
    print(json.dumps(found, indent=2) if arguments.json else _shown(found))


def describe(workspace: Workspace, asked: str) -> dict[str, Any]:
    snapshot = workspace.snapshot(workspace.current().snapshot_id)
    snapshot.require(("catalog", "documents.", "passages."), checksums=False)
    docid = Catalog(snapshot.folder).kept_id(asked)
    if {asked, docid} & workspace.purges.docids():
        raise InputError(f"{asked!r} was purged.")
    with TemporaryDirectory() as scratch, tables.database(Path(scratch)) as db:
        for name in SCHEMAS:
            Table(snapshot.folder, name).view(db, only=f"SELECT {tables.quote(docid)} AS docid")
        row = next(tables.rows(db, "FROM documents WHERE docid = ?", [docid]), None)
        passages = list(tables.rows(db, _PASSAGES, [docid]))
    if row is None:
        raise InputError(_absent(workspace, snapshot.id, asked))
    unread = "SELECT page, state FROM unread_pages WHERE snapshot_id = ? AND docid = ?"
    return {name: row[name] for name in (*_SHOWN, *_FIDELITY, "text")} | {
        "metadata": json.loads(row["metadata"]),
        "unread_pages": _reported(workspace, unread, snapshot.id, docid),
        "blocks": [asdict(block) for block in blocks_of(row)],
        "passages": passages,
    }


def _reported(workspace: Workspace, query: str, *parameters: str) -> list[tables.Row]:
    database.refresh(workspace)
    with database.connect(workspace.reports) as db:
        return list(db.sql(query, params=parameters).to_arrow_table().to_pylist())


def _absent(workspace: Workspace, snapshot_id: str, docid: str) -> str:
    holds = "source = $2 OR starts_with($2, source || '/')"
    query = f"SELECT source, reason FROM rejects WHERE snapshot_id = $1 AND ({holds}) LIMIT 1"
    for reject in _reported(workspace, query, snapshot_id, docid):
        return one_line(f"{reject['source']} was rejected: {reject['reason']}")
    near = "SELECT docid FROM documents ORDER BY jaro_winkler_similarity(docid, ?) DESC LIMIT 3"
    known = ", ".join(repr(row["docid"]) for row in _reported(workspace, near, docid[:200]))
    return f"The current snapshot has no document {docid!r}. The closest ids are {known}."


def _shown(found: dict[str, Any]) -> str:
    facts = {name: found[name] for name in _SHOWN} | found["metadata"]
    if (words := found["plain_words"]) is not None:
        sample = f", such as: {found['lost_sample']}" * bool(found["lost_words"])
        facts["fidelity"] = f"{found['lost_words']:,} of {counted(words, 'word')} lost{sample}"
    facts["unread pages"] = ", ".join("{page} ({state})".format(**p) for p in found["unread_pages"])
    lines = [table([(one_line(k), one_line(str(v))) for k, v in facts.items() if v])]
    # A passage can start inside a block, so the text is shown from one mark to the next.
    marks = [
        (p["start"], 0, f"\n== passage {p['passage_id']}, {counted(p['words'], 'word')}")
        for p in found["passages"]
    ]
    for block in found["blocks"]:
        places = (f"{name.replace('_', ' ')} {block[name]}" for name in _PLACES if block[name])
        marks.append((block["start"], 1, f"-- {', '.join([block['kind'], *places])}"))
    marks.sort()
    for (start, _, label), end in zip(marks, [*(m[0] for m in marks[1:]), None], strict=True):
        lines.append(printable(label))
        lines += (
            f"   {printable(line)}" for line in found["text"][start:end].rstrip().splitlines()
        )
    return "\n".join(lines)
