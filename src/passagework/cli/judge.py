"""`passagework judge`."""

from argparse import Namespace

from pydantic import ValidationError

from passagework.corpus import open_for_use
from passagework.errors import InputError
from passagework.evaluation import llm_judge, sheets
from passagework.evaluation.own_sets import OwnSet, logged_id
from passagework.evaluation.pooling import Pair, pool
from passagework.indexes.catalog import Catalog
from passagework.judgments.queries import read_queries
from passagework.models import hub, server
from passagework.models.memo import Memos
from passagework.progress import say
from passagework.recipe import Server
from passagework.reports import database
from passagework.reports.formats import counted
from passagework.workspace import tables
from passagework.workspace.root import Workspace

_MAX_DEPTH = 100
_AGENTS = "that searched"


def judge(arguments: Namespace) -> None:
    workspace = Workspace(arguments.directory)
    if bool(arguments.queries) == bool(arguments.filled or arguments.opened):
        raise InputError("--model and --export need --queries FILE. The other ways take none.")
    if not 1 <= arguments.depth <= _MAX_DEPTH:
        raise InputError(f"--depth must be between 1 and {_MAX_DEPTH}, not {arguments.depth}.")
    action = _import if arguments.filled else _export if arguments.export else _ask
    action = _opened if arguments.opened else action
    print(action(workspace, arguments))


def _pool(workspace: Workspace, arguments: Namespace) -> list[Pair]:
    queries = read_queries(arguments.queries)
    searcher = open_for_use(workspace, workspace.snapshot(workspace.current().snapshot_id), Memos())
    if not (pairs := list(pool(searcher, queries, arguments.depth))):
        raise InputError(f"No query in {arguments.queries} finds anything to judge.")
    if empty := len(queries) - len({pair.query_id for pair in pairs}):
        say(f"Left out {counted(empty, 'query', 'queries')} that found nothing.")
    return pairs


def _ask(workspace: Workspace, arguments: Namespace) -> str:
    name = arguments.name or arguments.queries.stem
    own = OwnSet(workspace, name, arguments.model, arguments.replace)
    try:
        given = arguments.endpoint and Server(url=arguments.endpoint)
        where = given or workspace.recipe().servers[arguments.model]
    except (KeyError, ValidationError):
        raise InputError(
            f"Give the URL that serves {arguments.model} with --endpoint, such as "
            "http://localhost:8000/v1, or under `servers` in the recipe."
        ) from None
    model = hub.served(arguments.model, where)
    server.check(model)
    pairs, unread = _pool(workspace, arguments), []
    for pair, answer in zip(pairs, llm_judge.answers(model, pairs, workspace.root), strict=True):
        if (grade := llm_judge.grade_in(answer)) is None:
            unread.append(f"query {pair.query_id!r}, document {pair.docid!r}: {answer[:80]!r}")
        else:
            own.add(pair, grade)
    if len(unread) == len(pairs):
        raise InputError(f"No answer of {model.name} held a grade, such as that for {unread[0]}")
    for example in unread[:5]:
        say(f"No grade in the answer for {example}")
    own.save()
    skipped = f"Skipped {counted(len(unread), 'answer')} without a grade. " if unread else ""
    return skipped + _saved(workspace, own, f", model-labelled by {arguments.model}")


def _opened(workspace: Workspace, arguments: Namespace) -> str:
    """The log holds all that it ever did, so the set is made anew each time."""
    name = arguments.name or "opened"
    OwnSet(workspace, name, _AGENTS, arguments.replace)  # It refuses to replace another judge's.
    own = OwnSet(workspace, name, _AGENTS, replace=True)
    workspace.current()
    workspace.purges.require_finished()
    database.refresh(workspace)
    with database.connect(workspace.reports) as db:
        for query, docids in db.execute(tables.sql_file("stages/opened")).fetchall():
            for docid in docids:
                own.add(Pair(logged_id(query), query, docid), 1)
    if not own.qrels:
        raise InputError("No agent has read a hit yet. Run `passagework serve` with --log-queries.")
    own.save()
    return _saved(workspace, own, ", model-labelled by what agents opened")


def _export(workspace: Workspace, arguments: Namespace) -> str:
    path = arguments.export
    if path.suffix.lower() not in sheets.SUFFIXES or path.is_dir():
        raise InputError(f"--export {path}: name a file that ends in .xlsx or .csv.")
    if path.exists() and not arguments.replace:
        raise InputError(f"{path} exists, and may hold grades. Name another, or give --replace.")
    sheets.write_sheet(path, pairs := _pool(workspace, arguments))
    return (
        f"Wrote {counted(len(pairs), 'row')} to {path}. Fill in each grade, from 0 (does not help) "
        f"to 3 (answers the query). Then: passagework judge {workspace.root} --import {path}"
    )


def _import(workspace: Workspace, arguments: Namespace) -> str:
    path = arguments.filled
    own = OwnSet(workspace, arguments.name or path.stem, None, arguments.replace)
    rows = sheets.read_sheet(path)
    if not (graded := sheets.consistent(path, rows)):
        raise InputError(f"{path} has no grades yet. Fill in its column `grade` with 0 to 3.")
    for pair, grade in graded.items():
        own.add(pair, grade)
    if move := workspace.pointer.current():
        catalog = Catalog(workspace.snapshot(move.snapshot_id).folder)
        if unknown := [one for one in rows if catalog.find(one.pair.docid) is None]:
            say(
                f"Warning: the corpus lacks the document of {counted(len(unknown), 'row')}, such "
                f"as {unknown[0].pair.docid!r} in row {unknown[0].row}. Was the id altered?"
            )
    own.save()
    blank = sum(one.grade is None for one in rows)
    skipped = f"Skipped {counted(blank, 'row')} without a grade. " if blank else ""
    return skipped + _saved(workspace, own, "")


def _saved(workspace: Workspace, own: OwnSet, labelled: str) -> str:
    judgments = counted(sum(map(len, own.qrels.values())), "judgment")
    if hopeless := sum(not any(grades.values()) for grades in own.qrels.values()):
        say(f"Every system will score 0 on {counted(hopeless, 'query', 'queries')} graded only 0.")
    return (
        f"{own.folder} has {judgments} for {counted(len(own.qrels), 'query', 'queries')}"
        f"{labelled}. To score on them: passagework build {workspace.root}"
    )
