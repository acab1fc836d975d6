"""Erasing what people and models wrote: queries, agents' records and judges' answers."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from passagework.agents import grading, runs
from passagework.erasure.quote_detector import QuoteDetector
from passagework.erasure.traces import Traces
from passagework.evaluation import judgments, llm_judge
from passagework.evaluation.own_sets import OwnSet
from passagework.workspace import cache
from passagework.workspace.files import remove_tree, replacing, write_text
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

BLANK = "[purged]"
# The columns of the reports that Passagework does not write itself.
_FREE_TEXT = {
    "queries": ("query",),
    "query_changes": ("query",),
    "query_log": ("query",),
    "agent_scorings": ("query", "answer", "accepted_answers", "search_queries"),
}


def from_reports(workspace: Workspace, traces: Traces, detector: QuoteDetector) -> int:
    """Returns the number of rows changed. They stay, so that past scores still add up."""

    def blanked(value: Any, generated: bool) -> Any:
        if isinstance(value, list):
            return [blanked(one, generated) for one in value]
        return BLANK if value and (generated or detector.is_quote(value)) else value

    def cleaned(row: Row, columns: tuple[str, ...]) -> Row:
        own = row.get("query_set") == judgments.SYNTHETIC and row["query_id"] in traces.generated
        return row | {name: blanked(row[name], own) for name in columns}

    count = 0
    for name, columns in _FREE_TEXT.items():
        for path in (workspace.facts / name).glob("*.parquet"):
            with pq.ParquetFile(path) as file:
                table = file.read()
            before = table.to_pylist()
            after = [cleaned(row, columns) for row in before]
            if changed := sum(old != new for old, new in zip(before, after, strict=True)):
                with replacing(path) as temporary:
                    pq.write_table(pa.Table.from_pylist(after, table.schema), temporary)
                count += changed
    return count


def from_agent_runs(workspace: Workspace, traces: Traces, detector: QuoteDetector) -> int:
    """Returns the number of run records removed. A judge's rulings are cut down to the verdict."""
    count, folder = 0, workspace.root / runs.FOLDER
    for path in folder.glob("*/*/run_*.json"):
        try:
            texts = set(_strings(json.loads(path.read_bytes())))
        except ValueError:
            texts = set(traces.docids)  # There is no telling what a damaged one holds.
        if texts & traces.docids or any(map(detector.is_quote, texts)):
            path.unlink()
            count += 1
    for path in (folder / grading.RULINGS).glob("*.txt"):
        verdict = "correct" if grading.verdict_in(path.read_text("utf-8")) else "incorrect"
        if path.read_text("utf-8") != (bare := f"Verdict: {verdict}\n"):
            write_text(path, bare)
    return count


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _strings(one)
    elif isinstance(value, str):
        yield value


def from_own_sets(workspace: Workspace, traces: Traces, detector: QuoteDetector) -> int:
    """Returns the number of judgments removed. A judge's answers are cut down to the grade."""
    count, folder = 0, workspace.root / judgments.FOLDER
    for path in folder.glob(f"*/{judgments.QRELS}"):
        own = OwnSet.stored(workspace, path.parent.name)
        if not (touched := [q for q, grades in own.qrels.items() if traces.docids & grades.keys()]):
            continue
        for query_id in touched:
            grades = own.qrels.pop(query_id)
            rest = {docid: grade for docid, grade in grades.items() if docid not in traces.docids}
            if any(rest.values()) and not detector.is_quote(own.queries.get(query_id, "")):
                own.qrels[query_id] = rest
            else:
                own.queries.pop(query_id, None)
            count += len(grades) - len(own.qrels.get(query_id, ()))
        own.save() if own.qrels else remove_tree(own.folder)
    for answers in (folder / llm_judge.ANSWERS).glob("*"):
        _keep_grades(answers)
    return count


def _keep_grades(folder: Path) -> None:
    def bare(table: pa.Table) -> pa.Table:
        grades = map(llm_judge.grade_in, table["answer"].to_pylist())
        answers = ["" if grade is None else str(grade) for grade in grades]
        return pa.table([table["key"], answers], schema=table.schema)

    cache.drop_damaged(folder)
    for part in cache.cache_parts(folder):
        cache.rewrite(part, bare)
