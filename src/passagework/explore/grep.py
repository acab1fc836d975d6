"""`grep`: the lines that hold a text or match a regular expression, and how many there are."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from passagework.errors import InputError
from passagework.explore.arguments import MAX_COUNTED, Grep
from passagework.explore.contents import Contents
from passagework.ranking import advice, exact, patterns
from passagework.ranking.constraints import Constraints
from passagework.ranking.exact import Match, Matches
from passagework.ranking.searcher import Searcher

MAX_SECONDS = 2
_BEFORE, _AFTER, _LONGEST = 80, 120, 300
_LOOKS_REGULAR = re.compile(r"\\[bdsw.]|\.[*+]|\w\|\w|^\^|\$$|\[[^\]]+\][*+?]")
_UNINDEXED = (
    "This snapshot has no index for exact search, so its text was read. Its owner can set "
    "exact.enabled."
)


def grep(searcher: Searcher, asked: Grep) -> dict[str, Any]:
    if asked.skip + asked.k > MAX_COUNTED:
        raise InputError(f"skip and k may add up to {MAX_COUNTED:,}. Narrow the pattern or path.")
    notes = advice.on_scope(searcher, asked.path, asked.type, asked.filters)
    scope = searcher.within(asked.path, asked.type)
    allowed = Constraints(scope, (), asked.filters).allowed(())

    def find(text: str) -> Matches:
        compiled = patterns.regular if asked.regex else patterns.literal
        pattern = compiled(text, match_case=asked.match_case)
        return exact.find(scope, pattern, allowed, most=MAX_COUNTED + 1, seconds=MAX_SECONDS)

    matches, timed_out = find(asked.pattern)
    is_empty = not (matches or timed_out) and advice.has_documents(scope, asked.filters)
    if is_empty and not asked.regex and re.fullmatch(r".*\w\*", asked.pattern):
        matches, timed_out = find(asked.pattern[:-1])
        notes += ["The final * was read as any ending."] * bool(matches)
    if timed_out:
        notes.append(f"Stopped after {MAX_SECONDS} seconds. Give more plain text, or a path.")
        notes += [] if exact.is_indexed(scope) else [_UNINDEXED]
    elif len(matches) > MAX_COUNTED:
        notes.append(f"Counting stopped at {MAX_COUNTED:,}. Narrow the pattern or the path.")
    elif is_empty and not matches:
        notes.append(_why_not(scope, asked))
    counted = matches[:MAX_COUNTED]
    lines = list(_lines(counted))
    if (shown := asked.skip + asked.k) < len(lines):
        notes.append(f"For more, repeat with skip={shown}.")
    elif lines and asked.skip >= len(lines):
        notes.append(f"There are only {len(lines):,} lines to list.")
    return {
        "count": len(counted),
        "documents": len({match.where.document for match in counted}),
        "complete": not timed_out and len(matches) <= MAX_COUNTED,
        "matches": _cited(scope, lines[asked.skip : shown]),
    } | ({"notes": notes} if notes else {})


def _why_not(searcher: Searcher, asked: Grep) -> str:
    if not asked.regex and _LOOKS_REGULAR.search(asked.pattern):
        return "Nothing has this very text. For a regular expression, set regex."
    words = [] if asked.regex else re.findall(r"\w+", asked.pattern)[:8]
    near = filter(None, map(searcher.vocabulary.nearest, searcher.vocabulary.missing(words)))
    if spelled := ", ".join(near):
        return f"Nothing matches. Close spellings in the corpus: {spelled}."
    case = " or leave out match_case," * asked.match_case
    return f"Nothing matches. A match lies within one line, so try less of it,{case} or use search."


def _lines(matches: list[Match]) -> Iterator[tuple[Match, int, int]]:
    """Each match that is not yet in view, and the part of its line to show."""
    where, shown = None, 0
    for match in matches:
        text = match.where.text
        if match.where is where and match.end <= shown:
            continue
        earliest, latest = (
            max(0, match.start - _BEFORE),
            min(match.end, match.start + _LONGEST) + _AFTER,
        )
        start = text.rfind("\n", earliest, match.start) + 1 or earliest
        end = text.find("\n", match.start, latest)
        where, shown = match.where, min(latest, len(text)) if end < 0 else end
        yield match, start, shown


def _cited(searcher: Searcher, lines: list[tuple[Match, int, int]]) -> list[dict[str, Any]]:
    catalog, cited = searcher.catalog, []
    contents = lru_cache(1)(lambda number: Contents(searcher, number))
    for match, start, end in lines:
        number, _, text = match.where
        passage = catalog.passage(catalog.row_at(number, match.offset))
        before = "…" * (start > 0 and text[start - 1] != "\n")
        after = "…" * (text[end : end + 1] not in ("", "\n"))
        entry = {"passage_id": passage["passage_id"]}
        if passage["heading"] or passage["page"] or passage["line"]:  # A passage may have several.
            section = (whole := contents(number)).section_at(match.offset)
            entry["heading"] = section and section.headings[-1]
            entry |= {"page": whole.page_at(match.offset), "line": whole.line_at(match.offset)}
        entry["text"] = f"{before}{text[start:end].strip()}{after}"
        cited.append({name: value for name, value in entry.items() if value})
    return cited
