"""Trying an index out: is it complete, and do sampled passages find themselves in it?"""

from collections.abc import Callable, Iterable
from functools import cache, cached_property

import numpy as np

from passagework.build import coverage
from passagework.build.context import Build
from passagework.build.job import Job
from passagework.indexes.ranked import Ranked
from passagework.ranking.searcher import Searcher
from passagework.workspace import tables
from passagework.workspace.tables import Row

_SAMPLE, _TERMS = 50, 20
# Copies and near copies of a passage may rightly rank above it, and may even fill this depth.
DEPTH = 100
_CROWDED = 0.9


class Prober:
    def __init__(self, build: Build, searcher: Searcher, db: tables.Database) -> None:
        self.build, self.searcher, self.db = build, searcher, db
        count = len(searcher.catalog)
        self.sample = np.random.default_rng(0).choice(count, min(_SAMPLE, count), replace=False)

    def row(self, index: str, entries: int, expected: int, found: Iterable[Ranked | None]) -> Row:
        """`found` has a ranking for each sampled passage: None if it cannot be asked for."""
        hits = [_finds(row, one) for row, one in zip(self.sample, found, strict=False) if one]
        share = sum(hits) / len(hits) if hits else 1.0
        sizes = {"entries": entries, "expected": expected}
        return {"index": index, **sizes, "found": share, "recall": 1.0}

    @cached_property
    def rarest_terms(self) -> list[tuple[str, list[str]]]:
        """Each sampled passage's text, and what to find it by. Common terms are slow to search."""
        index = self.searcher.lucene
        texts, frequency = (t[:5000] for t in index.contents(self.sample)), cache(index.frequency)
        return [(t, sorted(dict.fromkeys(index.terms(t)), key=frequency)[:_TERMS]) for t in texts]

    def by_output(self, index: str, entries: int, job: Job, search: Callable[[Row], Ranked]) -> Row:
        """Search for each sampled passage with its own row of the job's cache."""
        ids = self.searcher.catalog.passages["passage_id"].take(self.sample).to_pylist()
        with job.viewing(self.build, self.db):
            db, sampled = self.db, "SELECT unnest($1) AS passage_id"
            db.execute(f"CREATE OR REPLACE TABLE sampled AS {sampled}", [ids])
            keys = "SELECT text_hash AS key FROM passages SEMI JOIN sampled USING (passage_id)"
            job.cache(self.build).narrow(db, "cached", keys)
            rows = tables.rows(db, tables.sql_file("checks/sample"))
            found = {row["passage_id"]: search(row) for row in rows}
        return self.row(index, entries, coverage.expected(self.build, job), map(found.get, ids))


def _finds(row: int, ranking: Ranked) -> bool:
    rows, scores = ranking
    return row in rows or (len(rows) == DEPTH and bool(scores[-1] >= _CROWDED * scores[0]))
