"""Writing a draft's catalog."""

from passagework.build.context import Build
from passagework.indexes import catalog
from passagework.workspace import tables
from passagework.workspace.checksums import checksum
from passagework.workspace.files import replacing


def write_catalog(build: Build, db: tables.Database) -> None:
    """From the views `documents` and `aliases`, and the table `rows`."""
    db.execute(tables.sql_file("stages/catalog"))
    stored = build.stored("documents").files
    made_from = {
        # It holds positions in these very files, which an equal corpus may order otherwise.
        "documents": " ".join(checksum(build.workspace.root, path) for path in stored),
        "passages": build.inputs["passages.parquet"],
        "aliases": tables.fingerprint(db, "FROM aliases"),
    }
    for name, digest in made_from.items():
        if not build.inherit(file := f"{catalog.FOLDER}/{name}.arrow", digest):
            with replacing(build.draft / file) as path:
                catalog.write_arrow(path, db.sql(f"FROM catalog_{name}").to_arrow_reader(65_536))
