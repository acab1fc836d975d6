"""TREC SGML: `<DOC>` records in any letter case. It is rarely well-formed XML."""

import html
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from passagework.parsing import limits
from passagework.parsing.decoding import AUTO, has_bad_bytes, open_text, raw
from passagework.parsing.failures import FileError, too_large, undecodable
from passagework.parsing.fields import describe
from passagework.parsing.items import Item, Member, Origin
from passagework.parsing.records import Record

_BOUNDARY = re.compile(r"(</?doc(?:\s[^<>]*)?>)", re.I)
_TAG = re.compile(r"<!--[^<]*?-->|<[?!][^<>]*>|</?[a-zA-Z][\w:.-]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>")
_OPENING = re.compile(r"<([a-zA-Z][\w.-]*)(?:\s[^<>]*)?>")
_WEB = re.compile(r"<dochdr>\s*(\S*)(.*?)</dochdr>", re.I | re.S)
_TITLES = ("title", "headline", "hl", "head", "ti")
_TEXTS = ("text", "body", "lp", "leadpara", "summary", "abstract", "graphic")


def read(item: Item) -> Iterator[Record | Member]:
    parts: list[str] | None = None
    start = size = 0
    stray = False
    for number, line in _lines(item):
        for index, piece in enumerate(_BOUNDARY.split(line)):
            if index % 2:
                if size > limits.RECORD_SIZE:
                    yield item.reject(too_large("the record", limits.RECORD_SIZE), start)
                elif parts is not None:
                    yield _record(item, "".join(parts), start)
                parts = None if piece.startswith("</") else []
                start, size, stray = number, 0, False
            elif parts is not None:
                if (size := size + len(piece)) <= limits.RECORD_SIZE:
                    parts.append(piece)
            elif not stray and _words(piece):
                stray = True
                yield item.reject("bad record: text outside <DOC> and </DOC>", number)
    if parts is not None:
        raise FileError(f"truncated: the <DOC> at line {start} has no end", unreadable=True)


def _lines(item: Item) -> Iterator[tuple[int, str]]:
    """Not `item.lines()`: each web page has its own charset, and one line may hold every record."""
    text = open_text(item.stream, item.options.encoding)
    number = 1
    while line := text.readline(limits.RECORD_SIZE):
        yield number, line
        number += line.endswith(("\n", "\r"))


def _record(item: Item, content: str, line: int) -> Record | Member:
    encoding = item.options.encoding
    web = _WEB.search(content)
    if not web and encoding == AUTO and has_bad_bytes(content):
        with suppress(UnicodeError):
            content = item.decode(raw(content))
    number = re.search(r"<docno>([^<]*)", content, re.I)
    docid = (html.unescape(number[1]).strip() if number else "") or f"{item.docid}#{line}"
    if web:
        markup = content[web.end() :].lstrip()
        page = raw(markup) if encoding == AUTO else markup.encode(encoding, "surrogateescape")
        kind = re.search(r"(?im)^content-type:(.*)", web[2])
        origin = Origin(record=line, docid=docid, url=web[1], content_type=kind and kind[1])
        # Encoding again may have put a byte-order mark before the page's own bytes.
        return Member("page.html", io.BytesIO(page.removeprefix(b"\xef\xbb\xbf")), origin)
    if has_bad_bytes(content):
        return item.reject(f"bad record: {undecodable(encoding)}", line)

    elements = list(_elements(content))
    title_tags = (item.options.title_field.lower(),) if item.options.title_field else _TITLES
    text_tags = tuple(map(str.lower, item.options.text_field)) or _TEXTS
    title_tag = next((tag for tag in title_tags if tag in dict(elements)), None)
    has_text = any(tag in text_tags for tag, _ in elements)
    titles: list[str] = []
    texts: list[str] = []
    fields: dict[str, str] = {}
    for tag, value in elements:
        if tag == "docno" or not value:
            continue
        if tag == title_tag:
            titles += value.split()
        elif tag in text_tags or not tag or not has_text:
            texts.append(value)
        else:
            fields[tag] = " ".join([*fields.get(tag, "").split(), *value.split()])
    title = " ".join(titles)
    return item.document(
        "\n\n".join(texts), docid=docid, record=line, title=title, **describe(fields)
    )


def _elements(content: str) -> Iterator[tuple[str, str]]:
    """The outermost elements, as tag and text. Text between them has no tag."""
    position = 0
    unclosed = set()
    for opening in _OPENING.finditer(content):
        tag = opening[1].lower()
        if opening.start() < position or tag in unclosed:
            continue
        closing = re.compile(f"</{re.escape(tag)}>", re.I).search(content, opening.end())
        if closing is None:
            unclosed.add(tag)
            continue
        yield "", _words(content[position : opening.start()])
        yield tag, _words(content[opening.end() : closing.start()])
        position = closing.end()
    yield "", _words(content[position:])


def _words(markup: str) -> str:
    pieces = re.split(r"(?s)<!\[CDATA\[(.*?)\]\]>", markup)
    pieces[::2] = (html.unescape(_TAG.sub(" ", piece)) for piece in pieces[::2])
    return "".join(pieces).strip()
