"""Reading and writing recipe.yaml."""

import difflib
import io
import json
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from passagework.errors import InputError
from passagework.recipe import Recipe, signal_sections
from passagework.settings import SHORT

PRESETS = ("lexical", "cpu", "gpu")
_MAX_BYTES = 1 << 20
# A server's `request` has no model to convert it, and is sent as JSON.
_REQUEST = "request"
_LITERAL = re.compile(r"(?i)true|false|null|~|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?|")
_HEADER = "# Passagework recipe. Relative paths start at this folder. Edit it, then build.\n"


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text for pydantic to convert: YAML would make `no` false and `007` 7."""

    def construct_scalar(self, node: Any) -> Any:
        unquoted_null = node.style is None and node.value in ("", "~", "null")
        return None if unquoted_null else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        typed = {key.value: _typed(value) for key, value in node.value if key.value == _REQUEST}
        return super().construct_mapping(node, deep) | typed


def _typed(node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _typed(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_typed(value) for value in node.value]
    if node.style or not _LITERAL.fullmatch(node.value):
        return node.value
    return json.loads(node.value.lower().strip("~") or "null")


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{where}, line {line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{where} cannot be read as YAML. Save it as UTF-8 text.") from None


def read_recipe(path: Path) -> Recipe:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, the limit for a recipe.")
    return validate(_parse(path.read_bytes(), str(path)), str(path))


def preset(name: str) -> dict[str, Any]:
    text = (files("passagework") / "include" / "presets" / f"{name}.yaml").read_text("utf-8")
    return dict(_parse(text, name))


def apply(settings: dict[str, Any], assignments: Iterable[str]) -> None:
    """Apply `KEY=VALUE` arguments, whose keys are dotted and whose values may be YAML lists."""
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as chunk.max_words=100.")
        *parents, last = key.strip().split(".")
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise InputError(f"--set {key}: {parent} has no keys under it.")
        structured = re.match(r"\s*[\[{\"']|(null|~|)$", value)
        if _REQUEST in key.strip().split(".") and (structured or _LITERAL.fullmatch(value)):
            section[last] = _parse(f"{_REQUEST}: {value}", f"--set {key}")[_REQUEST]
        else:
            section[last] = _parse(value, f"--set {key}") if structured else value


def changed(recipe: Recipe, assignments: Iterable[str], where: str = "The recipe") -> Recipe:
    apply(settings := recipe.model_dump(mode="json"), assignments)
    return validate(settings, where)


def validate(settings: Any, where: str) -> Recipe:
    if not isinstance(settings, dict):
        raise InputError(f"{where} must hold `key: value` lines, starting with `sources:`.")
    try:
        return Recipe.model_validate({k: v for k, v in settings.items() if v is not None})
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors()[:3])
        raise InputError(f"{where}: {problems}.") from None


def _describe(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(key, _keys(Recipe) + _keys(signal_sections()), n=1)
        return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error" and isinstance(problem["input"], str):
        message += f", not {problem['input'][:60]!r}"
    return f"{key}: {message}" if key else message


def _keys(model: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(name)
        if isinstance(field.default, BaseModel):
            keys += [f"{name}.{key}" for key in _keys(type(field.default))]
    return keys


def recipe_text(recipe: Recipe) -> str:
    """The recipe with every key written out, so that the file shows what can be set."""
    dumped, own = recipe.model_dump(mode="json", context=SHORT), list(Recipe.model_fields)
    place = own.index("rerank")
    order = [*own[:place], *signal_sections().model_fields, *own[place:]]
    settings = {key: dumped[key] for key in order if key in dumped}
    return _HEADER + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def edited(path: Path, recipe: Recipe) -> str:
    """The file's text with the keys changed in which `recipe` differs. Comments stay."""
    from ruamel.yaml import YAML

    def merge(node: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
        for key in old.keys() - new.keys():
            node.pop(key, None)
        for key, value in new.items():
            if key in old and old[key] == value:
                continue
            if all(isinstance(one, dict) for one in (node.get(key), old.get(key), value)):
                merge(node[key], old[key], value)
            else:
                node[key] = value

    editor, text = YAML(pure=True), io.StringIO()
    editor.preserve_quotes, editor.width = True, 4096
    written = editor.load(path.read_bytes())
    merge(written, *(yaml.safe_load(recipe_text(one)) for one in (read_recipe(path), recipe)))
    editor.dump(written, text)
    if validate(_parse(text.getvalue(), str(path)), str(path)) != recipe:
        raise InputError(f"{path} cannot be edited safely. Write it without anchors and aliases.")
    return text.getvalue()
