"""What a site puts around each page's own text. Whatever is in doubt stays."""

import re

from lxml import etree

from passagework.parsing.markup.trees import HEADINGS, Element, empty, remove, text_of

_DECLARED = etree.XPath(
    """//nav | //footer[not(ancestor::article or ancestor::blockquote or ancestor::figure
        or ancestor::main or ancestor::section)]
    | //@role[.='navigation' or .='banner' or .='contentinfo' or .='search' or .='doc-toc']/.."""
)
_MAIN = etree.XPath("//main | //@role[.='main']/..")
_OWN_TEXT = etree.XPath(
    """boolean(.//main | .//*[@role='main'] | .//pre | .//h1[not(ancestor::a or .//a[@href])])"""
)
_PAGER = etree.XPath("boolean(.//a[@accesskey or @rel='prev' or @rel='next'])")

_NAMES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MENU = re.compile(
    r"nav(?!y|al)\w*|\w*nav|\w*navbar|\w*navigation|\w*menu(?:bar|s)?|\w*sidebar\w*"
    r"|breadcrumbs?|toc|pagination|pager|skip(?:link)?"
)
_EDGE = re.compile(r"(?:site|page|top)?(?:header|footer)|masthead|cookies?")
_MARGIN = re.compile(
    r"(?i)(^| )((site|page)[-_]?)?(footer|cookie[-_]?(banner|consent|notice))( |$)"
)
_BOXES = ("div", "ul", "ol", "dl", "aside", "header", "table", "td")
# More unlinked text than this is no mere label or copyright line.
_LABELS = 500


def remove_declared(page: Element) -> str:
    """What the page itself calls navigation. Both functions return the words that are no loss."""
    boxes = [box for box in _DECLARED(page) if not _OWN_TEXT(box)]
    total = _sizes(page)[1] if boxes else 0
    # A tag that is left open takes the rest of the page into it.
    return " ".join(_remove(box) for box in boxes if not _is_most(box, total))


def remove_likely(page: Element) -> str:
    """Boxes that are named like navigation, or stand outside the main text, and look like it."""
    total = _letters(page)
    mains = set(_MAIN(page))
    around = {above for main in mains for above in main.iterancestors()}
    removed = []
    inside = 0
    walk = etree.iterwalk(page, events=("start", "end"))
    for event, box in walk:
        if box in mains or box.tag == "article":
            inside += 1 if event == "start" else -1
        elif event == "start" and box.tag in _BOXES and box not in around:
            is_outside = bool(mains) and not inside and box.getparent() in around
            if _is_navigation(box, is_outside, bool(inside), total) and not _OWN_TEXT(box):
                removed.append(box)
                walk.skip_subtree()
    for link in page.xpath("//a[starts-with(@href, '#') and contains(@class, 'skip')]"):
        removed.append(link)
    return " ".join(map(_remove, removed))


def _is_navigation(box: Element, is_outside: bool, is_inside: bool, total: int) -> bool:
    label = f"{box.get('class', '')} {box.get('id', '')}"
    names = [name.lower() for name in _NAMES.findall(label)]
    is_menu = any(map(_MENU.fullmatch, names))
    # A table's `header` is its first row, and an article's is its title and author.
    can_be_edge = box.tag not in ("table", "td") and not is_inside
    is_edge = can_be_edge and (box.tag == "header" or any(map(_EDGE.fullmatch, names)))
    if not (is_menu or is_edge or is_outside):
        return False
    # A wrapper named `has-sidebar`, or a restaurant's `menu`, is the page's own text.
    linked, unlinked = _sizes(box)
    if "section" in names and box.xpath("h1 | h2 | h3 | h4"):
        return False
    if not is_outside and _is_title(box, is_menu, linked):
        return False
    if linked > unlinked:
        return unlinked < _LABELS or linked > 10 * unlinked
    if unlinked < _LABELS and _is_trail(box, names):
        return True
    return not is_inside and bool(_MARGIN.search(label)) and 2 * (linked + unlinked) < total


def _is_title(box: Element, is_menu: bool, linked: int) -> bool:
    """The `header` of a post or a folded panel is a link too."""
    headings = (one for one in box.iter(*HEADINGS) if one.xpath("ancestor::a | .//a[@href]"))
    if linked and 2 * sum(map(_letters, headings)) > linked:
        return True
    is_one_link = len(box.findall(".//a[@href]")) == 1 and not _PAGER(box)
    return is_one_link and not is_menu and "header" in box.get("class", box.tag).lower()


def _is_trail(box: Element, names: list[str]) -> bool:
    """These name the neighbouring pages in plain text, and so hold few links."""
    is_named = any(name.startswith("breadcrumb") for name in names)
    return is_named or (_PAGER(box) and not box.xpath(".//h1 | .//h2 | .//h3"))


def _is_most(box: Element, total: int) -> bool:
    return _sizes(box)[1] > max(total // 2, _LABELS // 5)


def _remove(box: Element) -> str:
    """The prose in a box counts as lost, so that a wrong guess shows in the fidelity check."""
    if _sizes(box)[1] < _LABELS:
        return remove(box)
    links = " ".join(map(remove, box.xpath(".//a[@href]")))
    empty(box)
    return links


def _sizes(box: Element) -> tuple[int, int]:
    """The letters inside links, and outside them."""
    total = _letters(box)
    linked = min(sum(map(_letters, box.iterfind(".//a[@href]"))), total)
    return linked, total - linked


def _letters(element: Element) -> int:
    return len("".join(text_of(element).split()))
