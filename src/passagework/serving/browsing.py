"""The tools that follow links."""

from functools import partial
from typing import Any

import numpy as np

from passagework.errors import InputError
from passagework.explore import budget
from passagework.ranking.navigation import Goal, learned, navigate
from passagework.ranking.request import Request
from passagework.serving.snapshots import Served, citable
from passagework.signals import dense

LINKS_PER_PART = 100
_STARTS = 5
_TITLE_CHARS = 300


def get_links(served: Served, docid: str, part: int | None) -> dict[str, Any] | None:
    if (number := served.searcher.find(docid)) is None:
        return None
    targets = list(filter(served.searcher.shows, served.searcher.links.of(number)))
    part = 1 if part is None else part
    parts = max(1, -(-len(targets) // LINKS_PER_PART))
    if not 1 <= part <= parts:
        raise InputError(f"This document's links have parts 1 to {parts}, not {part}.")
    shown = targets[(part - 1) * LINKS_PER_PART : part * LINKS_PER_PART]
    return _named(served, number) | {
        "snapshot_id": served.id,
        "part": part,
        "parts": parts,
        "links": [_named(served, target) for target in shown],
    }


def find_path(served: Served, query: str, start: str | None, tokens: int) -> dict[str, Any] | None:
    """From `start`, or else from the top hits. None if there is nowhere to start."""
    searcher, catalog = served.searcher, served.searcher.catalog
    if (spec := searcher.setup.navigator) is None:
        raise InputError("This snapshot has no navigator. Train one, and set navigate.model.")
    if not np.any(searcher.covered.partial.get(dense.Dense(model=spec.embedder).uses[0], True)):
        raise InputError("The navigator reads pages' vectors, and the builds have made none yet.")
    request = Request(searcher, query)
    if not request.query.text:
        raise InputError("The query has no words to look for.")
    docids = request.documents(searcher.system("best"), _STARTS)[0] if start is None else [start]
    if not (starts := [n for n in map(searcher.find, docids) if n is not None]):
        return None
    vector = dense.query_vector(request.models, spec.embedder, request.query.text)
    policy, pages = (
        partial(learned, searcher.weights(spec.model)),
        dense.pages(searcher, spec.embedder),
    )
    goal = Goal.of(request.query.text, vector, searcher.lucene, catalog, searcher.allowed)
    path = navigate(pages, policy, goal, starts, spec.beam, spec.max_links, searcher.visible)[0]

    rows = np.array(catalog.rows_of(path[-1]))
    index = dense.open_index(searcher, spec.embedder)
    similarity = np.nan_to_num(index.similarity(vector, rows), nan=-1)
    best = int(similarity.argmax())
    (contents,) = searcher.lucene.contents(rows[[best]])
    score = float(similarity[best])
    hit = citable(catalog.hit(int(rows[best]), contents, score=score, notes=[], explanation=None))
    return hit | {
        "snippet": budget.clip(hit["snippet"], tokens * budget.TOKEN_BYTES),
        "snapshot_id": served.id,
        "path": [_named(served, number) for number in path],
    }


def _named(served: Served, number: int) -> dict[str, Any]:
    documents = served.searcher.catalog.documents
    title = documents["title"][number].as_py()[:_TITLE_CHARS]
    return {"docid": documents["docid"][number].as_py()} | ({"title": title} if title else {})
