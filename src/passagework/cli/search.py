"""`passagework search`."""

import json
import re
import textwrap
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import passagework
from passagework.errors import InputError
from passagework.hits import Hit
from passagework.indexes.java import expect_little_work
from passagework.progress import say
from passagework.terminal import one_line

_TESTS = {"=": "in", "!=": "not", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


def search(arguments: Namespace) -> None:
    scope = {
        "filters": read_filters(arguments.filter),
        "path": arguments.path,
        "type": arguments.type,
    }
    scope |= {} if arguments.k is None else {"k": arguments.k}
    if arguments.brief:
        _brief(arguments, scope)
        return
    if arguments.max_tokens is not None:
        raise InputError("--max-tokens is for --brief.")
    expect_little_work()
    hits = passagework.open(arguments.directory).search(
        arguments.query,
        system=arguments.system,
        per_document=arguments.per_document,
        reasoning=arguments.reasoning,
        explain=arguments.explain,
        **scope,
    )
    for note in [] if hits else hits.notes:
        say(one_line(note))
    if arguments.json:
        print(json.dumps([asdict(hit) for hit in hits], indent=2))
        return
    if arguments.explain:
        from passagework.ranking.syntax import parse

        parsed = hits[0].explanation["query"] if hits and hits[0].explanation else None
        for name, value in (parsed or parse(arguments.query).explain()).items():
            print(f"{name}: {one_line(value if isinstance(value, str) else ', '.join(value))}")
        print()
    print(format_hits(hits))


def _brief(arguments: Namespace, scope: dict[str, Any]) -> None:
    if arguments.explain or arguments.reasoning or arguments.per_document:
        raise InputError("--brief takes no --explain, --reasoning or --per-document.")
    reply = passagework.open(arguments.directory).brief(
        arguments.query, system=arguments.system, max_tokens=arguments.max_tokens, **scope
    )
    lines = []
    for rank, hit in enumerate(reply["hits"], 1):
        lines.append(f"{rank:>2}. {place(hit)}")
        for text in filter(None, (hit.get("table_header"), hit["snippet"])):
            lines += textwrap.wrap(
                one_line(text), 96, initial_indent="    ", subsequent_indent="    "
            )
    show(arguments, reply, lines or ["No hits."])


def place(entry: dict[str, Any]) -> str:
    """One line on where a part of a tool's reply is from."""
    parts = [entry.get(name) for name in ("passage_id", "docid", "title", "heading")]
    parts += [
        f"{name} {entry[name]}" for name in ("page", "pages", "line", "lines") if name in entry
    ]
    parts += [entry.get("link"), "also" in entry and f"also {', '.join(entry['also'])}"]
    parts += [entry.get("stale") and "stale"]
    return " | ".join(dict.fromkeys(one_line(part) for part in parts if part))


def show(arguments: Namespace, reply: dict[str, Any], lines: list[str]) -> None:
    """Notes go to stderr, but for those in JSON."""
    if arguments.json:
        print(json.dumps(reply, indent=2))
        return
    print("\n".join(lines), flush=True)
    for note in reply.get("notes", ()):
        say(one_line(note))


def read_filters(conditions: list[str]) -> dict[str, dict[str, Any]]:
    """Repeating `FIELD=VALUE` for one field means any of the values."""
    filters: dict[str, dict[str, Any]] = {}
    for condition in conditions:
        if not (match := re.fullmatch(r"\s*(.+?)\s*(!=|>=|<=|=|>|<)\s*(.*)", condition, re.DOTALL)):
            raise InputError(f"--filter {condition}: write FIELD=VALUE, or use != > >= < <=.")
        tests, test = filters.setdefault(match[1], {}), _TESTS[match[2]]
        tests[test] = [*tests.get(test, []), match[3]] if test in ("in", "not") else match[3]
    return filters


def format_hits(hits: list[Hit]) -> str:
    lines = [one_line(note) for hit in hits[:1] for note in hit.notes]
    for rank, hit in enumerate(hits, 1):
        where = [hit.passage_id, hit.title, hit.page and f"page {hit.page}"]
        where.append(" > ".join(name for name in hit.headings if name != hit.title))
        where += [hit.line and f"line {hit.line}", hit.link]
        shown = " | ".join(dict.fromkeys(one_line(part) for part in where if part))
        lines.append(f"{rank:>2}. {hit.score:.3f}  {shown}" + (" (stale)" if hit.stale else ""))
        if hit.table_header:
            lines.append(f"    {textwrap.shorten(one_line(hit.table_header), 92)}")
        text = one_line(hit.snippet)
        lines += textwrap.wrap(
            text, 96, initial_indent="    ", subsequent_indent="    ", max_lines=3
        )
        for stage in hit.explanation["stages"] if hit.explanation else ():
            place = stage["rank"] and f"rank {stage['rank']}, score {stage['score']:.3f}"
            lines.append(f"      {stage['stage']}: {place or 'not returned'}")
    return "\n".join(lines) or "No hits."
