"""Index and search one passage, so that the JVM can archive the classes that this loads.

`python -m passagework.indexes.rehearsal ARCHIVE`
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from passagework import startup
from passagework.indexes import java, matching
from passagework.indexes.lucene_index import KEYS, ROWS, TEXT, Clause, LuceneIndex
from passagework.indexes.lucene_writer import LANGUAGE, TERMS, LuceneWriter, text_fields

_WORDS = ("red", "fox")


def _rehearse(folder: Path) -> None:
    text, fields = " ".join(_WORDS), text_fields("en", typed=True)
    entry = {"key": 1, "passage_id": "a", LANGUAGE: "en"} | {one.column: text for one in fields}
    with LuceneWriter(folder / TEXT, fields) as writer:
        writer.add(pa.RecordBatch.from_pylist([entry]))
        np.save(folder / KEYS.format(TEXT), writer.commit())
    np.save(folder / ROWS.format(TEXT), [0])

    index = LuceneIndex(folder, TEXT, "en")
    matching.terms(matching.terms_analyzer("en"), _WORDS)
    clauses = [Clause("en", TERMS, 0.5, slop, _WORDS) for slop in (0, 2)]
    for expansion in (0, 1):
        weights = dict.fromkeys(index.terms(text), 1)
        rows, _ = index.search(weights, 10, 0.9, 0.4, expansion, added=index.sum(clauses))
    index.contents(rows)
    index.containing(text, exact=False)


if __name__ == "__main__":
    startup.take_process()
    java.expect_little_work()
    java.start(f"-XX:ArchiveClassesAtExit={sys.argv[1]}")
    with tempfile.TemporaryDirectory() as scratch:
        _rehearse(Path(scratch))
    java.java("java.lang.System").exit(0)
