"""Web-search syntax: "phrases", -word, -"phrase", site: and OR. Every string parses."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

MAX_QUERY_CHARS = 50_000
MAX_OPERATORS = 32

_QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂", '"'))
_TOKEN = re.compile(
    r"""
    (?P<minus>(?<![^\s(])-(?=[^\W\d_]|"))?  # Not the sign of a number, a dash or a hyphen.
    (?: (?<![0-9])"(?P<phrase>[^"]*)"  # After a digit, a quote opens nothing: 5" disk.
      | (?i:site):(?P<site>[^\s"()]+)
      | (?P<word>[^\s"()]+) )
    """,
    re.VERBOSE,
)
_MAY_HAVE_OPERATOR = re.compile(r'"|-(?<![^\s(]-)|:|OR')
_HAS_WORD = re.compile(r"[^\W_]")


class Term(NamedTuple):
    kind: Literal["word", "phrase", "site"]
    text: str

    def __str__(self) -> str:
        return {"word": "{}", "phrase": '"{}"', "site": "site:{}"}[self.kind].format(self.text)


type AnyOf = tuple[Term, ...]


@dataclass(frozen=True)
class Query:
    text: str
    """The words to rank by: the query without its operators and what they exclude."""
    required: tuple[AnyOf, ...]
    excluded: tuple[Term, ...]
    notes: tuple[str, ...]
    typed: str = ""
    """As `text`, even if that has signs alone."""
    literals: tuple[str, ...] = ()
    """Flags and symbols. A passage that has one as it is written ranks higher."""

    def relaxations(self) -> list[tuple[tuple[AnyOf, ...], str | None]]:
        """What to require, strictest first, and what to tell the user. Exclusions always hold."""
        sites = tuple(group for group in self.required if all(t.kind == "site" for t in group))
        phrases = [group for group in self.required if group not in sites]
        steps: list[tuple[tuple[AnyOf, ...], str | None]] = [(self.required, None)]
        if len(phrases) > 1:
            any_phrase = tuple(term for group in phrases for term in group)
            steps.append(((*sites, any_phrase), "Relaxed: hits have some of the phrases, not all."))
        if phrases:
            steps.append((sites, "Relaxed: no phrase matched, so quotes were ignored."))
        if sites:
            ignored = "site: and quotes were" if phrases else "site: was"
            steps.append(((), f"Relaxed: nothing matched on that site, so {ignored} ignored."))
        return steps

    def explain(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "required": [" OR ".join(map(str, group)) for group in self.required],
            "excluded": [str(term) for term in self.excluded],
        }


def parse(query: str, *, plain: bool = False, flags: Container[str] = ()) -> Query:
    """With `plain`, quotes and dashes are punctuation, as they are in prose.

    A dash before one of `flags` is part of the word, and excludes nothing.
    """
    notes = []
    if len(query) > MAX_QUERY_CHARS:
        notes.append(f"Only the query's first {MAX_QUERY_CHARS:,} characters were read.")
    query = query[:MAX_QUERY_CHARS].encode(errors="replace").decode().replace("\0", " ")
    if plain:
        return Query(query.strip() if _HAS_WORD.search(query) else "", (), (), tuple(notes))
    query = query.translate(_QUOTES)
    if not _MAY_HAVE_OPERATOR.search(query):
        text = " ".join(query.split())
        return Query(text if _HAS_WORD.search(text) else "", (), (), tuple(notes), text)

    groups: list[list[Term]] = []
    excluded: list[Term] = []
    kept: list[str] = []
    end, operators, joining = 0, 0, False
    for match in _TOKEN.finditer(query):
        kept.append(query[end : match.start()])
        end = match.end()
        kind: Literal["word", "phrase", "site"] = match.lastgroup  # type: ignore[assignment]
        term = Term(kind, " ".join(match[kind].split()))
        operators += bool(match["minus"] or kind != "word")
        if operators > MAX_OPERATORS:
            kept.append(match[0])
        elif match[0] == "OR" and groups and query[end:].strip():
            joining = True
        elif match["minus"] and kind == "word" and term.text in flags:
            kept.append(match[0])
        elif match["minus"]:
            excluded += [term] if _HAS_WORD.search(term.text) else []
        elif kind == "word" or _HAS_WORD.search(term.text):
            kept.append({"word": term.text, "phrase": f'"{term.text}"', "site": ""}[kind])
            groups.append([*groups.pop(), term] if joining else [term])
            joining = False
        elif kind == "phrase":  # Signs alone, which no phrase can match.
            kept.append(f" {term.text} ")
    if operators > MAX_OPERATORS:
        notes.append(f"Operators after the first {MAX_OPERATORS} were read as plain words.")

    text = " ".join("".join([*kept, query[end:]]).replace('"', " ").split())
    # Plain words rank but are never required, with OR between them or not.
    required = [tuple(g[:MAX_OPERATORS]) for g in groups if any(t.kind != "word" for t in g)]
    # A page is on one site, so several can only mean any of them.
    sites = tuple(
        term for group in required if len(group) == 1 for term in group if term.kind == "site"
    )
    required = [group for group in required if len(group) > 1 or group[0].kind != "site"]
    if sites:
        required.append(sites)
    words = text if _HAS_WORD.search(text) else ""
    return Query(words, tuple(required), tuple(excluded), tuple(notes), text)
