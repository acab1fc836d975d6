"""Trying each index out: is it complete, and do sampled passages find themselves in it?"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from passagework.build import caches, coverage
from passagework.build.context import Build
from passagework.indexes.faiss_index import queries_index
from passagework.indexes.lucene_writer import parse_impacts
from passagework.indexes.ranked import Ranked
from passagework.models.colbert import unpack
from passagework.ranking.coverage import dense
from passagework.ranking.searcher import Searcher
from passagework.workspace import tables
from passagework.workspace.cache import Cache
from passagework.workspace.tables import Row

_SAMPLE = 50
# Copies and near copies of a passage may rightly rank above it, and may even fill this depth.
_DEPTH = 100
_CROWDED = 0.9
_TERMS = 64

type Probe = Callable[[Any], Ranked | None]


def probe_indexes(build: Build, searcher: Searcher, db: tables.Database) -> Iterator[Row]:
    count, setup = len(searcher.catalog), build.setup
    sample = np.random.default_rng(0).choice(count, min(_SAMPLE, count), replace=False)
    ids = searcher.catalog.passages["passage_id"].take(sample).to_pylist()

    def covered(index: str) -> int:
        folder, _, name = index.partition("/")
        return coverage.expected(build, dense(name) if name else folder)

    def cached(cache: Cache) -> list[Row | None]:
        cache.view(db, "cached")
        found = {
            r["passage_id"]: r for r in tables.rows(db, tables.sql_file("checks/sample"), [ids])
        }
        return [found.get(passage_id) for passage_id in ids]

    def row(name: str, entries: int, probe: Probe, inputs: list[Any], recall: float = 1) -> Row:
        """A probe gives None for a passage that cannot be asked for, such as only stop words."""
        asked = [(row, probe(one)) for row, one in zip(sample, inputs, strict=True) if one]
        found = [_finds(row, ranking) for row, ranking in asked if ranking is not None]
        share = sum(found) / len(found) if found else 1.0
        sizes = {"entries": entries, "expected": covered(name)}
        return {"index": name, **sizes, "found": share, "recall": float(recall)}

    def by_words(text: str) -> Ranked | None:
        terms = dict.fromkeys(searcher.lucene.terms(text[:5000]), 1)
        return searcher.lucene.search(terms, _DEPTH, 0.9, 0.4) if terms else None

    yield row("lucene", len(searcher.lucene), by_words, searcher.lucene.contents(sample))

    for label in (label for label in setup.embedders if covered(f"faiss/{label}")):
        index = searcher.faiss(label)
        vectors = [r and r["vector"] for r in cached(caches.embeddings(build, label))]
        probe = lambda vector, index=index: index.search(np.float32(vector), _DEPTH)  # noqa: E731
        yield row(f"faiss/{label}", len(index), probe, vectors, index.recall())
        if build.recipe.embeds_queries and covered(f"faiss/{queries_index(label)}"):
            name = queries_index(label)
            caches.query_vectors(build, label).view(db, "cached")
            tables.view(db, "expansions", build.table("expansions"))
            embedded = "(FROM expansions SEMI JOIN cached_keys USING (key))"
            kept = f"SELECT sum(len(queries)) FROM passages JOIN {embedded} ON key = text_hash"
            queries = searcher.faiss(name)
            measured = row(
                f"faiss/{name}", len(queries), probe, [None] * len(ids), queries.recall()
            )
            yield measured | {"expected": int(tables.scalar(db, kept))}

    if setup.splade and covered("splade"):

        def by_impacts(one: Row) -> Ranked | None:
            heaviest = sorted(parse_impacts(one["impacts"]).items(), key=lambda pair: -pair[1])
            return searcher.splade.search_impacts(dict(heaviest[:_TERMS]), _DEPTH, None)

        yield row("splade", len(searcher.splade), by_impacts, cached(caches.impacts(build)))

    if setup.colbert and covered("colbert"):

        def by_tokens(one: Row) -> Ranked:
            return searcher.colbert.search(unpack(one["vectors"], one["tokens"])[:_TERMS], _DEPTH)

        yield row("colbert", len(searcher.colbert), by_tokens, cached(caches.tokens(build)))


def _finds(row: int, ranking: Ranked) -> bool:
    rows, scores = ranking
    return row in rows or (len(rows) == _DEPTH and bool(scores[-1] >= _CROWDED * scores[0]))
