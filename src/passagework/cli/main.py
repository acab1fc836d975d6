"""The command line's grammar."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from passagework.errors import report_failure
from passagework.startup import take_process

_PRESETS = ("lexical", "cpu", "gpu")
_EPILOG = (
    "Exit status: 0 done, 1 failed, 2 bad input or recipe, 3 refused by validation or the gate."
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="passagework",
        description="Turn raw documents into validated, evaluated search indexes.",
        epilog=_EPILOG,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, dirs: str = "", **first: Sequence[str]
    ) -> argparse.ArgumentParser:
        """Add a command that is the function `name` in `passagework.cli.<module>`."""
        added = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        added.set_defaults(module=module)
        for argument, choices in first.items():
            added.add_argument(argument, choices=choices)
        count = {"nargs": dirs} if dirs else {}
        added.add_argument("directory", metavar="DIR", type=Path, help="the workspace", **count)  # type: ignore[arg-type]
        return added

    start = command("start", "start", "create a workspace, build it, and serve it to agents")
    init = command("init", "init", "create a workspace and its recipe")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    for new in (start, init):
        new.add_argument("--source", metavar="PATH", help="files, folders, globs or URLs", **many)
        new.add_argument("--feed", metavar="PATH", help="sources of upserts and deletes", **many)
        new.add_argument("--queries", metavar="FILE", help="queries, or questions with their docid")
        new.add_argument("--qrels", metavar="FILE", help="their judgments, a file per set", **many)
        new.add_argument("--preset", choices=_PRESETS, default="cpu")
        new.add_argument(
            "--set", metavar="KEY=VALUE", action="append", default=[], help="set a recipe key"
        )
    start.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default 8000; 0 takes a free one"
    )

    build = command("build", "operate", "run the DAG's tasks in order, without a scheduler")
    build.add_argument(
        "--full", action="store_true", help="reread and reindex everything; model outputs are kept"
    )
    build.add_argument(
        "--publish-anyway",
        action="store_true",
        help="publish even if validation or the gate objects",
    )
    build.add_argument(
        "--dry-run", action="store_true", help="say what would be redone, with its time and disk"
    )

    search = command("search", "search", "search the current snapshot")
    search.add_argument("query", metavar="QUERY")
    search.add_argument("-k", type=int, metavar="N", help="hits (default 10, or 5 if brief)")
    search.add_argument("--system", metavar="NAME", help="how to rank (default best)")
    search.add_argument("--brief", action="store_true", help="show only each hit's best sentences")
    search.add_argument("--max-tokens", type=int, metavar="N", help="for all of a brief reply")
    search.add_argument("--per-document", type=int, metavar="N", help="limit each one's passages")
    search.add_argument("--reasoning", metavar="TEXT", help="context for rewriting the query")
    search.add_argument("--explain", action="store_true", help="show each stage's rank and score")

    read = command("read", "explore", "read around a hit, or a document's outline or a part of it")
    read.add_argument("docid", metavar="ID", help="a passage's or a document's")
    read.add_argument("--around", metavar="N", help="passages on each side (default 1), or section")
    read.add_argument("--outline", action="store_true", help="list the sections, with their sizes")
    read.add_argument("--section", metavar="N", help="a number from the outline, or a heading")
    read.add_argument("--pages", metavar="N-M")
    read.add_argument("--lines", metavar="N-M")
    read.add_argument("--max-tokens", type=int, metavar="N", help="default 2000")
    read.add_argument("--start", type=int, metavar="N", help="where to go on, as a note gave it")

    grep = command("grep", "explore", "find exact text or a regular expression, and count it")
    grep.add_argument("pattern", metavar="PATTERN", help="write -- before one that starts with -")
    grep.add_argument("--regex", action="store_true", help="it is a regular expression")
    grep.add_argument("--match-case", action="store_true")

    browse = command("browse", "explore", "list folders, documents and fields' common values")
    browse.add_argument("path", metavar="PATH", nargs="?", help="a folder or a glob")
    browse.add_argument("--field", metavar="NAME", help="list this field's values")
    for listing in (grep, browse):
        listing.add_argument("-k", type=int, metavar="N", help="how many to list")
        listing.add_argument("--skip", type=int, metavar="N", help="how many to pass over first")
    for scoped in (search, grep):
        scoped.add_argument("--path", help="only this folder, glob or document")
    for scoped in (search, grep, browse):
        scoped.add_argument("--type", help="only these file types, such as pdf,md")
        scoped.add_argument(
            "--filter",
            metavar="FIELD=VALUE",
            action="append",
            default=[],
            help="keep documents by metadata; != > >= < and <= work too",
        )
    for printed in (search, read, grep, browse):
        printed.add_argument("--json", action="store_true")

    serve = command("serve", "serve", "offer search and the reports to agents, over MCP and HTTP")
    serve.add_argument(
        "--transport",
        choices=("stdio", "http", "sse"),
        help="MCP's transport (default stdio, or http if there is a port or host)",
    )
    serve.add_argument("--port", type=int, metavar="N", help="default 8000; 0 takes a free one")
    serve.add_argument("--host", help="default 127.0.0.1; beyond loopback, it needs tokens")
    serve.add_argument(
        "--rate", type=int, default=5000, metavar="N", help="calls a second (default 5000)"
    )
    serve.add_argument("--log-queries", action="store_true", help="add searches to the reports")
    serve.add_argument(
        "--follow", metavar="URL", help="keep DIR a copy of what is published to this s3:// URL"
    )
    logged = command("queries", "serve", "print the logged queries as a queries file, to judge")
    logged.add_argument(
        "--limit", type=int, default=200, metavar="N", help="the most frequent (default 200)"
    )

    status = command("status", "status", "show the current snapshot, its age and its scores")
    status.add_argument("--json", action="store_true")

    inspect = command("inspect", "inspect", "show what was read from a document, and its passages")
    inspect.add_argument("docid", metavar="DOCID")
    inspect.add_argument("--json", action="store_true")

    compare = command("compare", "compare", "rank variants of the recipe, and publish nothing")
    compare.add_argument(
        "--try",
        dest="tries",
        metavar="KEY=VALUE",
        nargs="+",
        action="append",
        required=True,
        help="the recipe keys that one variant sets; repeat it for up to 12 variants",
    )

    judge = command("judge", "judge", "have a model or people grade the results of your queries")
    judge.add_argument("--queries", type=Path, metavar="FILE", help="the queries to pool hits for")
    how = judge.add_mutually_exclusive_group(required=True)
    how.add_argument("--model", metavar="NAME", help="ask this model for the grades")
    how.add_argument("--export", type=Path, metavar="SHEET", help="write an .xlsx or .csv to grade")
    how.add_argument("--import", dest="filled", type=Path, metavar="SHEET", help="read one back")
    how.add_argument(
        "--opened", action="store_true", help="take the hits that agents went on to read"
    )
    judge.add_argument("--endpoint", metavar="URL", help="the model's OpenAI-compatible server")
    judge.add_argument(
        "--depth", type=int, default=10, metavar="N", help="documents from each system (default 10)"
    )
    judge.add_argument("--name", help="of the query set (default: that of the queries or sheet)")
    judge.add_argument("--replace", action="store_true", help="discard an existing set or sheet")

    agent = command("agent", "agent", "measure systems by how well an agent answers with them")
    agent.add_argument("--model", required=True, metavar="NAME", help="the agent; it calls tools")
    agent.add_argument("--endpoint", required=True, metavar="URL", help="its OpenAI-style server")
    agent.add_argument(
        "--system",
        dest="systems",
        metavar="NAME",
        help="a run for each (default best)",
        **many,
    )
    agent.add_argument("--get-document", action="store_true", help="let it read whole documents")
    agent.add_argument("--max-turns", type=int, metavar="N", help="per question (default 100)")
    agent.add_argument("--max-context", type=int, metavar="N", help="in tokens (default 128000)")
    agent.add_argument(
        "--request",
        metavar="FIELD=VALUE",
        action="append",
        default=[],
        help="add to each request, such as temperature=0",
    )
    imported = command("import-run", "agent", "score another agent's run records")
    imported.add_argument("folder", metavar="FOLDER", type=Path, help="holds run_*.json files")
    imported.add_argument("--system", metavar="NAME", help="what it searched (default: FOLDER)")
    for scored in (agent, imported):
        scored.add_argument("--questions", required=True, metavar="FILE", help="JSONL or TSV")
        scored.add_argument("--answers", metavar="FILE", help="JSONL, if the questions have none")
        scored.add_argument("--qrels", metavar="FILE", help="evidence (default: the workspace's)")
        scored.add_argument("--judge", metavar="NAME", help="grade by this model, not exact match")
        scored.add_argument("--judge-endpoint", metavar="URL", help="if it is not the agent's")
        scored.add_argument("--concurrency", type=int, metavar="N", help="questions (default 4)")

    parts = ("doc2query", "reranker", "reformulator", "navigator")
    train = command("train", "train", "train a part on this corpus, and measure it", part=parts)
    train.add_argument("--query-set", metavar="NAME", help="the judgments; a fifth is held out")
    train.add_argument("--generated", type=int, metavar="N", help="generated queries to add")
    train.add_argument("--base", metavar="MODEL", help="to fine-tune (default: the recipe's)")
    train.add_argument("--epochs", type=int, metavar="N", help="passes over the queries")
    train.add_argument("--learning-rate", type=float, metavar="RATE", help="at its peak")
    train.add_argument("--seed", type=int, metavar="N", help="default 0")
    train.add_argument("--agents", type=int, metavar="N", help="of a reformulator (default 4)")
    train.add_argument(
        "--q-learning", action="store_true", help="a navigator also learns from its own walks"
    )

    check = command("check", "check", "save a search that went well, for every build to pass")
    check.add_argument("query", metavar="QUERY")
    check.add_argument("--words", metavar="TEXT", help="one of its passages must hold these")
    check.add_argument("--docid", help="it must find this document")
    check.add_argument("-k", type=int, default=5, metavar="N", help="among so many (default 5)")

    command("verify", "operate", "read every kept snapshot and cache, and check their checksums")
    command("report", "report", "write DIR/report.html, which opens offline")

    for name, summary in (
        ("rollback", "serve an earlier snapshot, and hold it until `release`"),
        ("publish", "publish a refused snapshot on purpose"),
    ):
        command(name, "operate", summary).add_argument("snapshot", metavar="SNAPSHOT", nargs="?")
    command("release", "operate", "let builds publish again after a rollback")

    stages = ("start", "build", "compare", "promote", "drop")
    candidate = command("candidate", "candidate", "try a recipe beside production", action=stages)
    candidate.add_argument(
        "--set", metavar="KEY=VALUE", action="append", help="start: a key that differs"
    )
    candidate.add_argument(
        "--minutes", type=float, metavar="N", help="build: time for models (default: the budget)"
    )
    candidate.add_argument(
        "--publish-anyway", action="store_true", default=None, help="promote: despite the gate"
    )

    upgrade = command("upgrade", "upgrade", "show what the new defaults would change and cost")
    upgrade.add_argument("--build", action="store_true", help="build them beside production")
    upgrade.add_argument(
        "--minutes", type=float, metavar="N", help="time for models (default: the budget)"
    )

    purge = command("purge", "purge", "hide documents at once, and erase them for good")
    purge.add_argument("docids", metavar="DOCID", nargs="*", help="none: finish an earlier purge")

    actions = ("add", "revoke", "list")
    token = command("token", "token", "say who may see what on a server", action=actions)
    token.add_argument("name", metavar="NAME", nargs="?")
    token.add_argument(
        "--filter",
        metavar="FIELD=VALUE",
        action="append",
        default=[],
        help="the documents that it sees, as for search (default: all)",
    )
    token.add_argument("--reports", action="store_true", help="let it use query_reports")

    for name, summary in (
        ("prepare", "fetch and convert Java and the models, for use with no internet"),
        ("doctor", "check Java, the models, the disk and the GPU on this machine"),
    ):
        machine = command(name, "machine", summary, "?")
        machine.add_argument("--preset", choices=_PRESETS, help="in place of DIR (default cpu)")
        machine.add_argument(
            "--set", metavar="KEY=VALUE", action="append", default=[], help="change a recipe key"
        )
        if name == "prepare":
            machine.add_argument(
                "--serving", action="store_true", help="pack the models for a light server in DIR"
            )

    airflow = command("airflow", "scheduler", "run a local Airflow with its UI, on loopback", "+")
    airflow.add_argument("--port", type=int, default=8080, metavar="N")
    dags = command("dags", "scheduler", "add workspaces' DAGs to an existing Airflow", "+")
    dags.add_argument("--to", type=Path, required=True, metavar="FOLDER", help="its DAGs folder")
    dags.add_argument("--plugins", type=Path, metavar="FOLDER", help="its plugins folder")
    dags.add_argument(
        "--python", metavar="PATH", help="the workers' Python with Passagework (default: this one)"
    )
    command("demo", "demo", "run the DAG on a small built-in corpus", "?")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        if argv is None:  # The process is ours.
            take_process(serving=arguments.command in ("serve", "start"))
            if arguments.command == "build" and not arguments.dry_run:
                importlib.import_module("passagework.validation.worker").start()
        module = importlib.import_module(f"passagework.cli.{arguments.module}")
        getattr(module, arguments.command.replace("-", "_"))(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        return report_failure(error)[1]
    return 0
