"""Source code and configuration. The text stays as written, and each definition is a block."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from passagework.parsing import definitions, languages, limits, unwanted
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.items import Item
from passagework.parsing.records import Block, Document, Record, label

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_CLOSING = re.compile(r"\W*+(?:end\s*)?")
_BUNDLED = ("javascript", "css")


def read(item: Item) -> Iterator[Record]:
    data = item.stream.read(limits.CODE_SIZE + 1)
    if len(data) > limits.CODE_SIZE:
        hint = "to read it all the same, give it the reader text in ingest.formats"
        raise FileError(f"{too_large('code or configuration', limits.CODE_SIZE)}; {hint}")
    yield document(item, item.decode(data))


def document(item: Item, text: str) -> Document:
    language = languages.BY_SUFFIX.get(item.suffix, languages.OTHER)
    unwanted.check_key(item, text)
    if language.name in _BUNDLED:
        unwanted.check_minified(item, text)
    lines = _LINE.findall(text)
    return item.document(text, blocks=_blocks(lines, definitions.cuts(lines, language)))


def _blocks(lines: list[str], cuts: dict[int, str | None]) -> tuple[Block, ...]:
    """Whole lines, so that the first keeps its indentation."""
    offsets = [0, *accumulate(map(len, lines))]
    spans: list[tuple[int, int, str | None]] = []
    for first, stop in pairwise(sorted({0, *cuts, len(lines)})):
        if not (filled := [at for at in range(first, stop) if not lines[at].isspace()]):
            continue
        name = cuts.get(first)
        # What only closes a class is no block of its own.
        if spans and all(_CLOSING.fullmatch(lines[at]) for at in filled):
            spans[-1] = (spans[-1][0], filled[-1], spans[-1][2])
        else:
            spans.append((filled[0], filled[-1], name and label(name)))
    return tuple(
        Block(
            "code",
            offsets[first],
            offsets[last] + len(lines[last].rstrip()),
            line=first + 1,
            name=name,
        )
        for first, last, name in spans
    )
