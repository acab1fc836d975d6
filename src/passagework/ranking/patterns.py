"""What exact search looks for, within one line. RE2 matches in time linear in the text."""

import re
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import re2

from passagework.errors import InputError
from passagework.indexes.exact_index import Needs

MAX_PATTERN_CHARS = 1000
# Python's parser would misread RE2's classes such as [[:alpha:]].
_NESTED_CLASS = re.compile(r"\[[\[:]")


class Pattern(NamedTuple):
    compiled: Any
    needs: Needs


def literal(text: str, *, match_case: bool = False) -> Pattern:
    text = _checked(text)
    return Pattern(_compiled(re2.escape(text), match_case), [[text]])


def regular(expression: str, *, match_case: bool = False) -> Pattern:
    compiled = _compiled(expression := _checked(expression), match_case)
    if compiled.search(""):
        raise InputError("That expression matches every line, even an empty one. Make it stricter.")
    try:
        parsed = [] if _NESTED_CLASS.search(expression) else _parser.parse(expression)
        return Pattern(compiled, list(_needs(parsed)))
    except (re.error, RecursionError, OverflowError):  # Syntax that only RE2 has needs a full scan.
        return Pattern(compiled, [])


def _checked(text: str) -> str:
    if not 1 <= len(text) <= MAX_PATTERN_CHARS:
        raise InputError(f"A pattern has 1 to {MAX_PATTERN_CHARS:,} characters, not {len(text):,}.")
    if "\n" in text:
        raise InputError("A match lies within one line. Look for one line of that text.")
    return text.encode(errors="replace").decode()


def _compiled(expression: str, match_case: bool) -> Any:
    options = re2.Options()
    options.case_sensitive, options.log_errors = match_case, False
    options.never_nl = options.never_capture = True
    try:
        return re2.compile(f"(?m){expression}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "")[:200]
        raise InputError(
            f"The regular expression is wrong ({reason}). The syntax is RE2's, which has no "
            "look-around and no back-references."
        ) from None


def _needs(parsed: Any) -> Iterator[list[str]]:
    """Strings that a match cannot do without, so that the index can rule most of the text out."""
    run = ""
    end: tuple[Any, Any] = None, None
    for kind, value in [*parsed, end]:
        if kind is _parser.LITERAL and chr(value).isprintable():
            run += chr(value)
            continue
        if run:
            yield [run]
        run = ""
        if kind is _parser.SUBPATTERN or (
            kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]
        ):
            yield from _needs(value[-1])
        elif kind is _parser.BRANCH:
            best = [max(_needs(one), key=_shortest, default=None) for one in value[1]]
            if all(best):
                yield [text for group in best for text in group or ()]


def _shortest(group: list[str]) -> int:
    return min(map(len, group))
