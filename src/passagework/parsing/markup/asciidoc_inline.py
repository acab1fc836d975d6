"""The words of an AsciiDoc paragraph, without its inline markup."""

import re
from html import unescape

_ATTRIBUTES = {
    "nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "plus": "+", "asterisk": "*", "tilde": "~",
    "caret": "^", "startsb": "[", "endsb": "]", "vbar": "|", "backslash": "\\", "backtick": "`",
    "lt": "<", "gt": ">", "amp": "&", "apos": "'", "quot": '"', "cpp": "C++",
}  # fmt: skip
_REFERENCE = re.compile(r"(\\?)\{([\w-]{1,100})\}")
_VALUE_LENGTH = 1_000
_SPAN = re.compile(
    r"""(?sx) \\(?P<escaped>[*_`+\#<\[])
    | \[\[\[?[\w:.-]{1,200}(?:,[^\[\]]{0,200})?\]\]\]?
    | <<(?P<reference>[\w\#/.:][^<>,]{0,200})(?:,\s*(?P<title>[^<>]{1,500}))?>>
    | \b(?P<macro>link:|xref:|mailto:|image:|footnote:|kbd:|btn:|menu:|pass:|stem:|latexmath:
        |anchor:|indexterm:|https?://|ftp://)(?P<target>[^\s\[\]]{0,2000}+)
        (?:\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,2000}+)\])?
    | \(\(\([^()]{1,200}\)\)\)
    | (?<![\w`])`\+?(?P<code>[^`\s][^`]{0,2000}?)(?:(?<=[^\s+])\+)?`(?![\w`])
    | (?<!\+)(?P<pass>\+\+\+?)(?P<passed>[^\s+][^+]{0,2000}(?<!\s))(?P=pass)(?!\w)
    | (?:\[[.\#\w -]{1,50}\])?(?P<twice>\*\*|__|\#\#|``)(?P<inside>[^\s*_\#`].{0,500}?)(?P=twice)
    | (?:\[[.\#\w -]{1,50}\])?(?<![\w;:}*+\#])(?P<once>[*_\#+])(?![\s*+\#])
        (?P<within>.{1,500}?)(?<!\s)(?P=once)(?!\w)"""
)
_DEPTH = 4


class Inline:
    """Knows the attributes that the file has set so far, and collects its links."""

    def __init__(self) -> None:
        self.attributes = dict(_ATTRIBUTES)
        self.links: list[str] = []

    def define(self, name: str, value: str) -> None:
        # Attributes that are made of each other can double at each step.
        if len(value := self._filled(value)) <= _VALUE_LENGTH:
            self.attributes[name.lower()] = value

    def words(self, text: str) -> str:
        text = re.sub(r"&#?\w{1,10};", lambda m: unescape(m[0]), self._bare(self._filled(text), 0))
        return "\n".join(" ".join(line.split()) for line in text.split(" +\n"))

    def _filled(self, text: str) -> str:
        return _REFERENCE.sub(
            lambda m: m[0][1:] if m[1] else self.attributes.get(m[2].lower(), m[0]), text
        )

    def _bare(self, text: str, depth: int) -> str:
        return _SPAN.sub(lambda m: self._shown(m, depth + 1), text) if depth < _DEPTH else text

    def _shown(self, span: re.Match[str], depth: int) -> str:
        if span["macro"]:
            return self._macro(span, depth)
        if span["once"] == "+":
            return span["within"]
        literal = span["escaped"] or span["code"] or span["passed"]
        inner = span["title"] or span["reference"] or span["inside"] or span["within"]
        return literal or self._bare(inner or "", depth)

    def _macro(self, span: re.Match[str], depth: int) -> str:
        name, target, label = span["macro"], span["target"], span["label"]
        if name.endswith("//") or name == "mailto:":
            target = name + target
            self.links.append(target if label is not None else target.rstrip(".,;:)>"))
        elif name in ("link:", "xref:") and label is not None:
            self.links.append(target)
        if label is None:
            return span[0]
        match name:
            case "pass:" | "stem:" | "latexmath:" | "kbd:":
                return label
            case "anchor:" | "indexterm:":
                return ""
            case "footnote:":
                return f" [{self._bare(label, depth)}]" if label else ""
            case "menu:":
                return f"{target} > {label}" if label else target
        label = re.sub(r"(?s)(?:^|,\s*)[\w-]+=.*|\^$", "", label).strip('"')
        return self._bare(label, depth) or ("" if name == "image:" else target)
