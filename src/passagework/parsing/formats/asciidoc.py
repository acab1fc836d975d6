"""AsciiDoc, a line at a time. Includes are not followed, and both sides of a condition are kept."""

import re
from collections.abc import Iterator
from textwrap import dedent

from passagework.parsing.fidelity import measure
from passagework.parsing.grid import spread
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.markup import trees
from passagework.parsing.markup.asciidoc_inline import Inline
from passagework.parsing.markup.asciidoc_tables import read_table
from passagework.parsing.markup.flow import lay_out
from passagework.parsing.records import Record

_SILENT = re.compile(r"//(?!//)|(?:include|ifn?def|ifeval|endif|toc)::\S*\[.*\]$|'''$|<<<$")
_CONDITIONAL = re.compile(r"ifn?def::[^\[\s]+\[(.+)\]$")
_ATTRIBUTE = re.compile(r":(!?\w[\w-]*!?):(?:\s+(.*))?$")
_BLOCK_ATTRIBUTES = re.compile(r"\[(?:\[[^\[\]]+\]|[\w.#%,\"'{][^\[\]]*|)\]$")
_ANCHOR = re.compile(r"\[\[([\w:.-]+)[^\[\]]*\]\]|^\[\w*#([\w:-]+)|\bid=\"?([\w:.-]+)")
_HEADING = re.compile(r"(={1,6}|#{1,6})\s+(\S.*)")
_UNDERLINES = "=-~^+"
_FENCE = re.compile(r"([-.+/])\1{3,}$|```|[|,:!]={3,}$")
_BOX = re.compile(r"([=*_])\1{3,}$|--$|\+$")
_ITEM = re.compile(r"\s*(\*{1,5}|-|\.{1,5}|\d{1,9}\.|<(?:\d{1,9}|\.)>)\s+(\S.*)")
_TERM = re.compile(r"\s*(\S.{0,300}?)(?::{2,4}|;;)(?:\s+(.*))?$")
_LITERAL_STYLES = ("source", "listing", "literal", "verse")
_NOT_WORDS = re.compile(
    r"""(?mx) ^(/{4,})$(?s:.*?)(?:^\1$|\Z) | ^(?://|:!?[\w-]+!?:|\w+::\S*\[|```).* | ^\[.*\][ \t]*$
    | \{[\w-]+\} | \[\[[^\[\]]*\]\] | <<[^<>,]*, | \(\(\([^()]*\)\)\) | </?\w[^<>\n]*> | &\#?\w+;
    | \b\w{1,10}:[^\s\[\]]{0,2000}+(?=\[) | \b[\w-]{1,20}=[^\[\]\n]{0,200}\] | ^[ \t]*\d+\.\s
    | \[[.\#\w -]{1,50}\](?=[\#*_]) | (?<!\S)[\d.+*<^>]{0,12}[a-z]?\|"""
)


