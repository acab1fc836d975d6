"""`read`: the text around a hit, a section, pages or lines; or a document's outline."""

import re
from difflib import get_close_matches
from typing import Any

from passagework.errors import InputError, NotFoundError
from passagework.explore import budget
from passagework.explore.arguments import Read
from passagework.explore.contents import Contents, Section, Span
from passagework.indexes.catalog import linked
from passagework.ranking.fields import listed
from passagework.ranking.searcher import Searcher
from passagework.text.places import Places

_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:(-|–|\.\.|:|to)\s*(\d{1,9})?)?\s*")
_NO_END = 10**9
# What follows a hit holds the answer more often than what comes before it.
_BEFORE = 1 / 3


def read(searcher: Searcher, asked: Read) -> dict[str, Any]:
    number, row = _located(searcher, asked)
    contents, catalog = Contents(searcher, number), searcher.catalog
    first = catalog.passage(catalog.rows_of(number)[0])
    reply = {"docid": first["docid"], "title": first["title"], "stale": first["stale"]}
    span, focus = _selected(contents, asked), None
    if span is None and row is not None and not asked.outline:
        span, focus = _around(searcher, contents, row, 1 if asked.around is None else asked.around)
    elif asked.around is not None:
        raise InputError("around needs a passage_id, and no outline, section, pages or lines.")
    span = span or Span(0, len(contents.text))
    if asked.start is not None:
        if not span.start <= asked.start < span.end:
            raise InputError(f"For this reading, start is from {span.start} to {span.end - 1}.")
        span, focus = Span(asked.start, span.end), None
    if asked.outline:
        reply |= _outline(contents, span, asked.max_tokens)
    else:
        shown = _fitted(contents.text, span, focus, asked.max_tokens * budget.TOKEN_BYTES)
        reply |= _text(contents, shown, first["url"])
        reply["notes"] = _cut_notes(contents.text, span, shown)
    return {name: value for name, value in reply.items() if value or name in ("text", "sections")}


def find_passage(searcher: Searcher, passage_id: str) -> int | None:
    """Its row, if the caller may see it. A document that is one passage gives it its own id."""
    catalog, (docid, _, ordinal) = searcher.catalog, passage_id.rpartition("#")
    for name, nth in [(docid, ordinal), (passage_id, "0")]:
        if re.fullmatch(r"[0-9]{1,9}", nth) and (number := searcher.find(name)) is not None:
            for row in catalog.rows_of(number)[int(nth) :][:1]:
                if catalog.passages["passage_id"][row].as_py() == passage_id:
                    return row
    return None


def _located(searcher: Searcher, asked: Read) -> tuple[int, int | None]:
    """The document, and the passage if one is named. Either id is taken in the other's place."""
    if (name := asked.passage_id or asked.docid) is None:
        raise InputError("Give a hit's passage_id, or a docid.")
    number, row = searcher.find(name), find_passage(searcher, name)
    if row is not None and (asked.passage_id or number is None):
        return int(searcher.catalog.document_of[row]), row
    if number is None:
        raise NotFoundError("No document or passage has this id. Search or browse to get one.")
    return number, None


def _around(
    searcher: Searcher, contents: Contents, row: int, around: int | str
) -> tuple[Span, Span]:
    catalog = searcher.catalog
    ends, rows = catalog.passages["end"], catalog.rows_of(catalog.document_of[row])
    own = Span(int(catalog.starts[row]), ends[row].as_py())
    if isinstance(around, int):
        first, last = max(row - around, rows[0]), min(row + around, rows[-1])
        return Span(int(catalog.starts[first]), ends[last].as_py()), own
    if section := contents.section_at(own.start):
        return Span(section.start, max(section.end, own.end)), own
    opening = next((one.start for one in contents.sections if one.start >= own.end), None)
    closing = max((one.end for one in contents.sections if one.end <= own.start), default=0)
    return Span(closing, opening or len(contents.text)), own


def _selected(contents: Contents, asked: Read) -> Span | None:
    """Each of section, pages and lines narrows what the others give."""
    if asked.section is None and asked.pages is None and asked.lines is None:
        return None
    span = Span(0, len(contents.text))
    if asked.section is not None:
        span = _section(contents.sections, asked.section).span
    extent = _extent(contents, span)
    for name, given in (("pages", asked.pages), ("lines", asked.lines)):
        if given is None:
            continue
        if name not in extent:
            others = [*extent, *["section"] * bool(contents.sections), "a hit's passage_id"]
            raise InputError(f"This document has no numbered {name}. Use {' or '.join(others)}.")
        first, last = _range(name, given)
        found = (
            contents.of_pages(first, last)
            if name == "pages"
            else contents.of_lines(first, last, span)
        )
        span = Span(max(span.start, found.start), min(span.end, found.end))
        if span.start >= span.end:
            raise InputError(f"There is no text in {name} {given}. There is in {extent[name]}.")
    return span


