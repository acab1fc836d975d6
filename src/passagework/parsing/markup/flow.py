"""A tree's text as blocks, in the order in which it was written."""

import re
from dataclasses import dataclass

from lxml import etree

from passagework.parsing.grid import spread
from passagework.parsing.layout import Layout, cells, marker, visible
from passagework.parsing.markup import tables
from passagework.parsing.markup.trees import HEADINGS, LINE, Element, number

_CODE = {"pre", "xmp", "listing", "plaintext"}
_LISTS = {"ul", "ol", "menu", "dir"}
_TEXTS = {"p", "table", "dl", "blockquote", "li", "hr", *HEADINGS, *_CODE, *_LISTS}
_BLOCKS = _TEXTS | {
    "address", "article", "aside", "body", "caption", "center", "dd", "details", "dialog", "div",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "legend",
    "main", "nav", "noframes", "noscript", "section", "summary", "td", "textarea", "th", "tr",
}  # fmt: skip
_SPACED = {"button", "text", "input"}
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre\s*(;|$)")
# NUL cannot occur in a parsed tree, so it can mark a line break.
_BREAK = "\0"
_NESTED_TABLES = 2
_INDENTS = 8


@dataclass(slots=True)
class _List:
    style: str | None
    next: int = 1
    step: int = 1


def lay_out(root: Element, layout: Layout) -> None:
    """Empties the tables in `root` as it reads them."""
    _Flow(layout, 0).read(root)


