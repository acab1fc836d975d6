"""reStructuredText. docutils parses it; no directive reads a file, fetches a URL or runs code."""

import re
from collections.abc import Iterator

from docutils import nodes
from lxml import etree

from passagework.parsing.fidelity import measure
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.markup import doctrees, trees
from passagework.parsing.markup.flow import lay_out
from passagework.parsing.markup.trees import storable
from passagework.parsing.records import Record

_TAGS = {
    "paragraph": "p", "bullet_list": "ul", "enumerated_list": "ol", "list_item": "li",
    "literal_block": "pre", "doctest_block": "pre", "math_block": "pre", "table": "table",
    "thead": "thead", "tbody": "tbody", "row": "tr", "entry": "td", "superscript": "sup",
    "line": "div", "term": "dt", "tgroup": "span",
}  # fmt: skip
_STYLES = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_AROUND = {
    "footnote_reference": ("[", "]"), "citation_reference": ("[", "]"), "label": ("[", "] "),
    "field_name": ("", ": "), "classifier": (" : ", ""),
}  # fmt: skip
_SUBSTITUTED_LENGTH = 1_000
_NOT_WORDS = re.compile(
    r"""(?mx) ^([ \t]*)\.\.(?:[ \t]+(?!\[|[\w.:+-]+\ ?::).*|[ \t]+(?:SILENT)::.*|[ \t]*$)
        (?:\n(?:[ \t]*+\n)*+\1[ \t]+\S.*)*
    | ^[ \t]*\.\.[ \t]+(?:(?:code|code-block|sourcecode)::.*|[\w.:+-]+\ ?::)
        (?:.*(?:\n[ \t]+:[\w-]+:.*)+)?
    | ^[ \t]*(?:__\ .*|\d+[.)]\ ) | :[\w.:+-]{1,50}:(?=`) | <[^<>`]{1,2000}>`
    | (?<=`)~[\w.]{1,200}\. | \|[\w -]{1,50}\|""".replace("SILENT", "|".join(doctrees.SILENT))
)


def read(item: Item) -> Iterator[Record]:
    text = re.sub(r"\r\n?", "\n", item.text())
    document = doctrees.parse(text)
    page = etree.Element("div")
    _Converter(document).add(document, page, 0)
    removed = trees.tidy(page)
    links = trees.links(page)
    layout = Layout()
    lay_out(page, layout)
    yield item.document(
        layout,
        title=layout.first_heading,
        links=links,
        fidelity=measure(_NOT_WORDS.sub(" ", text), layout.text, removed),
    )


class _Converter:
    def __init__(self, document: nodes.document) -> None:
        self._substitutions = document.substitution_defs

    def add(self, node: nodes.Node, parent: trees.Element, level: int) -> None:
        kind = node.tagname
        if not isinstance(node, nodes.Element):
            etree.SubElement(parent, "span").text = storable(node.astext())
        elif kind == "system_message":
            self._add_unparsed(node, parent)
        elif kind == "raw":
            parent.append(trees.parse(node.astext()))
        elif kind == "substitution_reference":
            etree.SubElement(parent, "span").text = storable(self._substitute(node))
        elif kind not in ("comment", "substitution_definition"):
            element = _element(node, parent, level)
            before, after = _AROUND.get(kind, ("", ""))
            if kind in ("footnote", "footnote_reference") and node.get("auto"):
                # docutils numbers these later, so they go by their names.
                name = storable(node.get("refname") or "".join(node["names"]) or "*")
                before += name if before else f"[{name}] "
            element.text, element.tail = before, after
            for child in node.children:
                self.add(child, element, level + (kind == "section"))

    def _add_unparsed(self, message: nodes.Element, parent: trees.Element) -> None:
        """docutils moves what it cannot parse, such as a crooked table, into its complaint."""
        if message["level"] > 2:
            for source in message.findall(nodes.literal_block):
                line = {trees.LINE: str(message.get("line") or 1)}
                etree.SubElement(parent, "pre", line).text = storable(source.astext())

    def _substitute(self, reference: nodes.Element) -> str:
        definition = self._substitutions.get(reference["refname"])
        text = definition.astext() if definition else reference.astext()
        return text if len(text) <= _SUBSTITUTED_LENGTH else reference.astext()


def _element(node: nodes.Element, parent: trees.Element, level: int) -> trees.Element:
    kind, above = node.tagname, node.parent
    is_inline = isinstance(node, nodes.Inline) or kind in _AROUND or kind.startswith("option_g")
    # A field's name and a note's label stay on the line that they introduce.
    is_led = kind == "field_body" or (
        kind == "paragraph"
        and above.tagname in ("field_body", "footnote", "citation")
        and node is next(c for c in above.children if not isinstance(c, nodes.label))
    )
    is_inline = is_inline or kind in ("option", "option_string", "option_argument")
    tag = "span" if is_led else _TAGS.get(kind, "span" if is_inline else "div")
    if kind == "title" and above.tagname == "section":
        tag = f"h{min(level, 6)}"
    attributes = {}
    if node.line and not is_inline:
        # A title is given the line of its underline.
        attributes[trees.LINE] = str(node.line - (tag in trees.HEADINGS))
    if node["ids"]:
        attributes["id"] = node["ids"][0]
    if "refuri" in node:
        tag, attributes["href"] = "a", storable(node["refuri"])
    if kind == "entry":
        attributes["colspan"] = str(node.get("morecols", 0) + 1)
        attributes["rowspan"] = str(node.get("morerows", 0) + 1)
    elif kind == "enumerated_list":
        attributes |= {"type": _STYLES.get(node["enumtype"], "1"), "start": str(node.get("start"))}
    if kind == "option_argument" or (kind == "option" and len(parent)):
        etree.SubElement(parent, "span").text = node.get("delimiter", ", ")
    return etree.SubElement(parent, tag, attributes)
