"""The text of an HTML tree, or of the tree that trafilatura extracts from one."""

from lxml import etree

from passagework.parsing.layout import Layout

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "head"}
_CELLS = {"td", "th", "cell"}
_LINES = {"br", "lb", "li", "item", "dt", "dd", "tr", "row"}
_BLOCKS = {
    "address", "article", "aside", "blockquote", "caption", "center", "details", "div", "dl",
    "figcaption", "figure", "footer", "form", "header", "hr", "list", "main", "ol", "p", "pre",
    "quote", "section", "summary", "table", "ul",
}  # fmt: skip


def lay_out(root: etree._Element, first_heading: str = "") -> Layout:
    layout = Layout()
    layout.add_heading(first_heading, 1)
    pending: list[str] = []
    gap = "\n\n"
    preformatted = 0
    row = None

    def flush(next_gap: str, heading: bool = False) -> None:
        nonlocal gap
        text = "".join(pending)
        pending.clear()
        if not text or text.isspace():
            gap = max(gap, next_gap, key=len)
            return
        if heading:
            layout.add_heading(text, 1)
        elif preformatted:
            layout.add(text, gap)
        else:
            cells = (" ".join(cell.split()) for cell in text.split("\0"))
            layout.add(" | ".join(filter(None, cells)), gap)
        gap = next_gap

    for event, element in etree.iterwalk(root, events=("start", "end")):
        tag, starts = element.tag, event == "start"
        if element is row:
            row = None
        if row is not None:
            # NUL cannot occur in a parsed tree, so it can mark where a cell starts.
            if tag in _CELLS or tag in _LINES or tag in _BLOCKS:
                pending.append("\0" if tag in _CELLS and not preformatted else " ")
        elif tag in _HEADINGS:
            flush("\n\n", heading=not starts)
        elif tag in _LINES or tag in _CELLS:
            flush("\n")
            row = element if starts and _is_data_row(element) else None
        elif tag in _BLOCKS:
            flush("\n\n")
            preformatted += (tag == "pre") * (1 if starts else -1)
        pending.append((element.text if starts else element.tail) or "")
    flush("")
    return layout


def _is_data_row(element: etree._Element) -> bool:
    """Rows that hold headings or tables are a page's layout, not data."""
    inner = element.iterdescendants("table", *_HEADINGS)
    return element.tag in ("tr", "row") and next(inner, None) is None
