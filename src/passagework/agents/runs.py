"""Runs: one agent, one system and one snapshot, over one file of questions.

A run's folder is named for all that can change its records, so a rerun finds its own and no other.
"""

import threading
from dataclasses import dataclass
from pathlib import Path

from passagework.agents import chat, pool, scoring, toolbox
from passagework.agents.loop import Conversation
from passagework.agents.options import Options
from passagework.agents.prompts import prompt
from passagework.agents.questions import Question, read_questions
from passagework.agents.records import (
    SERVER_ERROR,
    read_record,
    record_path,
    safe_name,
    write_record,
)
from passagework.errors import InputError
from passagework.hashing import digest
from passagework.models.memo import Memos
from passagework.progress import say
from passagework.serving.snapshots import Served
from passagework.serving.tools import Tools
from passagework.workspace import trained
from passagework.workspace.root import Workspace

FOLDER = "agents"
_SCORED = "scored"
_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    options: Options
    questions: list[Question]
    served: Served
    system: str
    folder: Path


def plan(workspace: Workspace, options: Options) -> list[Run]:
    """A run for each system, on the current snapshot unless one is unfinished on another."""
    questions = read_questions(workspace, options)
    wording = [prompt("agent"), prompt("agent_last_turn"), toolbox.SEARCH, toolbox.GET_DOCUMENT]
    key = digest(options.behaviour(), wording, {one.query_id: one.text for one in questions})[:12]

    def folders(snapshot_id: str) -> dict[str, Path]:
        parent = workspace.root / FOLDER / f"{snapshot_id}-{key}"
        return {system: parent / safe_name(system) for system in options.systems}

    def unfinished(snapshot_id: str) -> bool:
        begun = filter(Path.exists, folders(snapshot_id).values())
        return any(not (folder / _SCORED).exists() for folder in begun)

    current, kept = workspace.current(), workspace.snapshot_ids()
    moves = (move for move in reversed(workspace.pointer.history()) if move.snapshot_id in kept)
    move = next((move for move in moves if unfinished(move.snapshot_id)), current)
    if move.snapshot_id != current.snapshot_id:
        say(f"Resuming on snapshot {move.snapshot_id}, where this evaluation began.")
    served = Served(workspace, move.snapshot_id, Memos())
    workspace.purges.require_finished()
    for system in options.systems:
        served.searcher.system(system)
    questions = _untrained(questions, served)
    runs = [Run(workspace, options, questions, served, *one) for one in folders(served.id).items()]
    for run in runs:
        run.folder.mkdir(parents=True, exist_ok=True)
    return runs


def _untrained(questions: list[Question], served: Served) -> list[Question]:
    seen = trained.unfit_queries(served.searcher.folder)
    kept = [one for one in questions if trained.query_key(one.text) not in seen]
    if not kept:
        raise InputError("A model was trained on all of these questions. Give others.")
    if left_out := len(questions) - len(kept):
        say(f"Leaving out {left_out:,} questions that a model was trained on.")
    return kept


def evaluate(run: Run) -> str:
    """Answer what is still open, then score all of it. Returns the run's id."""
    _answer(run)
    subject = scoring.Subject(
        run_id=f"{run.folder.parent.name}/{run.folder.name}",
        system=run.system,
        agent=run.options.model,
        snapshot_id=run.served.id,
        get_document=run.options.get_document,
    )
    paths = {one.query_id: record_path(run.folder, one.query_id) for one in run.questions}
    catalog = run.served.searcher.catalog
    scoring.score(run.workspace, subject, run.questions, paths, run.options, catalog)
    (run.folder / _SCORED).touch()
    return subject.run_id


def _answer(run: Run) -> None:
    paths = {one: record_path(run.folder, one.query_id) for one in run.questions}
    statuses = {one: read_record(path).status for one, path in paths.items() if path.exists()}
    new = [one for one in run.questions if one not in statuses]
    failed = [one for one, status in statuses.items() if status == SERVER_ERROR]
    say(f"{run.system}: {len(new) + len(failed):,} of {len(paths):,} questions to run.")
    tools = Tools(run.workspace.root)
    metadata = run.options.behaviour() | {"system": run.system, "snapshot_id": run.served.id}
    failures: list[str] = []

    def answer(question: Question, stop: threading.Event) -> None:
        box = toolbox.Toolbox(tools, run.served, run.system, run.options.get_document)
        record = Conversation(question, run.options, box).run(stop, metadata)
        run.served.searcher.require_kept()
        write_record(run.folder, record)
        if record.status != SERVER_ERROR:
            failures.clear()
        elif question not in statuses:  # One that fails again says nothing of the server's health.
            failures.append((record.metadata or {})["error"])
            if len(failures) >= min(_FAILURES_IN_A_ROW, len(paths)):
                raise chat.ServerError(f"{failures[0]} Run again to resume.")

    pool.each(run.system, answer, new + failed, run.options.concurrency)
