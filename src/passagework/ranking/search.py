"""From a query to hits."""

from typing import Any, NamedTuple

import numpy as np

from passagework import registry
from passagework.errors import InputError
from passagework.hits import Hits
from passagework.ranking import advice
from passagework.ranking.filters import Filters
from passagework.ranking.request import Request, Result
from passagework.ranking.searcher import Searcher
from passagework.ranking.syntax import Query

MAX_K = 10_000


class Answer(NamedTuple):
    hits: Hits
    query: Query


def search(
    searcher: Searcher,
    query: str,
    k: int,
    system: str | None,
    *,
    filters: Filters | None = None,
    path: str | None = None,
    types: str | None = None,
    per_document: int | None = None,
    reasoning: str | None = None,
    explain: bool = False,
    spelling: bool = False,
) -> Answer:
    """With `spelling`, a note names any word that the corpus lacks, even if others found hits."""
    if not 1 <= k <= MAX_K:
        raise InputError(f"k must be between 1 and {MAX_K:,}, not {k}.")
    if per_document is not None and per_document < 1:
        raise InputError(
            f"The limit of passages per document must be 1 or more, not {per_document}."
        )
    chosen, scope = searcher.system(system or "best"), searcher.within(path, types)
    request = Request(scope, query, filters, reasoning)
    result = request.passages(chosen, k, per_document)
    rows, scores = result.ranking
    notes = [*result.notes, *advice.on_scope(searcher, path, types, filters)]
    if not len(rows):
        notes += advice.on_no_hits(request, filters) if advice.has_documents(scope, filters) else []
    elif spelling or not all(registry.signals()[one.kind].sparse for one in chosen.retrievers):
        # An embedder finds something for any query, so there a misspelling would not show.
        notes += advice.on_words(request, only_if_all=not spelling)
    hits = (
        searcher.catalog.hit(
            row,
            contents,
            score=score,
            notes=list(notes),
            explanation=_explain(request, result, row) if explain else None,
        )
        for row, score, contents in zip(
            rows.tolist(), scores.tolist(), searcher.lucene.contents(rows), strict=True
        )
    )
    return Answer(Hits(hits, notes), request.query)


def _explain(request: Request, result: Result, row: int) -> dict[str, Any]:
    stages, document_of = [], request.searcher.catalog.document_of
    for stage in result.stages:
        rows = stage.ranking.rows
        same = document_of[rows] == document_of[row] if stage.by_document else rows == row
        places = np.flatnonzero(same).tolist()
        rank = places[0] + 1 if places else None
        score = float(stage.ranking.scores[places[0]]) if places else None
        stages.append({"stage": stage.name, "rank": rank, "score": score})
    return {
        "query": request.query.explain() | {"question": result.prepared.question},
        "stages": stages,
    }
