"""docutils, set up to read any project's pages: Sphinx's directives and roles keep their words."""

import re
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, roles, states

from passagework.parsing import limits

# These give instructions and hold no text of the page.
SILENT = (
    "toctree", "index", "highlight", "contents", "sectnum", "meta", "role", "default-role",
    "default-domain", "currentmodule", "py:currentmodule", "tabularcolumns", "include",
    "literalinclude", "image", "target-notes", "testsetup", "testcleanup",
)  # fmt: skip
_CODE = (
    "code", "code-block", "sourcecode", "math", "doctest", "testcode", "testoutput", "ipython",
    "productionlist", "graphviz", "digraph", "mermaid", "uml", "plot", "parsed-literal",
)  # fmt: skip
# docutils' own, and none that reaches outside the text.
_STANDARD = ("table", "list-table", "csv-table", "raw", "replace", "unicode")
_UNLABELLED = ("figure", "only", "container", "rst-class", "hlist", "glossary", "tabs")
_LABELS = {
    "seealso": "See also:", "versionadded": "Added in version", "deprecated": "Deprecated since",
    "versionchanged": "Changed in version",
} | {
    name: f"{name.title()}:"
    for name in ("note", "warning", "caution", "danger", "important", "tip", "hint", "attention")
}  # fmt: skip
_PARSED_PARAGRAPH = 4_000
_OPTION = re.compile(r":([\w-]+):(?: (.*))?$")


def parse(text: str) -> nodes.document:
    for name in set(re.findall(r"(?<=\s)([\w.:+-]{1,100}) ?::(?:\s|$)", text.lower())):
        if name not in _STANDARD:
            directives.register_directive(name, _Directive)
    for name in set(re.findall(r":([\w.:+-]{1,100}):`", text.lower())):
        if name not in ("sup", "superscript"):
            roles.register_local_role(name, _role)
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.line_length_limit = limits.RECORD_SIZE
    document = utils.new_document("", settings)
    Parser(inliner=_inliner()).parse(text, document)
    return document


def _inliner() -> Any:
    """docutils takes quadratic time within a paragraph, so a very long one is kept as written."""
    inliner: Any = states.Inliner()
    parse_inline = inliner.parse

    def bounded(text: str, *context: Any) -> Any:
        is_short = len(text) <= _PARSED_PARAGRAPH
        return parse_inline(text, *context) if is_short else ([nodes.Text(text)], [])

    inliner.parse = bounded
    return inliner


class _Directive(Directive):
    """Takes no options or arguments, so docutils hands it all that follows its name."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name, lines = self.name.lower(), self.content
        if name in SILENT:
            return []
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        start = int(has_argument)
        box = nodes.container()
        box.line = self.lineno
        while start < len(lines) and (option := _OPTION.match(lines[start])):
            if lines.offset(start) != self.lineno - 1 + start + (not has_argument):
                break
            if option[1] in ("caption", "synopsis") and option[2]:
                box += self._paragraph(option[2])
            start += 1
        if name in _CODE:
            start = 0 if name == "math" and has_argument else start
            code = nodes.literal_block("", "\n".join(lines[start:]))
            code.line = self.content_offset + start + 1 + (not "".join(lines[start : start + 1]))
            return [box, code]
        label = _LABELS.get(name, "")
        if has_argument and name not in _UNLABELLED:
            # A signature's stars are no emphasis, and a note's first line may end mid-sentence.
            if label.endswith(":"):
                start = 0
            else:
                box.insert(0, nodes.paragraph("", f"{label} {utils.unescape(lines[0])}".strip()))
                label = ""
        body = nodes.container()
        self.state.nested_parse(lines[start:], self.content_offset + start, body)
        if label and len(body) and isinstance(body[0], nodes.paragraph):
            body[0].insert(0, nodes.Text(f"{label} "))
        elif label:
            box += nodes.paragraph("", label)
        return [box, body]

    def _paragraph(self, text: str) -> nodes.paragraph:
        return nodes.paragraph("", "", *self.state.inline_text(text, self.lineno)[0])


def _role(name: str, _: str, text: str, *__: Any, **___: Any) -> tuple[list[nodes.Node], list[Any]]:
    """`title <target>` shows its title, and `~a.b` shows `b`."""
    if name.endswith(("math", "code")):
        return [nodes.Text(utils.unescape(text, restore_backslashes=True))], []
    title, _, target = text.rpartition("<")
    if title[-1:].isspace() and target.endswith(">"):
        text = title.rstrip()
    elif text.startswith("~") and name != "file":
        text = text[1:].rpartition(".")[2]
    prefix = f"{name.upper()} " if name in ("pep", "rfc") and text[:1].isdigit() else ""
    return [nodes.Text(prefix + text.removeprefix("!"))], []
