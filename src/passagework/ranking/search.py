"""From a query to hits."""

from typing import Any

import numpy as np

from passagework.errors import InputError
from passagework.hits import Hit
from passagework.ranking.filters import Filters
from passagework.ranking.request import Request, Result
from passagework.ranking.searcher import Searcher

MAX_K = 10_000


def search(
    searcher: Searcher,
    query: str,
    k: int,
    system: str | None,
    *,
    filters: Filters | None = None,
    per_document: int | None = None,
    reasoning: str | None = None,
    explain: bool = False,
) -> list[Hit]:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k must be between 1 and {MAX_K:,}, not {k}.")
    if per_document is not None and per_document < 1:
        raise InputError(
            f"The limit of passages per document must be 1 or more, not {per_document}."
        )
    request = Request(searcher, query, filters, reasoning)
    result = request.passages(searcher.system(system or "best"), k, per_document)
    rows, scores = result.ranking
    return [
        searcher.catalog.hit(
            row,
            contents,
            score=score,
            notes=list(result.notes),
            explanation=_explain(request, result, row) if explain else None,
        )
        for row, score, contents in zip(
            rows.tolist(), scores.tolist(), searcher.lucene.contents(rows), strict=True
        )
    ]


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
