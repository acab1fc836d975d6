"""What a judgment may say besides its document: an answer, pages, a passage or a span."""

import ast
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from passagework.parsing.cleaning import storable
from passagework.parsing.fields import as_id, plain

_ANSWER = ("answer", "answers", "answertext", "goldanswer", "expectedanswer", "referenceanswer")
_PAGES = ("page", "pages", "pagenumber", "pagenumbers", "evidencepage", "evidencepages")
_PASSAGE = ("evidence", "evidencetext", "passage", "passages", "passagetext", "quote")
NAMES = (*_ANSWER, *_PAGES, *_PASSAGE, "start", "end")
_WHOLE = r"(\d{1,9})(?:\.0+|,00?)?"
_MAX_RANGE = 1000


class Evidence(NamedTuple):
    """For one query in one document. Any one answer, passage or span will do."""

    answers: tuple[str, ...] = ()
    passages: tuple[str, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()
    pages: tuple[int, ...] = ()

    @property
    def has_text(self) -> bool:
        return bool(self.answers or self.passages or self.spans)

    def joined(self, other: "Evidence") -> "Evidence":
        pairs = zip(self, other, strict=True)
        return Evidence._make(tuple(dict.fromkeys((*a, *b))) for a, b in pairs)

    def less_texts(self, others: list["Evidence"]) -> "Evidence":
        texts = {text for other in others for text in (*other.answers, *other.passages)}
        return self._replace(
            answers=tuple(text for text in self.answers if text not in texts),
            passages=tuple(text for text in self.passages if text not in texts),
        )

    def to_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)


def from_json(text: str) -> Evidence:
    fields = json.loads(text)
    fields["spans"] = map(tuple, fields["spans"])
    return Evidence(**{name: tuple(values) for name, values in fields.items()})


def evidence_in(row: Mapping[str, object]) -> Evidence:
    """From a row's fields, or those of its `metadata` as in BEIR. Raises ValueError."""
    inner = row.get("metadata")
    both = {**(inner if isinstance(inner, dict) else {}), **row}
    fields = {plain(name): value for name, value in both.items()}

    def values(*names: str) -> list[str]:
        return [text for name in names for text in listed(fields.get(name), name)]

    # The parts of one row's evidence are all needed, so they make one passage.
    passage = "\n".join(values(*_PASSAGE))
    return Evidence(
        answers=tuple(values(*_ANSWER)),
        passages=(passage,) if passage else (),
        spans=_span(values("start"), values("end")),
        pages=tuple(dict.fromkeys(page for text in values(*_PAGES) for page in _pages(text))),
    )


def listed(value: object, name: str) -> list[str]:
    """One value or a list, which a table's cell may hold as JSON or as Python prints it."""
    if isinstance(value, str) and re.fullmatch(r"""(?s)\s*\[\s*(["'].*)?\]\s*""", value):
        value = _literal(value)
    if isinstance(value, dict):  # As in SQuAD.
        if value and "text" not in value:
            raise ValueError(f"{name} must be text or a list of texts")
        return listed(value.get("text"), name)
    if isinstance(value, list):
        return [text for one in value for text in listed(one, name)]
    return [text] if (text := storable(as_id(value)).strip()) else []


def _literal(text: str) -> object:
    for parse in (json.loads, ast.literal_eval):
        try:
            return list(parse(text.strip()))
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
    return text


def _pages(text: str) -> list[int]:
    pages: list[int] = []
    bare = re.sub(r"(?i)^\[|\]$|\b(pages?|pp?)\.?|,00?$", "", text)
    for part in re.findall(r"[^\s,;|]+", re.sub(r"\s*[-\u2013]\s*", "-", bare)):
        match = re.fullmatch(rf"{_WHOLE}(?:-{_WHOLE})?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last < first + _MAX_RANGE:
            raise ValueError(f"write pages as numbers from 1, like `4, 7-9`, not {text[:40]!r}")
        pages += range(first, last + 1)
    return pages


def _span(starts: list[str], ends: list[str]) -> tuple[tuple[int, int], ...]:
    if not starts and not ends:
        return ()
    match = re.fullmatch(f"{_WHOLE}:{_WHOLE}", f"{' '.join(starts)}:{' '.join(ends)}")
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError("start and end must be offsets in the document's text, with start first")
    return ((int(match[1]), int(match[2])),)
