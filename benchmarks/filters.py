"""Searching a million passages under a token: `python -m benchmarks.filters`."""

import itertools
import time
from collections import Counter

import numpy as np

from benchmarks.common import report
from benchmarks.load import new_queries
from benchmarks.scale import MILLION, Corpus, at_most
from passagework.serving.tools import Tools
from passagework.workspace.tokens import EVERYTHING, Access

QUERIES, CHECKED = 100, 10
# Each document is in one of a thousand teams, at random.
TEAMS = {"0.1%": {"lt": 1}, "10%": {"lt": 100}, "90%": {"gte": 100}}


def main() -> None:
    tools, queries = Tools(Corpus(MILLION).built()), new_queries()
    callers = {"all": EVERYTHING}
    callers |= {
        n: Access(name=n, filters={"team": test}, reports=False) for n, test in TEAMS.items()
    }

    def milliseconds(query: str, system: str, access: Access) -> float:
        began = time.perf_counter()
        tools.find(query, system=system, served=tools.snapshots.current(access))
        return 1000 * (time.perf_counter() - began)

    firsts = [milliseconds(next(queries), "best", access) for access in callers.values()]
    report("The first search of each caller, in ms", ", ".join(f"{one:.0f}" for one in firsts))
    for system in ("best", "bm25"):
        asked = list(itertools.islice(queries, 2 * QUERIES))  # The first half warms up.
        times = [[milliseconds(q, system, access) for access in callers.values()] for q in asked]
        whole, *others = np.median(times[QUERIES:], axis=0)
        report(f"{system}, unfiltered", f"{whole:.1f} ms")
        for name, spent in zip(TEAMS, others, strict=True):
            at_most(f"under a token for {name}: {spent:.1f} ms", spent / whole, 1.5, "{:.2f} times")

    index, recalls = tools.snapshots.current().searcher.lucene, []
    for terms in map(Counter, map(index.terms, itertools.islice(queries, CHECKED))):
        rows = index.search(terms, len(index), 0.9, 0.4).rows
        for access in list(callers.values())[1:]:
            allowed = tools.snapshots.current(access).searcher.allowed
            assert allowed
            found = index.search(terms, 100, 0.9, 0.4, allowed=allowed).rows
            recalls.append(np.isin(rows[allowed.mask[rows]][:100], found).mean())
    report("Lowest recall of the top 100", f"{min(recalls):.2f}", "0.95", min(recalls) >= 0.95)


if __name__ == "__main__":
    main()
