"""The lines at which a file of code is cut, and the definition that each part belongs to."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from passagework.parsing.languages import Language

# Node types, over all of the grammars. What is defined inside a function stays part of it.
_WHOLE = {
    "function_definition", "function_declaration", "generator_function_declaration",
    "function_item", "method", "singleton_method", "method_definition", "method_declaration",
    "constructor_declaration", "destructor_declaration", "init_declaration", "macro_definition",
    "struct_item", "enum_item", "union_item", "enum_specifier", "union_specifier", "type_spec",
    "type_definition", "type_alias_declaration",
}  # fmt: skip
_NESTING = {
    "class", "module", "class_definition", "class_declaration", "abstract_class_declaration",
    "class_specifier", "struct_specifier", "struct_declaration", "interface_declaration",
    "enum_declaration", "record_declaration", "protocol_declaration", "object_declaration",
    "object_definition", "trait_definition", "trait_declaration", "trait_item", "impl_item",
    "mod_item", "internal_module",
}  # fmt: skip
# These define something only if they have a body.
_ALSO_MENTIONS = {"class_specifier", "struct_specifier", "enum_specifier", "union_specifier"}
_WRAPPERS = {"decorated_definition", "template_declaration"}
_STATEMENTS = {"export_statement", "lexical_declaration", "type_declaration"}
# JavaScript names many functions by assigning them: the fields of the name and of the value.
_ASSIGNMENTS = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "public_field_definition": ("name", "value"),
    "field_definition": ("property", "value"),
    "pair": ("key", "value"),
}
_FUNCTIONS = {"arrow_function", "function_expression"}
_DEPTH = 30
_LEADING = re.compile(r"\s*(?:#(?![a-z!])|//|/\*|\*(?:\s|/|$)|--(?!-)|;|@|<!--)")
# A longer line starts no definition, and would make the patterns slow.
_LINE_LENGTH = 200


class _Definition(NamedTuple):
    name: str | None
    first: int
    last: int
    outer: str | None


def cuts(lines: list[str], language: Language) -> dict[int, str | None]:
    """By line, from 0. The comments right above a definition belong to it."""
    starts: dict[int, str | None] = {}
    ends: dict[int, str | None] = {}
    found = _parsed(lines, language.grammar) if language.grammar else _matched(lines, language)
    previous = -1
    for name, first, last, outer in found:
        line = first
        while line - 1 > previous and line not in ends and _LEADING.match(lines[line - 1]):
            line -= 1
        if first > previous:
            starts[line] = name
        if language.grammar:
            ends.setdefault(min(last + 1, len(lines)), outer)
        previous = first
    return ends | starts


def _matched(lines: list[str], language: Language) -> Iterator[_Definition]:
    """Each runs up to the next."""
    start = re.compile(language.start or "")
    for number, line in enumerate(lines):
        if len(line) <= _LINE_LENGTH and (match := start.match(line)):
            name = " ".join(match[match.lastindex].split()) if match.lastindex else None
            yield _Definition(name, number, number, None)


def _parsed(lines: list[str], grammar: str) -> Iterator[_Definition]:
    # tree-sitter counts only LF as the end of a line.
    source = "".join(line.rstrip("\r\n") + "\n" for line in lines).encode(errors="replace")
    return _inside(_parser(grammar).parse(source).root_node, None, 0)


@cache
def _parser(grammar: str) -> Any:
    import tree_sitter

    module, function = grammar.split(":")
    return tree_sitter.Parser(tree_sitter.Language(getattr(import_module(module), function)()))


def _inside(parent: Any, outer: str | None, depth: int) -> Iterator[_Definition]:
    for node in parent.named_children:
        name = _name(node)
        if name:
            name = f"{outer}.{name}" if outer else name
            first = (parent if parent.type in _WRAPPERS else node).start_point[0]
            row, column = node.end_point
            yield _Definition(name, first, row - (column == 0), outer)
        is_open = not name or node.type in _NESTING
        may_hold = node.end_point[0] > node.start_point[0] or node.type in _STATEMENTS
        if is_open and may_hold and depth < _DEPTH:
            yield from _inside(node, name or outer, depth + 1)


def _name(node: Any) -> str | None:
    kind, field = node.type, node.child_by_field_name
    if kind in _ASSIGNMENTS:
        target, value = map(field, _ASSIGNMENTS[kind])
        return _text(target) if target and value and value.type in _FUNCTIONS else None
    if kind not in _WHOLE and kind not in _NESTING:
        return None
    if kind in _ALSO_MENTIONS and not field("body"):
        return None
    named = field("name") or field("declarator") or field("type")
    # C wraps a name in its pointers and parameters.
    while named and named.type.endswith("_declarator") and named.named_children:
        named = named.child_by_field_name("declarator") or named.named_children[-1]
    if not named:
        return None
    receiver = field("receiver") and re.search(r"(\w+)(?:\[.*\])?\)$", _text(field("receiver")))
    return f"{receiver[1]}.{_text(named)}" if receiver else _text(named)


def _text(node: Any) -> str:
    return " ".join(node.text[:_LINE_LENGTH].decode(errors="ignore").split())
