"""Markdown: the text that it shows when rendered, with the line of each block."""

import re
from collections.abc import Iterator

import yaml

from passagework.parsing.fidelity import measure
from passagework.parsing.fields import as_text, describe
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.markup import commonmark, trees
from passagework.parsing.markup.flow import lay_out
from passagework.parsing.records import Record

_FRONT_MATTER = re.compile(
    r"---[ \t]*\r?\n(.{0,20000}?)\r?\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.S
)


def read(item: Item) -> Iterator[Record]:
    source = item.text()
    fields, text = _front_matter(source)
    title = as_text(fields.pop("title", None))
    page = trees.parse(commonmark.to_html(text, source.count("\n", 0, len(source) - len(text)) + 1))
    removed = trees.tidy(page)
    commonmark.name_headings(page)
    found = {"links": trees.links(page)} | describe(fields)
    layout = Layout()
    lay_out(page, layout)
    yield item.document(
        layout,
        title=title or layout.first_heading,
        fidelity=measure(commonmark.plain(text), layout.text, removed),
        **found,
    )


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
