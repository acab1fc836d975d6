"""The presets of the last release and of today, and what a recipe file says, by dotted key."""

from pathlib import Path
from typing import Any

import yaml

from passagework.workspace import recipe_file
from passagework.workspace.root import FOLLOWED, RECIPE


def _dotted(settings: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in settings.items():
        is_section = isinstance(value, dict)
        found |= {f"{name}.{key}": value[key] for key in value} if is_section else {name: value}
    return found


def then(preset: str) -> dict[str, Any]:
    record = recipe_file.preset("released")
    return _dotted(record["defaults"]) | _dotted(record["presets"][preset])


def now(preset: str, language: str = "en") -> dict[str, Any]:
    suited = recipe_file.preset("multilingual").get(preset, {}) if language != "en" else {}
    return _dotted(recipe_file.preset(preset)) | _dotted(suited)


def written_keys(root: Path) -> set[str]:
    settings = yaml.load((root / RECIPE).read_bytes(), yaml.BaseLoader)
    return set(_dotted(settings)) if isinstance(settings, dict) else set()


def predates_defaults(root: Path) -> bool:
    """Whether the recipe says nothing of the ranking that every preset has gained."""
    added = now("lexical").keys() - then("lexical").keys() - {"ocr.enabled", "publish.early"}
    try:
        is_original = not (root / FOLLOWED).exists()
        return bool(added) and is_original and added.isdisjoint(written_keys(root))
    except (yaml.YAMLError, RecursionError):  # A build says what is wrong with it.
        return False
