"""`browse`: the folders and documents at a path, and the values of their fields."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passagework.explore import budget
from passagework.explore.arguments import Browse
from passagework.ranking import advice, fields
from passagework.ranking.paths import folder_of
from passagework.ranking.searcher import Searcher

# The list itself shows these.
_LISTED = ("file.folder", "file.size", "file.type")
_FIELDS, _VALUES, _TYPES, _VALUE_CHARS = 20, 5, 12, 100


def browse(searcher: Searcher, asked: Browse) -> dict[str, Any]:
    notes = advice.on_scope(searcher, asked.path, asked.type, asked.filters)
    scope = searcher.within(asked.path, asked.type)
    inside = scope.shown & searcher.filter.matching(asked.filters or {})
    numbers, page = np.flatnonzero(inside), slice(asked.skip, asked.skip + asked.k)
    reply: dict[str, Any] = {"count": len(numbers)}
    if asked.field is not None:
        notes += fields.unknown(searcher, [asked.field])
        values = searcher.filter.counts(asked.field, inside)
        reply["values"] = [
            {"value": value[: budget.LABEL_CHARS], "count": count}
            for value, count in list(fields.common(values, page.stop).items())[page]
        ]
        entries = len(values)
    else:
        folder = folder_of(asked.path or "")
        is_flat = bool(folder) and searcher.paths.is_glob(folder, searcher.shown)
        folders, own = ([], numbers) if is_flat else children(searcher, folder, numbers)
        rest = slice(max(0, page.start - len(folders)), max(0, page.stop - len(folders)))
        reply["folders"] = [{"path": name, "count": count} for name, count in folders[page]]
        reply["documents"] = [_document(searcher, number) for number in own[rest].tolist()]
        entries = len(folders) + len(own)
        if not asked.skip:
            found = fields.counted(searcher, numbers) if asked.filters else fields.fields(scope)
            found = {name: values for name, values in found.items() if name not in _LISTED}
            reply["types"] = fields.common(types(searcher, numbers), _TYPES)
            reply["fields"] = {name: _usual(found[name]) for name in list(found)[:_FIELDS]}
            if len(found) > _FIELDS:
                notes.append(f"The other fields are: {fields.listed(list(found)[_FIELDS:], 100)}.")
            if found and len(numbers) > fields.SAMPLE:
                notes.append("The fields' counts are of a sample. Ask for one field to count all.")
    if page.stop < entries:
        notes.append(f"{entries - page.stop:,} more follow. Repeat with skip={page.stop}.")
    elif entries and page.start >= entries:
        notes.append(f"There are only {entries:,} to list.")
    return {
        name: value
        for name, value in (reply | {"notes": notes}).items()
        if value or name == "count"
    }


def children(
    searcher: Searcher, folder: str, numbers: np.ndarray
) -> tuple[list[tuple[str, int]], np.ndarray]:
    """The folders directly in one, each with its count, and the documents that are in none."""
    prefix = f"{folder}/" if folder else ""
    names = searcher.paths.names.take(numbers)
    if not pc.all(pc.starts_with(names, prefix)).as_py():  # Records' own ids may be paths too.
        docids = searcher.catalog.all_docids.take(numbers)
        names = pc.if_else(pc.starts_with(names, prefix), names, docids)
    first = pc.extract_regex(pc.utf8_slice_codeunits(names, len(prefix)), r"(?s)^(?P<name>.+?)/.")
    found = pc.struct_field(first, "name")
    folders = sorted((f"{prefix}{name}/", count) for name, count in _counts(found).items())
    return folders, numbers[found.is_null().to_numpy(zero_copy_only=False)]


def types(searcher: Searcher, numbers: np.ndarray) -> Counter[str]:
    return _counts(searcher.paths.types.take(numbers))


def _counts(values: pa.Array) -> Counter[str]:
    counted = values.drop_null().value_counts().to_pylist()
    return Counter({one["values"]: one["counts"] for one in counted})


def _usual(values: Counter[str]) -> dict[str, int] | str:
    if days := fields.days(values):
        return " to ".join(days)
    return {value[:_VALUE_CHARS]: n for value, n in fields.common(values, _VALUES).items()}


def _document(searcher: Searcher, number: int) -> dict[str, Any]:
    rows = searcher.catalog.rows_of(number)
    last = searcher.catalog.passage(rows[-1])
    entry = {
        "docid": last["docid"],
        "title": last["title"][: budget.LABEL_CHARS],
        "date": last["date"],
        "pages": last["page"],
        "tokens": -(-last["end"] // budget.TOKEN_BYTES),
    }
    return {name: value for name, value in entry.items() if value}
