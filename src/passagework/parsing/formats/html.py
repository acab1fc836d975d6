"""Web pages: the author's text with its structure, without the navigation around it."""

from collections.abc import Iterator
from functools import cache

from lxml import etree
from w3lib import encoding as charsets

from passagework.parsing.fidelity import measure
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout, visible
from passagework.parsing.markup import navigation, trees
from passagework.parsing.markup.flow import lay_out
from passagework.parsing.markup.trees import Element
from passagework.parsing.records import Record
from passagework.recipe import Ingest

_DATE = """//meta[@property='article:published_time' or @itemprop='datePublished'
    or @name='date' or @name='dc.date' or @name='DC.date']/@content"""
_URL = "//link[@rel='canonical']/@href | //meta[@property='og:url']/@content"


def read(item: Item) -> Iterator[Record]:
    markup = decode(item, item.content(), item.origin.content_type)
    page = trees.parse(markup)
    title = _first(page, "//title[not(ancestor::svg)]/text()")
    url = item.origin.url or _first(page, _URL)
    base = _first(page, "//base/@href")
    date = _first(page, _DATE)
    kept, plain, removed = _select(page, markup, item.options)
    if kept is None:
        removed += " " + navigation.remove_declared(page)
    links = trees.links(page if kept is None else kept, url, base)
    if kept is None:
        removed += " " + navigation.remove_likely(page)
    layout = Layout()
    lay_out(page if kept is None else kept, layout)
    yield item.document(
        layout,
        title=title or layout.first_heading,
        url=url,
        date=date,
        links=links,
        fidelity=measure(plain, layout.text, removed),
    )


def add_html(layout: Layout, markup: str, options: Ingest) -> tuple[str, str]:
    """For HTML that has no navigation, such as an email's or a book's.

    Returns its plain extraction, and the part of that which was removed on purpose.
    """
    page = trees.parse(markup)
    kept, plain, removed = _select(page, markup, options)
    lay_out(page if kept is None else kept, layout)
    return plain, removed


def decode(item: Item, data: bytes, header: str | None = None) -> str:
    declared = charsets.read_bom(data)[0] or charsets.html_body_declared_encoding(data)
    if declared or charsets.http_content_type_encoding(header):
        return charsets.html_to_unicode(header, data)[1]
    return item.decode(data)


def _select(page: Element, markup: str, options: Ingest) -> tuple[Element | None, str, str]:
    """What `keep` matches, if anything; the plain extraction; and the words removed from that."""
    # Selectors may depend on an element's neighbours, so all are matched before any change.
    wanted, unwanted = _matches(page, options.keep), _matches(page, options.drop)
    kept = None
    if wanted:
        kept = etree.Element("div")
        for element in _outermost(page, wanted):
            element.tail = None
            etree.SubElement(kept, "div").append(element)
        markup = etree.tostring(kept, encoding="unicode", method="html")
    root = page if kept is None else kept
    removed = [trees.remove(element) for element in _outermost(root, unwanted)]
    return kept, trees.plain(markup), " ".join([*removed, trees.tidy(root)])


def _matches(page: Element, selectors: tuple[str, ...]) -> set[Element]:
    return {element for selector in selectors for element in _compiled(selector)(page)}


@cache
def _compiled(selector: str) -> etree.XPath:
    import cssselect

    return etree.XPath(cssselect.HTMLTranslator().css_to_xpath(selector))


def _outermost(root: Element, elements: set[Element]) -> list[Element]:
    found = []
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk if elements else ():
        if element in elements:
            found.append(element)
            walk.skip_subtree()
    return found


def _first(page: Element, path: str) -> str:
    return " ".join(visible(next(iter(page.xpath(path)), "")).split())
