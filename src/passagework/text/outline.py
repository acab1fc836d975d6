"""A document's sections: the runs of blocks that passages do not cross."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from passagework.parsing.records import Block
from passagework.recipe import Chunk
from passagework.words import count_words

# A section is tiny if it has under this share of a passage's words.
_TINY = 0.15
_HEADING_CHARS, _MOST_HEADINGS = 200, 8

type Path = tuple[str, ...]


@dataclass
class Part:
    """One or more sections, on one page."""

    blocks: list[Block]
    paths: list[Path]
    """For each block, the headings above it and its own, from the outermost."""
    words: int = 0

    @property
    def page(self) -> int | None:
        return self.blocks[0].page or self.blocks[0].slide

    def take(self, other: "Part") -> None:
        self.blocks += other.blocks
        self.paths += other.paths
        self.words += other.words


def parts(text: str, blocks: Sequence[Block], chunk: Chunk) -> list[Part]:
    """A tiny section joins the next if that is no higher, and else the one before, if they fit."""
    tiny = 0 if chunk.split_at_headings else _TINY * chunk.max_words

    def fit(one: Part, other: Part) -> bool:
        return one.page == other.page and one.words + other.words <= chunk.max_words

    forward: list[Part] = []
    for part in _sections(text, blocks):
        last = forward[-1] if forward else None
        if last and last.words < tiny and fit(last, part) and _depth(part) >= _depth(last):
            last.take(part)
        else:
            forward.append(part)
    merged: list[Part] = []
    for part in forward:
        if merged and part.words < tiny and fit(merged[-1], part):
            merged[-1].take(part)
        else:
            merged.append(part)
    return merged


def _depth(part: Part) -> int:
    return len(part.paths[0])


def _sections(text: str, blocks: Sequence[Block]) -> Iterator[Part]:
    """A heading with no text of its own stays with what follows it."""
    part = None
    for block, path in zip(blocks, _paths(text, blocks), strict=True):
        own = Part([block], [path], count_words(text[block.start : block.end]))
        if part and part.page == own.page:
            goes_on = block.kind != "heading" and path == part.paths[-1]
            if goes_on or part.blocks[-1].kind == "heading":
                part.take(own)
                continue
        if part:
            yield part
        part = own
    if part:
        yield part


def _paths(text: str, blocks: Sequence[Block]) -> Iterator[Path]:
    """A slide's headings end with it, and a definition in source code counts as a heading."""
    above: dict[int, str] = {}
    slide = None
    for block in blocks:
        if block.slide != slide:
            above, slide = {}, block.slide
        if block.kind == "heading":
            above = {level: name for level, name in above.items() if level < block.level}
            above[block.level] = " ".join(text[block.start : block.end][:_HEADING_CHARS].split())
        yield (*above.values(), *filter(None, [block.name]))[-_MOST_HEADINGS:]
