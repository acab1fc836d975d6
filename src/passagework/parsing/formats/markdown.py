"""Markdown. The text stays as written; the parser finds its headings and links."""

import re
from collections.abc import Iterator
from itertools import pairwise

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from passagework.parsing.fields import as_text, describe
from passagework.parsing.items import Item
from passagework.parsing.records import Block, Record

_FRONT_MATTER = re.compile(
    r"---[ \t]*\r?\n(.{0,20000}?)\r?\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.S
)
_PARSER = MarkdownIt("commonmark").enable("table")
# Parsing inside paragraphs is most of the work, and few of them hold a link.
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")


def read(item: Item) -> Iterator[Record]:
    fields, text = _front_matter(item.text())
    title = as_text(fields.pop("title", None))
    starts = [0, *(ending.end() for ending in re.finditer(r"\r\n?|\n", text))]
    references: dict[str, object] = {}
    tokens = _BLOCKS.parse(text, references)
    blocks, links = [], []
    for before, token in pairwise(tokens):
        is_heading = before.type == "heading_open"
        if token.type != "inline" or not (is_heading or re.search(r"[\[<]", token.content)):
            continue
        spans = _PARSER.parseInline(token.content, references)[0].children or []
        links += [str(span.attrs["href"]) for span in spans if span.type == "link_open"]
        if is_heading and before.map:
            heading = _words(spans)
            start = text.find(token.content, starts[before.map[0]])
            blocks.append(Block("heading", start, start + len(token.content), int(before.tag[1])))
            if not title and before.tag == "h1":
                title = heading
    found = {"links": tuple(link for link in links if not link.startswith("#"))} | describe(fields)
    yield item.document(text, title=title, blocks=tuple(blocks), **found)


def _words(spans: list[Token]) -> str:
    parts = (" " if s.type == "softbreak" else s.content for s in spans if s.type != "html_inline")
    return "".join(parts).strip()


def _front_matter(text: str) -> tuple[dict[str, object], str]:
    """A block that is not a YAML mapping stays in the text."""
    if match := _FRONT_MATTER.match(text):
        try:
            # Aliases can multiply a few lines into gigabytes of metadata.
            if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(match[1])):
                fields = yaml.safe_load(match[1])
                if isinstance(fields, dict):
                    return {str(key): fields[key] for key in fields}, text[match.end() :]
        except (yaml.YAMLError, ValueError):
            pass
    return {}, text
