"""Markdown as HTML, with the line on which each block starts."""

import re
from collections import Counter
from collections.abc import Sequence
from html import escape, unescape
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from passagework.parsing.failures import FileError
from passagework.parsing.markup import trees
from passagework.parsing.markup.trees import LINE

_DEPTH = 100
_TAG = re.compile(r"<(/?)([A-Za-z][\w.:-]*)(\s[^<>]*?)?(/?)>")
_END_TAG = re.compile(r"</([A-Za-z][\w.:-]*)\s*>")
_LEFT_OPEN = {"br", "hr", "wbr", "img", "p", "li", "ul", "ol", "tr", "td", "th", "dt", "dd"}
_ID = re.compile(r"\{:? ?#([^\s{}]+) ?\}$")


def to_html(text: str, first_line: int = 1) -> str:
    env: dict[str, Any] = {"lines": re.split(r"\r\n?|\n", text)}
    tokens = _PARSER.parse(text.replace("\0", " "), env)
    spans = (span for token in tokens for span in token.children or [token])
    raw = "".join(span.content for span in spans if span.type.startswith("html_"))
    env["closed"] = {name.lower() for name in _END_TAG.findall(raw)}
    for token in tokens:
        # At its limit, the parser skips the rest of the file.
        if token.level >= _DEPTH - 1:
            raise FileError(f"nested too deeply: its lists and quotes reach {_DEPTH} levels")
        if token.map and token.nesting >= 0:
            token.attrs[LINE] = token.map[0] + first_line
    for token, inline in pairwise(tokens):
        if token.type == "paragraph_open":
            token.hidden = False
        elif token.type == "heading_open":
            _take_id(token, inline)
    return _PARSER.renderer.render(tokens, _PARSER.options, env)


def _take_id(heading: Token, inline: Token) -> None:
    last = inline.children[-1] if inline.children else inline
    if last.type == "text" and (match := _ID.search(last.content)):
        heading.attrs["id"], last.content = match[1], last.content[: match.start()]


def name_headings(page: trees.Element) -> None:
    """A heading with no anchor of its own gets the one that GitHub gives it."""
    seen: Counter[str] = Counter()
    for heading in page.iter(*trees.HEADINGS):
        slug = re.sub(r"[^\w\- ]", "", trees.text_of(heading).strip().lower()).replace(" ", "-")
        if slug and not heading.xpath(".//@id | .//a/@name"):
            heading.set("id", f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1


def _raw(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    """A tag that nothing closes, such as `<region>`, is the author's placeholder and so is text."""

    def shown(tag: re.Match[str]) -> str:
        name, has_attributes = tag[2].lower(), "=" in (tag[3] or "")
        is_markup = tag[1] or tag[4] or name in env["closed"] or name in _LEFT_OPEN
        is_void = has_attributes and name in ("a", "input", "source", "col", "link", "meta")
        return tag[0] if is_markup or is_void else escape(tag[0])

    token = tokens[at]
    mark = f'<p {LINE}="{token.attrs[LINE]}"></p>' if token.type == "html_block" else ""
    return mark + _TAG.sub(shown, token.content)


def _code(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    token = tokens[at]
    # The text of a fenced block starts under its fence.
    line = int(token.attrs[LINE]) + (token.type == "fence")
    return f'<pre {LINE}="{line}">{escape(token.content)}</pre>'


def _picture(renderer: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """The author typed its description in the text, so it stays there."""
    return f" {renderer.renderInline(tokens[at].children or [], *rest)} "


def _formula(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return escape(f"{tokens[at].markup}{tokens[at].content}{tokens[at].markup}")


def _footnote(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    token = tokens[at]
    if token.nesting < 0:
        return ""
    label = f"[{token.meta['label']}]"
    if token.nesting and at + 2 < len(tokens) and (note := tokens[at + 2].children):
        note.insert(0, Token("text", "", 0, content=f"{label} "))
        return ""
    return escape(label)


def _keep_extra_cells(state: Any) -> None:
    """The parser drops a row's cells past the header's last. An unescaped bar makes such cells."""
    for_row: list[str] = []
    width = 0
    for before, token in pairwise(state.tokens):
        if token.type == "tr_open":
            row = state.env["lines"][token.map[0]].lstrip("> \t").rstrip()
            for_row, width = escapedSplit(row.removeprefix("|")), 0
        elif before.type == "td_open":
            last, width = token, width + 1
        elif token.type == "tr_close" and width and "".join(for_row[width:]).strip():
            last.content = "|".join(for_row[width - 1 :]).removesuffix("|").strip()


_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEPTH}).enable("table")
_PARSER.use(admon_plugin).use(footnote_plugin, inline=False, move_to_end=False)
_PARSER.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
_PARSER.disable("math_block")
_PARSER.core.ruler.after("block", "extra_cells", _keep_extra_cells)
for _names, _rule in (
    ("html_inline html_block", _raw),
    ("image", _picture),
    ("fence code_block", _code),
    ("math_inline math_inline_double", _formula),
    ("footnote_ref footnote_reference_open footnote_reference_close", _footnote),
):
    for _name in _names.split():
        _PARSER.add_render_rule(_name, _rule)


_NOT_WORDS = re.compile(
    r"""(?mx) <!--(?s:.*?)(?:-->|\Z)
    | <(script|style)\b[^<>]*>(?s:.*?)(?:</\1>|\Z)
    | </?[A-Za-z][^<>]{0,2000}>
    | \]\((?:[^()\n]|\([^()\n]{0,2000}\)){0,10000}+\)?
    | \]\[[^\[\]\n]{0,200}\]
    | \{:?\ ?\#[^{}\s]{1,200}\ ?\}
    | ^[ \t>]*+(?: \[(?!\^)[^\[\]\n]+\]:.* | (?:[-+*]\ +|\d+\.\ +)?(?:```|~~~).*
        | \d+[.)]\s | (?:!!!|\?\?\?\+?)\ +\w+ )"""
)


def plain(text: str) -> str:
    """The source less its link targets, tags and item numbers, found without the parser."""
    return unescape(_NOT_WORDS.sub(" ", text))
