"""`passagework airflow` and `passagework dags`."""

import shlex
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from passagework.dags.passagework_wiring.registry import Entry, dag_id
from passagework.errors import InputError
from passagework.progress import say
from passagework.scheduler import dag_folder
from passagework.scheduler.home import POOL, USER, Home
from passagework.scheduler.server import Server, check_port
from passagework.terminal import table
from passagework.workspace.root import Workspace

_KINDS = ("build", "operate", "verify", "compare", "candidate", "train", "agent", "purge")


def airflow(arguments: Namespace) -> None:
    workspaces = _workspaces(arguments.directory)
    entries = [dag_folder.entry(workspace, sys.executable) for workspace in workspaces]
    check_port(arguments.port)
    home = Home.of(workspaces[0].root)
    with home.locked(), suppress(KeyboardInterrupt):
        builds = [dag_id(name, "build") for name in dag_folder.replace(home.dags, entries)]
        dag_folder.add_plugin(home.plugins)
        home.prepare()
        server = Server(home, arguments.port)
        with server.running(builds, {POOL, *_pools(entries)}):
            rows = [("Address", server.address), ("Username", USER), ("Password", home.password)]
            rows += [("Home", str(home.folder)), *(("DAG", one) for one in builds)]
            print(f"{table(rows)}\nAirflow is ready. Ctrl-C stops it.", flush=True)
            server.watch()
    say("Airflow has stopped.")


def dags(arguments: Namespace) -> None:
    python = arguments.python or sys.executable
    if "/" in python:  # Not resolved: a virtual environment's Python is a link out of it.
        python = str(Path(python).expanduser().absolute())
    entries = [dag_folder.entry(one, python) for one in _workspaces(arguments.directory)]
    folder = arguments.to.expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name Airflow's DAGs folder.")
    names = dag_folder.add(folder, entries)
    print(f"Added to {folder}. Workers will run the steps with {python}.")
    if arguments.plugins:
        dag_folder.add_plugin(arguments.plugins.expanduser())
        print("Restart the API server, so that it serves the report and the Data Docs.")
    else:
        print("For the runs' links to the report and the Data Docs, add --plugins FOLDER.")
    print("Airflow pauses new DAGs. Once it lists these, unpause them:")
    for name in names:
        for kind in _KINDS:
            print(f"  airflow dags unpause {dag_id(name, kind)}")
    if pools := _pools(entries):
        print("Model tasks wait until their pool exists:")
    else:
        print(
            "Each model stage runs one shard at a time. To set one limit for all workspaces, "
            "create a pool and name it in each recipe's airflow.model_pool:"
        )
    for pool in pools or [POOL]:
        print(f"  airflow pools set {shlex.quote(pool)} 1 'Passagework model tasks'")


def _workspaces(directories: list[Path]) -> list[Workspace]:
    return list({one.root: one for one in map(Workspace, directories)}.values())


def _pools(entries: list[Entry]) -> list[str]:
    return sorted({pool for entry in entries if (pool := entry.airflow.get("model_pool"))})
