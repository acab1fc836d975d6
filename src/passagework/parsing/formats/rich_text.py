"""RTF."""

import re
from collections.abc import Iterator

from striprtf.striprtf import rtf_to_text

from passagework.parsing import flow
from passagework.parsing.failures import FileError
from passagework.parsing.fidelity import measure
from passagework.parsing.items import Item
from passagework.parsing.records import Record

_HEADING_STYLE = re.compile(rb"(?i)\\s(\d{1,5})[\\ ][^{};]{0,2000}?\bheading ([1-9]);")
_STYLE = re.compile(rb"\\\\|\\s(\d{1,5})(?!\d)")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")
_MARKER = re.compile(r"\{\\(?:listtext|pntext)[^{}]{0,500}\}")
_HEX = re.compile(r"(?:[0-9a-fA-F]{64,}+\s*+){4,}+")


def read(item: Item) -> Iterator[Record]:
    data = flow.content(item).removeprefix(b"\xef\xbb\xbf").strip(b"\0 \t\r\n")
    if not data.startswith(b"{\\rtf"):
        raise FileError("corrupt or truncated: it does not start as RTF does", unreadable=True)
    if _is_cut(data):
        raise FileError("corrupt or truncated: its last group is not closed", unreadable=True)
    found = flow.Flow()
    found.add_document(flow.parse(_with_outline(data), "rtf"))
    layout = found.layout
    # Pictures are most of many files, and striprtf would go through them a character at a time.
    markup = _HEX.sub("", data.decode("latin-1"))
    yield item.document(
        layout,
        title=_info(markup, "title") or layout.first_heading,
        metadata={"author": author} if (author := _info(markup, "author")) else {},
        links=tuple(found.links),
        fidelity=measure(plain_text(_MARKER.sub("", markup)), layout.text),
    )


def plain_text(markup: str) -> str:
    return rtf_to_text(markup, errors="replace")


def _is_cut(data: bytes) -> bool:
    """The parser reads what there is of a file that was cut short, and says nothing."""
    if b"\\bin" in data:  # Raw bytes may be braces.
        return not data.endswith(b"}")
    bare = re.sub(rb"\\[\\{}]", b"", data)
    return bare.count(b"{") > bare.count(b"}")


def _with_outline(data: bytes) -> bytes:
    """Some writers mark a heading only by the name of its style."""
    styles = data.partition(b"\\stylesheet")[2][:200_000]
    levels = {match[1]: int(match[2]) - 1 for match in _HEADING_STYLE.finditer(styles)}

    def mark(style: re.Match[bytes]) -> bytes:
        return style[0] + b"\\outlinelevel%d" % levels[style[1]] if style[1] in levels else style[0]

    return _STYLE.sub(mark, data) if levels else data


def _info(markup: str, name: str) -> str:
    if not (field := re.search(rf"\{{\\{name}\b ?([^{{}}]{{0,5000}})\}}", markup)):
        return ""
    code_page = _CODE_PAGE.search(markup, 0, 200)
    return plain_text(f"{{\\rtf1{code_page[0] if code_page else ''} {field[1]}}}").strip()
