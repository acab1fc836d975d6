"""`passagework read`, `grep` and `browse`."""

from argparse import Namespace
from typing import Any

import passagework
from passagework.cli.search import place, read_filters, show
from passagework.explore.tools import TOOLS
from passagework.reports.formats import counted
from passagework.terminal import one_line, printable, table


def _called(arguments: Namespace) -> dict[str, Any]:
    names, given = TOOLS[arguments.command].arguments.model_fields, dict(vars(arguments))
    if "filter" in given:
        given["filters"] = read_filters(arguments.filter)
    tool = getattr(passagework.open(arguments.directory), arguments.command)
    return dict(tool(**{name: value for name, value in given.items() if name in names}))


def read(arguments: Namespace) -> None:
    reply = _called(arguments)
    lines = [place(reply), ""]
    if "text" in reply:
        lines += map(printable, filter(None, (reply.get("table_header"), reply["text"].rstrip())))
    elif reply["sections"]:
        lines.append(table([("Section", "Tokens", "Heading"), *map(_section, reply["sections"])]))
    show(arguments, reply, lines)


def _section(one: dict[str, Any]) -> tuple[str, ...]:
    return str(one["section"]), f"{one['tokens']:,}", "  " * (one["level"] - 1) + place(one)


def grep(arguments: Namespace) -> None:
    reply = _called(arguments)
    lines = [f"{place(one)}\n    {one_line(one['text'])}" for one in reply["matches"]]
    matches = "1 match" if reply["count"] == 1 else f"{reply['count']:,} matches"
    least = "" if reply["complete"] else "At least "
    show(
        arguments,
        reply,
        [*lines, f"{least}{matches} in {counted(reply['documents'], 'document')}."],
    )


def browse(arguments: Namespace) -> None:
    reply = _called(arguments)
    rows = [
        (one["path"], counted(one["count"], "document"), "") for one in reply.get("folders", ())
    ]
    rows += [
        (one["docid"], counted(one["tokens"], "token"), one.get("title", ""))
        for one in reply.get("documents", ())
    ]
    rows += [
        (one["value"], counted(one["count"], "document"), "") for one in reply.get("values", ())
    ]
    lines = [table([tuple(map(one_line, row)) for row in rows])] if rows else []
    lines.append(f"{counted(reply['count'], 'document')} in all.")
    for name, values in [("Types", reply.get("types", {})), *reply.get("fields", {}).items()]:
        if isinstance(values, dict):
            values = ", ".join(f"{value} ({count:,})" for value, count in values.items())
        lines += [one_line(f"{name}: {values}")] * bool(values)
    show(arguments, reply, lines)
