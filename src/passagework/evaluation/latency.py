"""How long a system takes to answer."""

import time
from collections.abc import Sequence
from statistics import median

from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.systems import System

_QUERIES = 15


def latency_ms(searcher: Searcher, system: System, queries: Sequence[str]) -> float:
    """The median for a top 10. A cached model output counts as the time that it first took."""

    def once(query: str) -> float:
        began, request = time.perf_counter(), Request(searcher, query, side_by_side=False)
        request.passages(system, 10)
        models = request.models
        return time.perf_counter() - began - models.waited_seconds + models.model_seconds

    return 1000 * median(map(once, queries[:_QUERIES]))
