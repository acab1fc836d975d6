"""`passagework demo`: the build DAG on the Python language reference."""

import shlex
import time
from argparse import Namespace
from importlib.resources import files
from pathlib import Path
from pydoc_data.topics import topics

import passagework
from passagework.cli.search import format_hits
from passagework.cli.status import describe, format_leaderboard
from passagework.errors import InputError
from passagework.progress import say
from passagework.scheduler.single_run import run_build_dag
from passagework.terminal import one_line
from passagework.workspace import recipe_file
from passagework.workspace.files import write_text
from passagework.workspace.root import RECIPE, Workspace

QUESTION = "does finally run when the try block returns"
_DOCUMENTS, _QUERIES, _QRELS = "python-reference", "judgments/queries.tsv", "judgments/demo.qrels"


def demo(arguments: Namespace) -> None:
    directory = arguments.directory or Path("demo-workspace")
    workspace = prepare(directory.expanduser().resolve())
    say(f"Running the Airflow DAG on the Python language reference, in {directory}.")
    say("The first run downloads three small models, and Java if you have no JDK 21.")
    began = time.monotonic()

    def show(line: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - began), 60)
        is_task, text = line.startswith("> "), one_line(line.removeprefix("> "))
        say(f"{minutes:>2}:{seconds:02} {text}" if is_task else f"        {text}")

    run_build_dag(workspace, workspace.root / "logs", show)

    shown = shlex.quote(str(directory))
    print(f'\n$ passagework search {shown} "{QUESTION}" -k 3')
    print(format_hits(passagework.open(workspace.root).search(QUESTION, 3)))
    print("\nLeaderboard. The demo's queries and judgments are model-labelled, and few.")
    print(format_leaderboard(describe(workspace)["leaderboard"]))
    print(
        f"\nNext:\n"
        f'  passagework search {shown} "your question" --system hybrid+rerank\n'
        f"  passagework build {shown}      after an edit in its {_DOCUMENTS}/, redoes only that\n"
        f"  passagework airflow {shown}    opens the DAG in Airflow's UI\n"
        f"  passagework init DIR --source PATH    starts on your own documents\n"
        f"Open {directory / 'report.html'}. Its tables are in {directory / workspace.reports.name}."
    )


def prepare(root: Path) -> Workspace:
    """Write the demo's workspace, or take the one that is there with its user's edits."""
    if (root / _QRELS).is_file() and (root / RECIPE).is_file():
        return Workspace(root)
    if root.exists() and not (root / _QRELS).is_file() and (root.is_file() or any(root.iterdir())):
        raise InputError(f"{root} is in use. Name a new or empty folder for the demo.")
    bundled = files("passagework") / "include" / "demo"
    # Another version of Python may lack a topic.
    lines = (bundled / "demo.qrels").read_text("utf-8").splitlines(keepends=True)
    write_text(root / _QRELS, "".join(line for line in lines if line.split()[2] in topics))
    for name in ("queries.tsv", "README.md"):
        write_text((root / _QRELS).with_name(name), (bundled / name).read_text("utf-8"))
    for name, text in topics.items():
        write_text(root / _DOCUMENTS / f"{name}.txt", text)
    settings = recipe_file.preset("cpu") | {
        "sources": [_DOCUMENTS],
        "queries": _QUERIES,
        "qrels": [_QRELS],
        "model_labelled": True,
        "ingest": {"id_from_stem": True},
        "publish": {"early": False},  # One run of the DAG, with every stage in it.
        "airflow": {"retries": 0},  # Someone is watching, so a failure should show at once.
    }
    return Workspace.create(root, recipe_file.validate(settings, "The demo's recipe"))
