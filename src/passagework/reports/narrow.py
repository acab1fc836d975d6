"""On a phone, a table's row is shown as a card, so each cell must carry its column's heading."""

import re

# This reads only our own templates' markup, in which users' text has been escaped.
_TAG = re.compile(r"<table\b|<th\b[^>]*>(?P<heading>.*?)</th>|<tr\b|<td\b", re.DOTALL)


def with_headings(html: str) -> str:
    headings, left = list[str](), list[str]()

    def mark(tag: re.Match[str]) -> str:
        if (heading := tag["heading"]) is not None:
            headings.append("" if "<svg" in heading else re.sub("<[^>]*>", "", heading).strip())
        elif tag[0] == "<table":
            headings.clear()
        elif tag[0] == "<tr":
            left[:] = headings
        elif left:
            return f'<td data-heading="{left.pop(0)}"'
        return tag[0]

    return _TAG.sub(mark, html)
