"""From run records to the facts of the table `agent_scorings`."""

import re
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from passagework.agents import chat, pool
from passagework.agents.grading import RULINGS, exact_match, judged, short_answer
from passagework.agents.options import Grading
from passagework.agents.questions import Question
from passagework.agents.records import COMPLETED, SERVER_ERROR, Record, Usage, read_record
from passagework.hashing import digest
from passagework.indexes.catalog import Catalog
from passagework.progress import say
from passagework.reports import database
from passagework.workspace import tables
from passagework.workspace.root import Workspace

_QUOTED = re.compile(r'["“„«][^"“”„«»]*\w[^"“”„«»]*["”“»]')
_ANSWER_CHARS = 1000
_TEXTS = ("run_id", "system", "agent", "snapshot_id", "question_set", "judge", "query_id", "query")
_COUNTS = ("search_calls", "quoted_queries", "input_tokens", "output_tokens")
_SCHEMA = pa.schema(
    dict.fromkeys((*_TEXTS, "outcome", "answer"), pa.string())
    | dict.fromkeys(("get_document", "correct", "evidence_model_labelled"), pa.bool_())
    | dict.fromkeys(_COUNTS, pa.int64())
    | dict.fromkeys(("accepted_answers", "search_queries"), pa.list_(pa.string()))
    | {"evidence_recall": pa.float64(), "scored_at": pa.timestamp("us")}
)


class Subject(NamedTuple):
    run_id: str
    system: str
    agent: str | None
    snapshot_id: str | None = None
    get_document: bool | None = None


def score(
    workspace: Workspace,
    subject: Subject,
    questions: list[Question],
    paths: Mapping[str, Path],
    grading: Grading,
    catalog: Catalog,
) -> None:
    """`paths` has each question's record. A question without one is unfinished, and so wrong."""
    common = subject._asdict() | {"question_set": grading.questions.stem, "judge": grading.judge}
    undecided: list[str] = []

    def is_correct(question: Question, record: Record) -> bool:
        if record.status != COMPLETED or not record.response():
            return False
        if not (grading.judge and grading.judge_endpoint):
            return exact_match(short_answer(record.response()), question.answers)
        judge = chat.served_model(grading.judge, grading.judge_endpoint)
        verdict = judged(judge, question, record.response(), workspace.root / "agents" / RULINGS)
        if verdict is None:
            undecided.append(question.query_id)
        return bool(verdict)

    def row(question: Question, _: threading.Event) -> tables.Row:
        record = Record(query_id="", status="missing", retrieved_docids=[], result=[])
        if question.query_id in paths:
            record = read_record(paths[question.query_id])
        correct = is_correct(question, record) if question.answers else None
        return common | _measures(question, record, catalog) | {"correct": correct}

    rows = pool.each("scoring", row, questions, grading.concurrency)
    for count, what in (
        (sum(not one.answers for one in questions), "have no accepted answer, so no accuracy"),
        (sum(not one.evidence for one in questions), "have no evidence in the qrels, so no recall"),
        (len(undecided), "got no verdict from the judge, and are wrong until a rerun gets one"),
        (sum(r["outcome"] == SERVER_ERROR for r in rows), "met server errors; a rerun tries them"),
        (len(questions) - len(paths), "have no record, and count as wrong"),
    ):
        if count:
            say(f"{subject.system}: {count:,} of {len(questions):,} questions {what}.")
    _file(workspace, digest(subject.run_id, grading.judge), rows)
    database.refresh(workspace)


def _measures(question: Question, record: Record, catalog: Catalog) -> tables.Row:
    evidence = set(map(catalog.kept_id, question.evidence))
    found = evidence & set(map(catalog.kept_id, record.retrieved_docids))
    queries = record.queries()
    return (record.usage or Usage()).model_dump() | {
        "query_id": question.query_id,
        "query": question.text,
        "outcome": record.status,
        "answer": short_answer(record.response())[:_ANSWER_CHARS] or None,
        "accepted_answers": list(question.answers),
        "evidence_recall": len(found) / len(evidence) if evidence else None,
        "evidence_model_labelled": question.evidence_model_labelled,
        "search_calls": record.search_calls(),
        "search_queries": queries,
        "quoted_queries": sum(bool(_QUOTED.search(query)) for query in queries),
    }


def _file(workspace: Workspace, key: str, rows: list[tables.Row]) -> None:
    """Facts are append-only, so a scoring that differs from the last is added beside it."""
    folder, now = workspace.facts / "agent_scorings", datetime.now(UTC)
    if earlier := sorted(folder.glob(f"run-{key}-*.parquet")):
        last = [row | {"scored_at": now} for row in tables.read_rows(earlier[-1])]
        if last == [row | {"scored_at": now} for row in rows]:
            return
    path = folder / f"run-{key}-{now:%Y%m%dT%H%M%S%f}.parquet"
    tables.write_rows(path, _SCHEMA, (row | {"scored_at": now} for row in rows))
