"""The rows of an HTML table, and whether it holds data or only lays out a page."""

from collections.abc import Callable

from lxml import etree

from passagework.parsing.grid import Cell
from passagework.parsing.markup.trees import HEADINGS, Element, empty, number, text_of

type Rows = list[list[Element]]

_LABELS = etree.XPath(".//@alt | .//@aria-label | .//@title | .//input[@checked]/@type")
_BOLD = etree.XPath("not(.//text()[normalize-space() and not(parent::b or parent::strong)])")
_LONG_CELL = 1_000


def rows_of(table: Element) -> Rows:
    """In the order shown. libxml2 nests the rows and cells that follow an unclosed tag."""
    parts: dict[str, Rows] = {"body": [], "tfoot": []}
    rows = parts["body"]
    walk = etree.iterwalk(table, events=("start",))
    for _, element in walk:
        tag = element.tag
        if tag in ("td", "th"):
            if not rows:
                rows.append([])
            rows[-1].append(element)
        elif tag == "tr":
            rows = parts.get(element.getparent().tag, parts["body"])
            rows.append([])
        elif tag == "table" and element is not table:
            walk.skip_subtree()
    return parts["body"] + parts["tfoot"]


def holds_data(table: Element, rows: Rows) -> bool:
    if table.get("role") in ("presentation", "none") or max(map(len, rows), default=0) < 2:
        return False
    cells = [cell for row in rows for cell in row]
    has_header = any(cell.tag == "th" for cell in cells)
    if not has_header and len(rows) == 1 and _is_flow(table, len(cells)):
        return False
    if not _has(table, "p", "br", "pre", "table", *HEADINGS):
        return True
    sizes = [len("".join(text_of(cell).split())) for cell in cells]
    largest = max(sizes)
    holds_the_page = largest > _LONG_CELL and 2 * largest > sum(sizes)
    if has_header:
        return not (holds_the_page and _has(cells[sizes.index(largest)], *HEADINGS))
    if holds_the_page or (_has(table, "table") and min(map(len, rows)) < 2):
        return False
    return not any(map(_is_section, cells))


def _is_flow(table: Element, cells: int) -> bool:
    """Whether a single row holds more than a paragraph to a cell."""
    paragraphs = max(len(table.findall(f".//{tag}")) for tag in ("p", "div"))
    return paragraphs > cells or _has(table, "pre", "ul", "ol", "dl")


def _has(element: Element, *tags: str) -> bool:
    return next(element.iterdescendants(*tags), None) is not None


def _is_section(cell: Element) -> bool:
    heading = next(cell.iter(*HEADINGS), None)
    return heading is not None and text_of(heading).split() != text_of(cell).split()


def header_rows(rows: Rows) -> int:
    count = 0
    for row in rows:
        filled = [cell for cell in row if cell.tag == "th" or text_of(cell).strip()]
        is_declared = bool(row) and row[0].getparent().getparent().tag == "thead"
        if not (is_declared or all(cell.tag == "th" for cell in filled)):
            if count == 0 and len(filled) > 1 and all(map(_BOLD, filled)):
                count = 1
            break
        # A label across the table, under the real header, belongs to the rows below it.
        if not is_declared and len(row) == 1 and count and len(rows[count - 1]) > 1:
            break
        count += 1
    return count if count < len(rows) else min(count, 1)


def take_cells(rows: Rows, read: Callable[[Element], str]) -> list[list[Cell]]:
    """Empties the cells, last first, so that one nested in another by mistake is read once."""
    groups = [row[0].getparent().getparent() if row else None for row in rows]
    taken = []
    group, left = None, 0
    for row, own in zip(reversed(rows), reversed(groups), strict=True):
        # A span ends with its thead or tbody.
        if own is not None and own is not group and own.tag in ("thead", "tbody", "tfoot"):
            group, left = own, 0
        left += 1
        taken.append([_take(cell, read, left) for cell in reversed(row)][::-1])
    return taken[::-1]


def _take(cell: Element, read: Callable[[Element], str], rows_left: int) -> Cell:
    text = read(cell) if len(cell) else cell.text or ""
    if len(cell) and not text.strip():
        # An icon is often all that says yes or no.
        label = next(filter(str.strip, _LABELS(cell)), "")
        text = "[x]" if label in ("checkbox", "radio") else str(label)
    columns, rows = number(cell.get("colspan"), 1), number(cell.get("rowspan"), 1) or rows_left
    empty(cell)
    return Cell(text, min(max(columns, 1), 1_000), min(max(rows, 1), rows_left))
