"""The documents to judge for a query: the top ones of every system."""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from passagework import progress
from passagework.hashing import digest
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher

GRADES = range(4)


class Pair(NamedTuple):
    query_id: str
    query: str
    docid: str
    title: str = ""
    passage: str = ""


def pool(searcher: Searcher, queries: Mapping[str, str], depth: int) -> Iterator[Pair]:
    """Each document comes once for a query, with the passage that any system ranked highest."""
    names = sorted(searcher.setup.systems, key=lambda name: name != "best")
    systems = list(dict.fromkeys(map(searcher.system, names)))
    with progress.bar("pool", len(queries), "queries") as bar:
        for query_id, query in queries.items():
            request = Request(searcher, query)
            rankings = [request.passages(system, depth, 1).ranking.rows for system in systems]
            ranked = sorted(
                ((rank, row) for rows in rankings for rank, row in enumerate(rows.tolist())),
                key=itemgetter(0),
            )
            chosen: dict[int, int] = {}
            for _, row in ranked:
                chosen.setdefault(int(searcher.catalog.document_of[row]), row)
            rows = np.array(list(chosen.values()), np.int64)
            hits = [
                searcher.catalog.hit(row, contents, score=0.0, notes=[], explanation=None)
                for row, contents in zip(rows.tolist(), searcher.lucene.contents(rows), strict=True)
            ]
            # Shuffled, as people grade what comes first more kindly.
            for hit in sorted(hits, key=lambda hit: digest(query, hit.docid)):
                yield Pair(query_id.strip(), query, hit.docid, hit.title, hit.snippet)
            bar.update()
