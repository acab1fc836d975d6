"""Judgments from TREC qrels and BEIR TSV files."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from passagework.errors import InputError
from passagework.judgments.lines import bad_line, read_lines
from passagework.judgments.queries import QUERY_ID
from passagework.parsing.fields import Names, matching
from passagework.parsing.separated import Row, filled, find_header, read_rows

DOCUMENT: Names = (
    ("corpusid", "docid", "documentid", "docno", "pid", "passageid"),
    ("doc", "document"),
)
GRADE: Names = (("score", "relevance", "rel", "label", "grade", "judgment", "judgement"),)
_COLUMNS: tuple[Names, ...] = ((QUERY_ID[0], ("query", "topic")), DOCUMENT, GRADE)
_WHOLE = re.compile(r"([-+]?\d+)(?:,0{1,2}|\.0+)?(?:[eE]\+0+)?")
_SHAPE = "expected `query 0 document grade`, or query, document and grade between tabs"


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    """Grades by query id, then by document id."""
    qrels: dict[str, dict[str, int]] = {}
    for line, (query_id, docid, written), _ in _judgments(path):
        try:
            add_grade(qrels, query_id, docid, written)
        except ValueError as error:
            raise bad_line(path, line, str(error)) from None
    if not qrels:
        raise InputError(f"{path} has no judgments: {_SHAPE}")
    return qrels


def add_grade(qrels: dict[str, dict[str, int]], query_id: str, docid: str, written: str) -> None:
    if not (match := _WHOLE.fullmatch(written)):
        raise ValueError(f"the grade {written!r} must be a whole number")
    grade = int(match[1])
    if (earlier := qrels.setdefault(query_id, {}).setdefault(docid, grade)) != grade:
        raise ValueError(f"query {query_id} grades {docid} both {earlier} and {grade}; keep one")


def is_header(cells: list[str]) -> bool:
    return all(matching(cells, names) for names in _COLUMNS)


def _judgments(path: Path) -> Iterator[Row]:
    lines = read_lines(path)
    _, rows = read_rows(lines, is_header, "\t")
    head, header, rows = find_header(rows, is_header)
    if not header and not any(_is_judgment(filled(row.cells)) for row in head):
        spaced = (Row(number, line.split()) for number, line in enumerate(lines, 1) if line.strip())
        head, header, rows = find_header(spaced, is_header)
    if header:
        places = [header.cells.index(matching(header.cells, names)[0]) for names in _COLUMNS]

    widths = Counter(len(_values(row.cells)) for row in head)
    started = False
    for line, cells, _ in rows:
        if header:
            if cells == header.cells:
                continue
            values = filled([cells[place] for place in places if place < len(cells)])
            if len(values) != 3 or filled(cells[len(header.cells) :]):
                raise bad_line(path, line, f"expected {', '.join(filled(header.cells))}")
            yield Row(line, values)
            continue
        values = _values(cells)
        fits = _is_judgment(values) and widths[len(values)] == max(widths.values())
        if values[0].startswith("#") and not _is_judgment(values):
            continue
        if not started and not fits and not re.search(r"\d", values[0]):
            continue  # A title, or a header in other words.
        # In a file of four columns, three are a judgment that has lost one.
        if len(values) not in (3, 4) or widths[len(values)] < max(widths.values()):
            raise bad_line(path, line, _SHAPE)
        started = True
        yield Row(line, [values[0], *values[-2:]])


def _values(cells: list[str]) -> list[str]:
    values = filled(cells)
    if len(values) < 3 or (len(values) == 3 and re.fullmatch(r"\S+ +Q?0", values[0])):
        return " ".join(values).split()  # TREC files mix tabs and spaces.
    return values


def _is_judgment(values: list[str]) -> bool:
    if len(values) == 4 and not re.fullmatch(r"(?i)q?[\d.]+", values[1]):
        return False
    return len(values) in (3, 4) and bool(re.fullmatch(r"[-+]?[\d.,]+", values[-1]))