class _Flow:
    def __init__(self, layout: Layout, depth: int) -> None:
        self._layout = layout
        self._depth = depth
        self._parts: list[str] = []
        self._pictures: list[str] = []
        self._anchor: str | None = None
        self._line: int | None = None
        self._level = 0
        self._heading: Element | None = None
        self._lists: list[_List] = []
        self._marker = ""
        self._items: list[str] = []
        self._items_at: tuple[str | None, int | None] = (None, None)

    def read(self, root: Element) -> None:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            tag = element.tag
            if event == "end":
                if tag in _BLOCKS:
                    self._close(element, tag)
                text = element.tail if element is not root else None
                text = f" {text or ''}" if tag in _SPACED else text
            elif tag not in _BLOCKS:
                self._inline(element, tag)
                text = element.text
            elif self._open(element, tag):
                text = element.text
            else:
                walk.skip_subtree()
                continue
            if text and (self._parts or not text.isspace()):
                self._parts.append(text)
        self._flush()
        self._end_list()

    def _inline(self, element: Element, tag: str) -> None:
        if tag == "br":
            self._parts += _BREAK if self._parts else ""
        elif tag == "img" and (words := element.get("alt")):
            if re.search("math|emoji|latex", element.get("class", "")):
                self._parts.append(words)
            # A few words on a picture that is a link only name a logo or an arrow.
            elif element.getparent().tag != "a" or len(words.split()) > 3:
                self._pictures.append(words)
        if self._level or not (self._parts or self._anchor):
            name = element.get("id") or (element.get("name") if tag == "a" else None)
            if name and not (self._heading is not None and self._heading.get("id")):
                self._anchor = name

    def _open(self, element: Element, tag: str) -> bool:
        """Whether what is inside is still to be read."""
        if self._level and (tag not in _TEXTS or (tag == "p" and not self._parts)):
            self._parts += " " if self._parts else ""
            return True
        self._flush()
        self._anchor = element.get("id") or self._anchor
        if line := element.get(LINE):
            self._line = number(line, 1)
        if tag in HEADINGS:
            self._heading, self._level = element, int(tag[1])
        elif tag in _CODE or _PREFORMATTED.search(element.get("style", "")):
            if code := _code(element).rstrip():
                self._start().add_code(code, self._take_anchor())
            return False
        elif tag == "table":
            return not self._table(element)
        elif tag in _LISTS:
            self._lists.append(_list(element))
        elif tag == "li":
            self._item(element)
        elif element.get("role") == "heading":
            self._heading, self._level = element, max(number(element.get("aria-level"), 2), 1)
        return True

    def _close(self, element: Element, tag: str) -> None:
        if self._level and element is not self._heading:
            self._parts += " " if self._parts else ""
            return
        self._flush()
        if tag == "li":
            self._marker = ""
        elif tag in _LISTS and self._lists:
            self._lists.pop()
            if not self._lists:
                self._end_list()

    def _item(self, element: Element) -> None:
        self._marker = "- "
        if self._lists and (current := self._lists[-1]).style:
            count = number(element.get("value"), current.next)
            current.next = count + current.step
            self._marker = f"{marker(count, current.style)}. "

    def _flush(self) -> None:
        level, self._level, self._heading = self._level, 0, None
        if not (self._parts or self._pictures):
            return
        lines = [" ".join(line.split()) for line in visible("".join(self._parts)).split(_BREAK)]
        # A picture's description would interrupt a sentence, so it is kept only where it is alone.
        text = "\n".join(lines).strip() or " ".join(visible(" ".join(self._pictures)).split())
        self._parts, self._pictures = [], []
        if not text:
            return
        if level:
            self._start().add_heading(text, level, self._take_anchor())
        elif self._lists or self._marker:
            if not self._items:
                self._items_at = (self._anchor, self._line)
            indent = "  " * min(max(len(self._lists) - 1, 0), _INDENTS)
            for line in filter(None, text.split("\n")):
                self._items.append(f"{indent}{self._marker or '  '}{line}")
                self._marker = ""
            self._anchor = None
        else:
            for paragraph in text.split("\n\n"):
                self._start().add(paragraph, anchor=self._take_anchor())

    def _start(self) -> Layout:
        """The layout, ready for a block that is no list."""
        self._end_list()
        self._layout.line = self._line
        return self._layout

    def _take_anchor(self) -> str | None:
        anchor, self._anchor = self._anchor, None
        return anchor

    def _end_list(self) -> None:
        if self._items:
            anchor, self._layout.line = self._items_at
            self._layout.add_list(self._items, anchor)
            self._items = []

    def _table(self, table: Element) -> bool:
        rows = tables.rows_of(table)
        if self._depth >= _NESTED_TABLES or not tables.holds_data(table, rows):
            return False
        header_rows = tables.header_rows(rows)
        inner: list[Layout] = []

        def read_cell(cell: Element) -> str:
            layout = Layout()
            _Flow(layout, self._depth + 1).read(cell)
            if any(block.kind in ("code", "table") for block in layout.blocks):
                inner.append(layout)
            return layout.text

        grid = tables.take_cells(rows, read_cell)
        # What is left is the caption, and stray text, which browsers also show above the table.
        if "".join(table.itertext()).strip():
            table.tag = "div"
            above = _Flow(self._start(), self._depth + 1)
            above._anchor, above._line = self._take_anchor(), self._line
            above.read(table)
        self._start().add_table(spread(grid), header_rows, self._take_anchor())
        for layout in reversed(inner):
            _repeat_lines(layout, self._layout)
        return True


def _repeat_lines(cell: Layout, layout: Layout) -> None:
    """A row is one line, so the code and tables in its cells follow it again, with their lines."""
    text = cell.text
    for block in cell.blocks:
        part = text[block.start : block.end]
        if block.kind == "code" and "\n" in part:
            layout.add_code(part)
        elif block.kind == "table" and "\n" in part:
            layout.add_table(map(cells, part.split("\n")), block.header_rows)


def _list(element: Element) -> _List:
    if element.tag != "ol":
        return _List(None)
    step = 1 if element.get("reversed") is None else -1
    first = number(element.get("start"), 1 if step > 0 else len(element))
    return _List(element.get("type") or "1", first, step)


def _code(root: Element) -> str:
    """Highlighters end a line with a line feed, with a break, or with the end of a block."""
    parts = ["\n"]
    for event, element in etree.iterwalk(root, events=("start", "end")):
        starts = event == "start"
        text = element.text if starts else element.tail if element is not root else None
        is_open = not parts[-1].endswith("\n") and not (text or "").startswith("\n")
        is_line = element.tag in _BLOCKS and element.tag not in ("td", "th")
        if (starts and element.tag == "br") or (is_line and is_open):
            parts.append("\n")
        if text:
            parts.append(text)
    return visible("".join(parts))
