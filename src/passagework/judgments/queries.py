"""Queries from JSONL, TSV, CSV and TREC topic files."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from passagework.errors import InputError
from passagework.judgments.lines import bad_line, json_objects, read_lines
from passagework.parsing.cleaning import storable
from passagework.parsing.fields import Names, as_id, as_text, matching
from passagework.parsing.separated import filled, find_header, read_rows

QUERY_ID: Names = (("queryid", "qid", "topicid", "questionid"), ("id",), ("num", "number", "topic"))
TEXT: Names = (("text", "query", "question", "querytext"), ("title", "contents"), ("description",))
_TOPIC = re.compile(r"<(top|topic|doc)(\s[^>]*)?>(.*?)(?:</\1>|(?=<\1[\s>])|\Z)", re.I | re.S)

type _Found = Iterator[tuple[int, str, str]]


def read_queries(path: Path) -> dict[str, str]:
    """Query texts by id, in the file's order."""
    lines = read_lines(path)
    start = next((line.strip()[0] for line in lines if line.strip()), "")
    read = {"{": _json, "[": _json, "<": _topics}.get(start, _table)
    queries: dict[str, str] = {}
    for line, query_id, text in read(path, lines):
        text = storable(text).strip()
        if not query_id.strip() or not text:
            missing = "id" if text else "text"
            raise bad_line(path, line, f"the query has no {missing}; add it or remove the query")
        if queries.setdefault(storable(query_id), text) != text:
            raise bad_line(path, line, f"two queries have the id {query_id}; give each its own")
    if not queries:
        raise InputError(f"{path} has no queries: expected JSONL, TSV, CSV or TREC topics")
    return queries


def _columns(path: Path, line: int, names: list[str]) -> tuple[str, str]:
    ids, texts = matching(names, QUERY_ID), matching(names, TEXT)
    if len(ids) != 1 or len(texts) != 1:
        problem = f"expected one field named id and one named text, but found: {', '.join(names)}"
        raise bad_line(path, line, problem)
    return ids[0], texts[0]


def _json(path: Path, lines: list[str]) -> _Found:
    for line, row in json_objects(path, lines):
        id_field, text_field = _columns(path, line, list(row))
        yield line, as_id(row[id_field]), as_text(row[text_field])


def _topics(path: Path, lines: list[str]) -> _Found:
    content = "".join(lines)
    line, position = 1, 0
    for topic in _TOPIC.finditer(content):
        line += content.count("\n", position, topic.start())
        position = topic.start()
        # Classic topics leave their tags open: a field runs to the next tag.
        pieces = re.split(r"<(/?[a-zA-Z]\w*)(?:\s[^<>]*)?>", topic[3])
        fields = dict(zip(map(str.lower, pieces[1::2]), pieces[2::2], strict=True))
        attribute = re.search(r"""(?:number|id)=["']([^"']*)""", topic[2] or "")
        number = attribute[1] if attribute else fields.get("num") or fields.get("docno", "")
        if labelled := re.fullmatch(r"(?is)\s*number:\s*(.*?)\s*", number):
            # TREC's topic 051 is 51 in its qrels.
            number = re.sub(r"^0+(?=\d+$)", "", labelled[1])
        texts = (fields.get(tag, "") for tag in ("title", "query", "desc", "text", "/docno"))
        text = re.sub(r"(?i)^\s*(topic|description):", "", next(filter(str.strip, texts), ""))
        yield line, number.strip(), " ".join(html.unescape(text).split())


def _is_header(cells: list[str]) -> bool:
    return bool(matching(cells, QUERY_ID) and matching(cells, TEXT))


def _table(path: Path, lines: list[str]) -> _Found:
    separator, rows = read_rows(lines, _is_header, "\t")
    _, header, rows = find_header(rows, _is_header)
    if header:
        id_at, text_at = map(header.cells.index, _columns(path, header.line, header.cells))
    started = False
    for line, cells, problem in rows:
        if problem:
            raise bad_line(path, line, f"{problem}; close it, or double a quote inside a query")
        if header:
            if filled(cells[len(header.cells) :]):
                raise bad_line(
                    path, line, f"too many cells; quote a query with {separator!r} in it"
                )
            if cells != header.cells:
                cells += [""] * len(header.cells)
                yield line, cells[id_at].strip(), cells[text_at]
        elif len(values := filled(cells)) == 2:
            started = True
            yield line, values[0], values[1]
        elif started or len(values) > 2 or re.match(r"$|\S*\d(\s|$)", cells[0].strip()):
            # Only a title may stand above the first query, and it does not start like an id.
            problem = "expected an id, a tab and the query, or a header that names id and text"
            raise bad_line(path, line, problem)
