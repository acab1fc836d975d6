"""Questions, with their accepted answers and their evidence documents."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passagework.agents.options import Grading
from passagework.errors import InputError
from passagework.evaluation.judgments import read_judged
from passagework.judgments.lines import bad_line, read_lines
from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import QUERY_ID, read_queries
from passagework.judgments.questions import records
from passagework.parsing.cleaning import storable
from passagework.parsing.fields import Names, as_id, as_text, matching
from passagework.workspace.root import Workspace

_ANSWERS: Names = (("answer", "answers", "goldenanswers"),)


@dataclass(frozen=True)
class Question:
    query_id: str
    text: str
    answers: tuple[str, ...]
    evidence: frozenset[str]
    evidence_model_labelled: bool


def read_questions(workspace: Workspace, grading: Grading) -> list[Question]:
    texts = read_queries(grading.questions)
    answers = read_answers(grading.answers or grading.questions)
    if (grading.answers or grading.judge) and not answers.keys() & texts:
        raise InputError(
            f"{grading.answers or grading.questions} has no answers to these questions: "
            'expected JSONL with "query_id" and "answer".'
        )
    evidence: dict[str, set[str]] = {query_id: set() for query_id in texts}
    labelled = set()
    if grading.qrels:
        qrels = read_qrels(grading.qrels)
        if not qrels.keys() & texts:
            raise InputError(f"{grading.qrels} and {grading.questions} share no query id.")
        evidence |= {query_id: _relevant(grades) for query_id, grades in qrels.items()}
    else:
        for one in read_judged(workspace.recipe(), workspace.root)[0]:
            # Unrelated files often number their queries alike, so the text must agree too.
            if texts.get(one.query_id, "").split() == one.query.split():
                evidence[one.query_id] |= _relevant(one.qrels)
                if one.model_labelled:
                    labelled.add(one.query_id)
    return [
        Question(key, text, answers.get(key, ()), frozenset(evidence[key]), key in labelled)
        for key, text in texts.items()
    ]


def _relevant(grades: dict[str, int]) -> set[str]:
    return {docid for docid, grade in grades.items() if grade > 0}


def read_answers(path: Path) -> dict[str, tuple[str, ...]]:
    """Accepted answers by query id, from JSONL, a JSON array or a table with a header."""
    answers: dict[str, tuple[str, ...]] = {}
    for line, row in _objects(path):
        if not isinstance(row, dict) or not (ids := matching(list(row), QUERY_ID)):
            raise bad_line(path, line, 'expected one JSON object: {"query_id": ..., "answer": ...}')
        fields = (row["metadata"] if isinstance(row.get("metadata"), dict) else {}) | row
        values = [fields[name] for name in matching(list(fields), _ANSWERS)]
        listed = [one for v in values for one in (v if isinstance(v, list) else [v])]
        if any(isinstance(one, dict) for one in listed):
            raise bad_line(path, line, "an answer must be a string or a list of strings")
        if accepted := tuple(filter(None, (storable(as_text(one)).strip() for one in listed))):
            query_id = storable(as_id(row[ids[0]]))
            if answers.setdefault(query_id, accepted) != accepted:
                raise bad_line(path, line, f"{query_id} is answered twice; list both in one line")
    return answers


def _objects(path: Path) -> list[tuple[int, Any]]:
    lines = read_lines(path)
    start = "".join(lines).lstrip()[:1]
    if start == "[":
        return [(1, row) for row in _parse(path, 1, "".join(lines))]
    if start != "{":
        return _table(path)
    stripped = enumerate((line.strip().lstrip("\ufeff") for line in lines), 1)
    return [(number, _parse(path, number, line)) for number, line in stripped if line]


def _table(path: Path) -> list[tuple[int, Any]]:
    """Rows that repeat an id give more answers to its question."""
    found: dict[object, tuple[int, Any]] = {}
    for line, row in records(path):
        for name in matching(list(row), QUERY_ID)[:1]:
            _, merged = found.setdefault(row[name], (line, {name: row[name], "answer": []}))
            merged["answer"] += [row[column] for column in matching(list(row), _ANSWERS)]
    return list(found.values())


def _parse(path: Path, line: int, text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise bad_line(path, line + error.lineno - 1, f"not valid JSON ({error.msg})") from None
