"""A few sentences on what a caller can see of the corpus, for an agent to read before it asks."""

from collections import Counter
from datetime import datetime

import numpy as np

from passagework.explore.browse import children, types
from passagework.ranking import fields
from passagework.ranking.searcher import Searcher

_FOLDERS, _TYPES, _TITLES, _FIELDS, _DEPTH = 8, 5, 3, 12, 5


def describe(searcher: Searcher, built: datetime) -> str:
    holds = searcher.for_view(describe, lambda: _holds(searcher))
    return f"{holds} It was built on {built:%Y-%m-%d}."


def _holds(searcher: Searcher) -> str:
    numbers = np.flatnonzero(searcher.shown)
    kinds = ", ".join(fields.common(types(searcher, numbers), _TYPES))
    noun = "document" if len(numbers) == 1 else "documents"
    said = [f"The collection has {len(numbers):,} {noun}{f' ({kinds})' * bool(kinds)}."]
    if folders := _folders(searcher, numbers):
        said.append(f"Folders: {fields.listed(folders, _FOLDERS)}.")
    spread = numbers[len(numbers) // (2 * _TITLES) :: len(numbers) // _TITLES or 1][:_TITLES]
    titles = searcher.catalog.documents["title"].take(spread).to_pylist()
    if titles := list(dict.fromkeys(filter(None, titles))):
        said.append(f"Titles include {fields.listed(titles)}.")
    if found := fields.fields(searcher):
        said.append(f"Fields to filter on: {fields.listed(found, _FIELDS)}.")
    for name in ("date", "file.modified"):
        if name in found and (days := fields.days(found[name])):
            said.append(f"The field {name} runs from {' to '.join(days)}.")
    return " ".join(said)


def _folders(searcher: Searcher, numbers: np.ndarray) -> list[str]:
    """The largest first. A folder that holds everything gives way to those in it."""
    folders, own = children(searcher, "", numbers)
    for _ in range(_DEPTH):
        if len(folders) != 1 or len(own):
            break
        inner, own = children(searcher, folders[0][0].rstrip("/"), numbers)
        if not inner:
            break
        folders = inner
    return list(fields.common(Counter(dict(folders)), len(folders)))
