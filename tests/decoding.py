"""Reading every kind of file in a workspace as its own tool would."""

import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from passagework.indexes.java import java, lucene
from passagework.reports.database import connect


def files_yielding(root, words):
    """The files that hold any of these lower-case words, as bytes or once decoded."""
    return {
        path.relative_to(root).as_posix()
        for path in root.rglob("*")
        if path.is_file() and any(word in text.lower() for text in _texts(path) for word in words)
    }


def _texts(path):
    content = path.read_bytes()
    yield content.decode("latin-1")
    if content.startswith(b"PAR1"):
        with pq.ParquetFile(path) as file:
            yield str(file.read().to_pylist())
    elif content.startswith(b"ARROW1"):
        yield str(pa.ipc.open_file(content).read_all().to_pylist())
    elif content[8:12] == b"DUCK":
        with connect(path) as db:
            names = db.execute("SELECT table_name FROM duckdb_tables()").fetchall()
            yield str([db.execute(f"FROM {name}").fetchall() for (name,) in names])
    elif path.name.startswith("segments_"):
        yield " ".join(_lucene_texts(path.parent))
    else:
        assert not zipfile.is_zipfile(path) and content[:2] not in (b"\x1f\x8b", b"\x28\xb5"), path


def _lucene_texts(folder):
    """Stored fields, those of deleted documents too, and every term."""
    directory = java("passagework.Merging").directory(str(folder))
    reader = lucene("index.DirectoryReader").open(directory)
    stored = java("passagework.Searches").contents(
        java("passagework.Index")(directory), list(range(reader.maxDoc()))
    )
    yield from filter(None, stored)
    for leaf in reader.leaves().toArray():
        for field in lucene("index.FieldInfos").getIndexedFields(reader).toArray():
            terms = leaf.reader().terms(field)
            each = terms.iterator() if terms is not None else None
            while each is not None and (term := each.next()) is not None:
                yield term.utf8ToString()
    reader.close()