def read(item: Item) -> Iterator[Record]:
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", item.text())]
    reader = _Reader(lines)
    layout = reader.read()
    yield item.document(
        layout,
        title=layout.first_heading,
        date=reader.inline.attributes.get("revdate"),
        links=tuple(reader.inline.links),
        fidelity=measure(_NOT_WORDS.sub(" ", "\n".join(lines)), layout.text),
    )


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.inline = Inline()
        self._lines = lines
        self._at = 0
        self._layout = Layout()
        self._anchor: str | None = None
        self._attributes = ""
        self._boxes: list[str] = []
        # The marker of each open list, and how many items it has had.
        self._lists: dict[str, int] = {}

    def read(self) -> Layout:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if conditional := _CONDITIONAL.match(line):
                line = conditional[1]
            self._at += 1
            self._layout.line = self._at
            if line and not self._prepare(line):
                self._block(line)
                self._anchor, self._attributes = None, ""
        return self._layout

    def _prepare(self, line: str) -> bool:
        """Lines that are no block, but may say something about the next."""
        if attribute := _ATTRIBUTE.match(line):
            self.inline.define(attribute[1], attribute[2] or "")
        elif _BLOCK_ATTRIBUTES.match(line):
            if anchor := _ANCHOR.search(line):
                self._anchor = anchor[1] or anchor[2] or anchor[3]
            self._attributes = self._attributes if line.startswith("[[") else line[1:-1]
        elif re.match(r"\.[^\s.]", line):
            self._layout.add(self.inline.words(line[1:]), anchor=self._anchor)
        else:
            return bool(_SILENT.match(line))
        return True

    def _block(self, line: str) -> None:
        layout, style = self._layout, re.split(r"[,#%.]", self._attributes)[0]
        if style in ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION"):
            layout.add(f"{style}:")
        if fence := _FENCE.match(line):
            self._fenced(fence[0])
        elif _BOX.match(line):
            if line in self._boxes[-1:]:
                self._boxes.pop()
            elif line != "+":
                self._boxes.append(line)
        elif heading := _HEADING.match(line):
            self._heading(heading[2].removesuffix(f" {heading[1]}"), len(heading[1]))
        elif level := self._underlined(line):
            self._at += 1
            self._heading(line, level)
        elif style in _LITERAL_STYLES:
            layout.add_code(dedent(self._paragraph(line, False)), self._anchor)
        elif _ITEM.match(line):
            self._list(line)
        elif term := _TERM.match(line):
            layout.add(self.inline.words(term[1]), anchor=self._anchor)
            layout.line = self._at + (not term[2])
            self._skip_to_definition(bool(term[2]))
            layout.add(self.inline.words(self._paragraph(term[2] or "", True)))
        elif line[0].isspace():
            layout.add_code(dedent(self._paragraph(line, False)), self._anchor)
        else:
            follows_plus = self._lines[self._at - 2] == "+"
            text = self._paragraph(line.replace("image::", "image:", 1), follows_plus)
            layout.add(self.inline.words(text), anchor=self._anchor)
            if not (follows_plus or self._boxes):
                self._lists.clear()
        if style in ("quote", "verse"):
            layout.add(self.inline.words(self._attributes.partition(",")[2]))

    def _peek(self) -> str:
        return self._lines[self._at] if self._at < len(self._lines) else ""

    def _skip_to_definition(self, is_begun: bool) -> None:
        """An indented paragraph under a term is its definition, and no literal block."""
        while not is_begun and self._at < len(self._lines) and not self._peek():
            self._at += 1
            self._layout.line = self._at + 1
            if self._peek() and not self._peek()[0].isspace():
                self._at -= 1
                return

    def _underlined(self, line: str) -> int:
        under = self._peek()
        is_rule = len(under) > 1 and under == under[0] * len(under) and under[0] in _UNDERLINES
        fits = abs(len(under) - len(line)) < 2 and not line[0].isspace()
        is_title = is_rule and fits and under not in self._boxes[-1:]
        return _UNDERLINES.index(under[0]) + 1 if is_title else 0

    def _heading(self, text: str, level: int) -> None:
        words = self.inline.words(text)
        own = anchor[1] if (anchor := _ANCHOR.search(text)) else None
        # Asciidoctor's default id.
        made = "_" + re.sub(r"[ ._-]+", "_", re.sub(r"[^\w .-]", "", words.lower())).strip("_")
        self._layout.add_heading(words, level, own or self._anchor or made)
        self._lists.clear()

    def _paragraph(self, first: str, in_list: bool) -> str:
        lines = [first]
        while line := self._peek():
            is_next = (in_list or line.startswith("[[")) and _BLOCK_ATTRIBUTES.match(line)
            ends = is_next or _FENCE.match(line) or _BOX.match(line)
            is_item = in_list and (_ITEM.match(line) or _TERM.match(line))
            if ends or is_item or _ATTRIBUTE.match(line):
                break
            self._at += 1
            if conditional := _CONDITIONAL.match(line):
                lines.append(conditional[1])
            elif not _SILENT.match(line):
                lines.append(line)
        return "\n".join(lines)

    def _list(self, line: str) -> None:
        items = []
        while entry := _ITEM.match(line):
            kind = re.sub(r"\d+", "1", entry[1])
            self._lists[kind] = self._lists.get(kind, 0) + 1
            while next(reversed(self._lists)) != kind:
                self._lists.popitem()
            mark = {"*": "-", ".": f"{self._lists[kind]}."}.get(kind[0], entry[1])
            words = self.inline.words(self._paragraph(entry[2], True))
            items.append(f"{'  ' * (len(self._lists) - 1)}{mark} {words}")
            while self._at < len(self._lines) and not self._peek():
                self._at += 1
            self._at += bool(_ITEM.match(line := self._peek()))
        self._layout.add_list(items, self._anchor)

    def _fenced(self, fence: str) -> None:
        start = self._at
        while self._at < len(self._lines) and self._lines[self._at] != fence:
            self._at += 1
        lines = self._lines[start : self._at]
        self._at += 1
        self._layout.line = start + 1
        if fence[1] == "=":
            lines = [line for line in lines if not _SILENT.match(line)]
            rows, headers = read_table(lines, fence, self._attributes, self.inline.words)
            self._layout.add_table(spread(rows), headers, self._anchor)
        elif fence[0] == "+" and "<" in "".join(lines):
            trees.tidy(page := trees.parse("\n".join(lines)))
            lay_out(page, self._layout)
        elif fence[0] != "/":
            self._layout.add_code("\n".join(lines), self._anchor)
