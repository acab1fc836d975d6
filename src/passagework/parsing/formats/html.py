"""Web pages: the main text with its tables, without the navigation around it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

import lxml.html
from lxml import etree
from w3lib import encoding as charsets

from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.markup import lay_out
from passagework.parsing.records import Record

_UNSEEN = "//head | //script | //style | //template | //svg | //select | //button"
_NAVIGATION = """//nav | //footer[not(ancestor::article or ancestor::blockquote)]
    | //*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"""
_FURNITURE = re.compile(r"(?i)nav|menu|sidebar|breadcrumb|header|footer|cookie")
_MARGIN = re.compile(
    r"(?i)(^| )((site|page)[-_]?)?(footer|cookie[-_]?(banner|consent|notice))( |$)"
)
_BOXES = ("div", "ul", "ol", "aside", "header", "table", "td")
_SHORT_PAGE = 2_000
_DATE = """//meta[@property='article:published_time' or @itemprop='datePublished'
    or @name='date' or @name='dc.date' or @name='DC.date']/@content"""
_URL = "//link[@rel='canonical']/@href | //meta[@property='og:url']/@content"


def read(item: Item) -> Iterator[Record]:
    page = parse(_decode(item))
    title = _first(page, "//title[not(ancestor::svg)]/text()")
    url = item.origin.url or _first(page, _URL)
    base = _first(page, "//base/@href")
    date = _first(page, _DATE)
    _drop(page, _UNSEEN)
    _drop(page, _NAVIGATION)
    links = _links(page, url, base)
    title = title or " ".join(page.xpath("string(//h1)").split())
    layout = _main_text(page)
    yield item.document(layout, title=title, url=url, date=date, links=links)


def whole_text(markup: str) -> str:
    """All that a reader would see, for HTML that has no navigation, such as an email's."""
    page = parse(markup)
    _drop(page, _UNSEEN)
    return lay_out(page).text


def parse(markup: str) -> lxml.html.HtmlElement:
    parser = lxml.html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # libxml2 drops whatever follows these end tags, which browsers show.
    markup = re.sub(r"(?i)</(body|html)\s*>", "", markup.replace("\0", " "))
    page = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    return lxml.html.Element("html") if page is None else page


def _decode(item: Item) -> str:
    data, header = item.content(), item.origin.content_type
    declared = charsets.read_bom(data)[0] or charsets.html_body_declared_encoding(data)
    if declared or charsets.http_content_type_encoding(header):
        return charsets.html_to_unicode(header, data)[1]
    return data.decode(item.options.encoding)


def _main_text(page: lxml.html.HtmlElement) -> Layout:
    """Extraction needs an article to find: on a short page, or one with no links, it only loses."""
    total = _letters(page)
    for element in page.xpath("//body//*[@class or @id]"):
        names = f"{element.get('class', '')} {element.get('id', '')}"
        if not _FURNITURE.search(names) or element.tag not in _BOXES:
            continue
        # A wrapper named `has-sidebar`, or a restaurant's `menu`, is the page's own text.
        size = _letters(element)
        if size < 2 * _linked(element) or (size * 2 < total and _MARGIN.search(names)):
            element.drop_tree()
    whole = lay_out(page)
    if len(whole.text) < _SHORT_PAGE or not page.xpath("//a[@href]"):
        return whole
    import trafilatura

    prose = _letters(page) - _linked(page)
    heading = " ".join(page.xpath("string(//h1)").split())
    found = trafilatura.bare_extraction(page, fast=True, favor_recall=True, include_comments=False)
    if not isinstance(found, trafilatura.settings.Document) or _letters(found.body) * 2 < prose:
        return whole
    is_kept = "".join(heading.split()) in "".join(found.body.xpath("string()").split())
    return lay_out(found.body, "" if is_kept else heading)


def _letters(element: etree._Element) -> int:
    return len("".join(element.xpath("string()").split()))


def _linked(element: etree._Element) -> int:
    return sum(map(_letters, element.xpath(".//a[@href]")))


def _links(page: lxml.html.HtmlElement, url: str, base: str) -> tuple[str, ...]:
    links = []
    for target in map(str.strip, page.xpath("//a/@href")):
        if not target.lower().startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                target = urljoin(urljoin(url, base), target)
            links.append(target)
    return tuple(links)


def _first(page: lxml.html.HtmlElement, path: str) -> str:
    return " ".join(next(iter(page.xpath(path)), "").split())


def _drop(page: lxml.html.HtmlElement, path: str) -> None:
    for element in page.xpath(path):
        if element.getparent() is not None:
            element.drop_tree()
