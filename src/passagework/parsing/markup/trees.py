"""From HTML to a tree that holds what a reader of the page sees."""

import html
import re
from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree

from passagework.parsing.failures import FileError

type Element = etree._Element

# Set by the formats that become HTML, on the elements that start a block.
LINE = "data-source-line"
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
DEPTH = 2_048

_UNSEEN = ("title", "script", "style", "template", "select", "datalist", "iframe", "noembed")
_ANNOTATIONS = ("desc", "metadata", "annotation", "annotation-xml", "rt", "rp")
_NUMBERING = re.compile(r"(?i).{0,20}line-?no(?:s|div)?|lnt|(?:\w+-)?gutter")
# MediaWiki's edit links, KaTeX's second copy of a formula, and Doxygen's tooltips.
_EXTRAS = {"mw-editsection", "katex-html", "ttc"}
_ROLES = {"table": "table", "row": "tr", "cell": "td", "columnheader": "th", "rowheader": "th"}
_PERMALINK = re.compile(r"\s*[¶#§🔗⚓\ue000-\uf8ff]\ufe0f?\s*")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CLASSES = etree.XPath(".//@class", smart_strings=False)
_STYLING = re.compile(r"(?i)</?(?:font|span|b|i|u|em|strong|small|big|nobr|wbr|center)\b[^<>]*>")


def parse(markup: str) -> Element:
    # libxml2 drops whatever follows these end tags, which browsers show.
    markup = re.sub(r"(?i)</(body|html)\s*>", "", markup.replace("\0", " ").replace("\f", " "))
    # Old pages leave thousands of styling tags open, and libxml2 stops reading at its limit.
    if (page := _parsed(markup)) is None and (page := _parsed(_STYLING.sub("", markup))) is None:
        raise FileError(f"nested too deeply: its tags go over {DEPTH:,} levels")
    return page


def storable(text: str) -> str:
    """lxml parses control characters, but refuses to be given them."""
    return _CONTROL.sub(" ", text)


def _parsed(markup: str) -> Element | None:
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    page = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        return None
    return etree.Element("html") if page is None else page


def tidy(page: Element) -> str:
    """Empties what is not the page's text. Returns the words among that which a browser shows."""
    for formula in list(page.iter("math")):
        source = formula.get("alttext") or formula.findtext(".//annotation")
        if source:
            empty(formula)
            formula.text = storable(source)
    for element in list(page.iter(*_UNSEEN, *_ANNOTATIONS)):
        empty(element)
    names = set(" ".join(set(_CLASSES(page))).split())
    controls = []
    if marks := {name for name in names if name in _EXTRAS or _NUMBERING.fullmatch(name)}:
        controls = [one for one in page.iterfind(".//*[@class]") if _is_decoration(one, marks)]
    for box in list(page.iter("div")):
        # Doxygen's code and ARIA's tables are made of plain boxes.
        if box.get("class") == "fragment" and len(box) and box[0].get("class") == "line":
            box.tag = "pre"
        elif role := _ROLES.get(box.get("role")):
            box.tag = role
    controls += [button for button in page.iter("button") if _is_control(button)]
    removed = " ".join(map(remove, controls))
    for link in page.iter("a"):
        if _PERMALINK.fullmatch(link.text or "") and "#" in link.get("href", "") and not len(link):
            link.text = None
    for power in page.iter("sup"):
        _mark_power(power)
    return removed


def _is_decoration(element: Element, marks: set[str]) -> bool:
    """Some highlighters put the class that asks for line numbers on the code itself."""
    own = marks.intersection(element.get("class").split())
    return bool(own) and bool(own & _EXTRAS or re.fullmatch(r"[\d\s.:]*", text_of(element)))


def _is_control(button: Element) -> bool:
    """A button may also be the question of a folded answer, or a word in a sentence."""
    is_in_text = next(button.iterancestors("p", "dt", "th", "summary", *HEADINGS), None) is not None
    is_in_sentence = bool((button.tail or "").strip())
    return not (is_in_text or is_in_sentence) and len(text_of(button)) < 20


def _mark_power(power: Element) -> None:
    """Without a mark, 2<sup>31</sup> would read as 231."""
    previous = power.getprevious()
    before = power.getparent().text if previous is None else previous.tail or text_of(previous)
    if before and before[-1].isdigit() and re.match(r"[-−+]?\d", text_of(power)):
        power.text = "^" + storable(power.text or "")


def empty(element: Element) -> None:
    """The element stays, so that a cell keeps its column and a block its boundary."""
    element.clear(keep_tail=True)


def remove(element: Element) -> str:
    """Empties an element, and returns its plain extraction."""
    words = plain(etree.tostring(element, encoding="unicode", method="html", with_tail=False))
    empty(element)
    return words


def text_of(element: Element) -> str:
    if not len(element):
        return element.text or ""
    return etree.tostring(element, encoding="unicode", method="text", with_tail=False)


def links(page: Element, url: str = "", base: str = "") -> tuple[str, ...]:
    found = []
    for target in dict.fromkeys(map(str.strip, page.xpath(".//a/@href"))):
        if not target.lower().startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                target = urljoin(urljoin(url, base), target)
            found.append(target)
    return tuple(found)


def number(value: str | None, default: int) -> int:
    match = re.match(r"\s*(-?\d{1,9})", value) if value else None
    return int(match[1]) if match else default


_NO_TEXT = re.compile(
    r"(?is)<!--.*?(?:-->|\Z)"
    r"|<(title|script|style|template|select|datalist|iframe|noembed|math|desc|metadata|rt|rp)"
    r"(?:\s[^<>]*)?(?<!/)>.*?(?:</\1\s*>|\Z)"
)
_INSIDE = r"""(?:=\s*+"[^"]{0,100000}+"|=\s*+'[^']{0,100000}+'|[^<>=]++|=)*+>"""
_INLINE_TAG = re.compile(rf"(?i)</?(?:a|b|i|u|em|strong|span|code|tt|var|su[bp]|wbr)\b{_INSIDE}")
_TAG = re.compile(rf"<[a-zA-Z/!?]{_INSIDE}")


def plain(markup: str) -> str:
    """The words between the tags, found without a parser so that its faults show."""
    return html.unescape(_TAG.sub(" ", _INLINE_TAG.sub("", _NO_TEXT.sub(" ", markup))))