def _range(name: str, given: str) -> tuple[int, int]:
    if match := _RANGE.fullmatch(given):
        first, last = int(match[1]), int(match[3] or (_NO_END if match[2] else match[1]))
        if first <= last:
            return first, last
    raise InputError(f'Write {name} as one number or one rising range, such as "12" or "12-14".')


def _section(sections: list[Section], wanted: int | str) -> Section:
    if not sections:
        raise InputError("This document has no headings. Read it by docid, pages or passage_id.")
    name = " ".join(str(wanted).casefold().split())
    paths = [" > ".join(one.headings).casefold() for one in sections]
    if name.isdecimal() and 1 <= int(name[:9]) <= len(sections):
        return sections[int(name[:9]) - 1]
    whole = [
        s for s, path in zip(sections, paths, strict=True) if f" > {path}".endswith(f" > {name}")
    ]
    found = whole or [one for one in sections if name in one.headings[-1].casefold()]
    if len(found) == 1:
        return found[0]
    if found:
        choices = listed([f"{one.number}: {' > '.join(one.headings[-2:])}" for one in found], 8)
        raise InputError(f"Several sections have that heading. Give one's number: {choices}.")
    near = get_close_matches(str(wanted)[:200], [one.headings[-1] for one in sections[:5000]])
    advice = f"The closest are {listed(near)}." if near else "The outline lists them."
    raise InputError(f"There is no such section among the {len(sections):,}. {advice}")


def _fitted(text: str, span: Span, focus: Span | None, size: int) -> Span:
    """As much of the span as fits. What is left out is taken first from around `focus`."""
    start = span.start
    if focus:
        spare = size - len(text[focus.start : focus.end].encode())
        room = max(int(spare * _BEFORE), spare - len(text[focus.end : span.end].encode()), 0)
        start = focus.start - len(budget.tail(text[start : focus.start], room))
    return Span(start, start + len(budget.head(text[start : span.end], size)))


def _cut_notes(text: str, span: Span, shown: Span) -> list[str]:
    notes = []
    if shown.start > span.start:
        notes.append(f"For what comes before, repeat with start={span.start}.")
    if text[shown.end : span.end].strip():
        notes.append(f"To go on, repeat with start={shown.end}.")
    return notes


def _text(contents: Contents, span: Span, url: str | None) -> dict[str, Any]:
    section = contents.section_at(span.start)
    return {
        "heading": section and " > ".join(section.headings),
        **_extent(contents, span),
        "link": linked(url, Places(contents.text, contents.blocks).at(span.start).fragment),
        "table_header": _table_header(contents, span),
        "text": contents.text[span.start : span.end],
    }


def _table_header(contents: Contents, span: Span) -> str | None:
    """The rows that name the columns, if the span starts further down a table."""
    for block in contents.blocks:
        if block.header_rows and block.start < span.start < block.end:
            rows = contents.text[block.start : block.end].split("\n", block.header_rows)
            return "\n".join(rows[: block.header_rows])[: budget.LABEL_CHARS * 4]
    return None


def _extent(contents: Contents, span: Span) -> dict[str, str]:
    last = span.start + max(len(contents.text[span.start : span.end].rstrip()) - 1, 0)
    found = {
        "pages": (contents.page_at(span.start), contents.page_at(last)),
        "lines": (contents.line_at(span.start), contents.line_at(last)),
    }
    return {name: f"{a}-{b}" if b and b != a else str(a) for name, (a, b) in found.items() if a}


def _outline(contents: Contents, span: Span, max_tokens: int) -> dict[str, Any]:
    """If it is too long, the deepest levels are left out first."""
    inside = [one for one in contents.sections if span.start <= one.start < span.end]
    depths, notes = sorted({len(one.headings) for one in inside}), []

    def entry(one: Section) -> dict[str, Any]:
        place = {"page": contents.page_at(one.start), "line": contents.line_at(one.start)}
        return {
            "section": one.number,
            "level": len(one.headings),
            "heading": one.headings[-1],
            **{name: value for name, value in place.items() if value},
            "tokens": budget.tokens(contents.text[one.start : one.end]),
        }

    entries = list(map(entry, inside))
    while budget.tokens(entries) > max_tokens and len(depths) > 1:
        higher = [one for one in entries if one["level"] < depths[-1]]
        if len(higher) < 2:  # A title alone says nothing of what is under it.
            break
        entries, depths = higher, depths[:-1]
        notes = [f"Levels below {depths[-1]} are left out. Ask for the outline of one section."]
    if (count := max(1, budget.count_fitting(entries, max_tokens))) < len(entries):
        following = contents.sections[entries[count]["section"] - 1]
        notes.append(f"To go on, repeat with start={following.start}.")
    return {
        "tokens": budget.tokens(contents.text[span.start : span.end]),
        **_extent(contents, span),
        "sections": entries[:count],
        "notes": notes if entries else ["There are no headings here."],
    }
