"""A stage that copies text to three places. The test copies this file into tasks/."""

import pyarrow as pa

from passagework.build.results import Documents, Indexed
from passagework.build.stage import Stage
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.files import write_text

# Its author forgot to declare this, and claims every entry for ever.
FORGOTTEN = keyed("forgotten", text=pa.string())


def run(build):
    documents = list(tables.read_rows(build.table("documents")))
    write_text(build.draft / "copies.txt", "\n".join(row["text"] for row in documents))
    with (cache := build.cache(FORGOTTEN)).open_writer() as writer:
        for row in documents:
            writer.add({"key": "all", "text": row["text"]})
            write_text(build.workspace.root / "copies" / row["docid"], row["text"])
    claims = build.uses_file(cache.folder.name, "copy")
    tables.write_rows(claims, FORGOTTEN.schema, [{"key": "all"}])
    return Indexed()


def erase(workspace, docids, scratch):
    for docid in docids:
        (workspace.root / "copies" / docid).unlink()
    return {"copies": len(docids)}


STAGES = (Stage("copy", "Copy each document's text.", (Documents,), Indexed, run, erase=erase),)
