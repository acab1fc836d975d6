"""Files with named fields, whose rows may hold a question, its document and its evidence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from passagework.errors import InputError
from passagework.judgments import evidence, qrels, queries
from passagework.judgments.evidence import Evidence, evidence_in, listed
from passagework.judgments.lines import bad_line, json_objects, read_lines
from passagework.parsing.cleaning import storable
from passagework.parsing.fields import Names, as_id, as_text, matching, plain
from passagework.parsing.separated import filled, find_header, read_rows

_ID: Names = (*queries.QUERY_ID, ("query",))
_DOCUMENT: Names = (
    ("docid", "docids", "corpusid", "documentid", "documentids", "docno"),
    *qrels.DOCUMENT,
    ("documents", "docname", "file", "filename", "path"),
)

type _Record = tuple[int, dict[str, object]]


@dataclass
class Judgments:
    """By query id, and then by the judged id."""

    qrels: dict[str, dict[str, int]] = field(default_factory=dict)
    evidence: dict[str, dict[str, Evidence]] = field(default_factory=dict)
    queries: dict[str, str] = field(default_factory=dict)
    """The texts, if the file has them."""
    warnings: list[str] = field(default_factory=list)

    def attach(self, query_id: str, docids: list[str], found: Evidence) -> None:
        grades = self.qrels.get(query_id, {})
        relevant = [docid for docid in docids if grades.get(docid, 0) > 0]
        if len(relevant) > 1 and (found.pages or found.spans):
            raise ValueError("pages and offsets belong to one document, so give each its own row")
        for docid in relevant if any(found) else ():
            known = self.evidence.setdefault(query_id, {})
            known[docid] = known.get(docid, Evidence()).joined(found)


def has_questions(path: Path) -> bool:
    """Whether it can serve as both the queries and the qrels."""
    _, row = next(records(path), (0, {}))
    names = list(row)
    return all(matching(names, wanted) for wanted in (queries.QUERY_ID, queries.TEXT, _DOCUMENT))


def read_judgments(path: Path, queries_file: Path) -> Judgments:
    """A qrels file or a questions file, with any evidence that the queries file adds."""
    is_json, names = _is_json(read_lines(path)), list(next(records(path), (0, {}))[1])
    if not is_json and (grades := _as_qrels(path, names)):
        judgments = Judgments(grades)
        _add_evidence(judgments, path)
    else:
        judgments = _read_questions(path)
    if queries_file != path:
        _add_evidence(judgments, queries_file)
    return judgments


def _as_qrels(path: Path, names: list[str]) -> dict[str, dict[str, int]] | None:
    documents, asks = matching(names, _DOCUMENT), matching(names, queries.TEXT)
    if qrels.is_header(names) or not (documents or asks):
        return qrels.read_qrels(path)
    # The grade's column may have any name, if it comes last.
    if documents == names[-2:-1] and len(names) <= 4 and plain(names[-1]) not in evidence.NAMES:
        try:
            return qrels.read_qrels(path)
        except InputError:
            if not asks:
                raise
    return None


def _read_questions(path: Path) -> Judgments:
    judgments, unjudged = Judgments(), []
    for line, row in records(path):
        query_id, written = _query_id(row), as_id(_field(row, qrels.GRADE)).strip()
        if not query_id.strip():
            raise bad_line(path, line, "the question has no id; add it or remove the question")
        if text := storable(as_text(_field(row, queries.TEXT))).strip():
            judgments.queries.setdefault(query_id, text)
        try:
            docids, found = _docids(row), evidence_in(row)
            for docid in docids:
                qrels.add_grade(judgments.qrels, query_id, docid, written or "1")
            judgments.attach(query_id, docids, found)
        except ValueError as error:
            raise bad_line(path, line, str(error)) from None
        unjudged += [] if docids else [line]
    if not judgments.qrels:
        raise InputError(f"{path} has no judgments: give each question a field named docid")
    if unjudged:
        judgments.warnings.append(
            f"Rows of {path.name} that name no document are not scored: {len(unjudged):,}, such "
            f"as line {unjudged[0]}. Fill in their docid."
        )
    return judgments


def _add_evidence(judgments: Judgments, path: Path) -> None:
    """These files serve without it, and a field may mean something else. So this only warns."""
    problems = []
    try:
        for line, row in records(path):
            if grades := judgments.qrels.get(query_id := _query_id(row)):
                try:
                    judgments.attach(query_id, _docids(row) or list(grades), evidence_in(row))
                except ValueError as error:
                    problems.append(bad_line(path, line, str(error)))
    except InputError as error:
        problems.append(error)
    if problems:
        judgments.warnings.append(f"Some answers, pages or passages were left out: {problems[0]}.")


def _field(row: dict[str, object], names: Names) -> object:
    return next((row[name] for name in matching(list(row), names)), None)


def _query_id(row: dict[str, object]) -> str:
    return storable(as_id(_field(row, _ID)))


def _docids(row: dict[str, object]) -> list[str]:
    docids = listed(_field(row, _DOCUMENT), "docid")
    passages = listed(_field(row, (("passageid", "passageids"),)), "passage_id")
    return [one for one in passages if one.rpartition("#")[0] in docids] or docids


def _is_json(lines: list[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines[:50])))


def _is_header(cells: list[str]) -> bool:
    wanted = (*_DOCUMENT, evidence.NAMES)
    return bool(matching(cells, _ID) and matching(cells, wanted))


def records(path: Path) -> Iterator[_Record]:
    """Nothing for a file that names no fields."""
    if _is_json(lines := read_lines(path)):
        yield from json_objects(path, lines)
        return
    separator, rows = read_rows(lines, _is_header, "\t")
    _, header, rows = find_header(rows, _is_header)
    if not header:
        return
    for line, cells, problem in rows:
        if problem:
            raise bad_line(path, line, f"{problem}; close it, or double a quote inside a cell")
        if filled(cells[len(header.cells) :]):
            raise bad_line(path, line, f"too many cells; quote a cell with {separator!r} in it")
        if cells != header.cells:
            pairs = zip(header.cells, cells + [""] * len(header.cells), strict=False)
            yield line, {name: cell.strip() for name, cell in pairs if name.strip()}
