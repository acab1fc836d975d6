"""The cells of an AsciiDoc table, whose rows may each take any number of lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable

from passagework.parsing.grid import Cell

_SPECIFIER = re.compile(
    r"(?:^|(?<=\s))(?:(\d{1,3})\*|(\d{1,3})?(?:\.(\d{1,3}))?\+)?[<^>]?(?:\.[<^>])?[adehlmsv]?\Z"
)
_LONGEST_SPECIFIER = 14


def read_table(
    lines: list[str], fence: str, attributes: str, words: Callable[[str], str]
) -> tuple[list[list[Cell]], int]:
    """The rows, and how many of them are headers."""
    is_implicit = len(lines) > 1 and bool(lines[0]) and not lines[1]
    has_header = "noheader" not in attributes and ("header" in attributes or is_implicit)
    if fence[0] in ",:" or re.search(r"format=\W?csv", attributes):
        records = csv.reader(lines, delimiter=":" if fence[0] == ":" else ",")
        return [[Cell(words(text)) for text in row] for row in records if row], int(has_header)
    bar = match[1] if (match := re.search(r"separator=\"?([^\s\"])", attributes)) else fence[0]
    text = "\n".join(lines).strip()
    first_line = _cells(text.partition("\n")[0], bar)
    width = _declared_width(attributes) or sum(cell.columns for cell in first_line)
    rows: list[list[Cell]] = []
    taken: Counter[int] = Counter()
    for cell in _cells(text, bar):
        while not rows or taken[len(rows)] >= max(width, 1):
            rows.append([])
        rows[-1].append(cell._replace(text=words(cell.text)))
        taken.update(dict.fromkeys(range(len(rows), len(rows) + cell.rows), cell.columns))
    return rows, int(has_header)


def _cells(text: str, bar: str) -> list[Cell]:
    """What stands just before a bar says how the next cell spans or repeats."""
    parts = re.split(rf"(?<!\\){re.escape(bar)}", text)
    cells = []
    copies = columns = rows = 1
    for at, part in enumerate(parts):
        start = max(len(part) - _LONGEST_SPECIFIER, 1 if at else 0)
        following = _SPECIFIER.search(part, start) if at < len(parts) - 1 else None
        part = part[: following.start()] if following else part
        if at or part.strip():
            cells += [Cell(part.replace(f"\\{bar}", bar), columns, rows)] * copies
        sizes = following.groups() if following else (None,) * 3
        copies, columns, rows = (max(int(size or 1), 1) for size in sizes)
    return cells


def _declared_width(attributes: str) -> int:
    if not (match := re.search(r"""cols=(?:"([^"]*)"|'([^']*)'|([^,\s]+))""", attributes)):
        return 0
    columns = re.split("[,;]", match[1] or match[2] or match[3] or "")
    if len(columns) == 1 and re.fullmatch(r"\d{1,3}", columns[0]):
        return int(columns[0])
    return sum(int(m[1]) if (m := re.match(r"\s*(\d{1,3})\*", one)) else 1 for one in columns)
