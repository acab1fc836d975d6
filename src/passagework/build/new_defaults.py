"""Which of today's defaults a recipe can take. Whatever its owner chose stays."""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from passagework.build.variants import SHARED
from passagework.errors import InputError
from passagework.ranking.systems import named_systems
from passagework.recipe import Recipe
from passagework.settings import SHORT
from passagework.workspace import recipe_file, released

# The other keys of these sections were chosen for the section's model, and change only with it.
_MODELS = ("expand", "embed", "rerank")


class Change(NamedTuple):
    key: str
    old: str
    new: str
    obstacle: str = ""
    """Why the key keeps its old value."""

    @property
    def assignment(self) -> str:
        return f"{self.key}={self.new}"


class Offer(NamedTuple):
    preset: str
    taken: list[Change]
    kept: list[Change]
    by_hand: list[Change]
    """Keys that a candidate shares with production."""

    @property
    def settings(self) -> list[str]:
        return [change.assignment for change in self.taken]


def offer(recipe: Recipe, root: Path) -> Offer:
    written, preset = released.written_keys(root), _preset_of(recipe)
    found = Offer(preset, [], [], [])
    for group in _groups(_differences(recipe, preset, written)):
        if group[0].key.startswith(SHARED):
            found.by_hand.extend(one for one in group if not one.obstacle)
            continue
        free = [one.assignment for one in group if not one.obstacle]
        why = _obstacle(recipe, group, preset, written) or _misfit(recipe, found.settings + free)
        for one in group:
            one = one._replace(obstacle=why or one.obstacle)
            (found.kept if one.obstacle else found.taken).append(one)
    return found


def _text(value: Any) -> str:
    """As `--set` reads it."""
    plain = to_jsonable_python(value, context=SHORT)
    if isinstance(plain, float) and plain.is_integer():  # A default that is left out is an int.
        return str(int(plain))
    if isinstance(plain, list) and len(plain) == 1 and isinstance(plain[0], str):
        return plain[0]
    if isinstance(plain, list) and all(isinstance(one, str) for one in plain):
        return f"[{', '.join(plain)}]"
    return plain if isinstance(plain, str) else json.dumps(plain)


def _as_recipe(settings: dict[str, Any]) -> Recipe:
    assignments = [f"{key}={_text(value)}" for key, value in settings.items()]
    recipe_file.apply(nested := dict[str, Any](sources="any"), assignments)
    return recipe_file.validate(nested, "A preset")


def _value(recipe: Recipe, key: str) -> str:
    return _text(attrgetter(key)(recipe))


def _preset_of(recipe: Recipe) -> str:
    """A recipe does not name its preset, but its models tell."""
    used = [f"{name}.model" for name in _MODELS if getattr(recipe, name).enabled]
    if not used:
        return "lexical"
    small, large = (
        [_as_recipe(read(preset)) for read in (released.then, released.now)]
        for preset in ("cpu", "gpu")
    )

    def has_one_of(presets: list[Recipe], key: str) -> bool:
        return _value(recipe, key) in {_value(one, key) for one in presets}

    is_large = any(has_one_of(large, key) and not has_one_of(small, key) for key in used)
    return "gpu" if is_large else "cpu"


def _is_chosen(recipe: Recipe, key: str, preset: str, written: set[str]) -> bool:
    """`init` wrote every key that it knew, so one that it did not know was added on purpose."""
    then = released.then(preset)
    return key in written and (
        key not in then or _value(recipe, key) != _value(_as_recipe(then), key)
    )


def _differences(recipe: Recipe, preset: str, written: set[str]) -> Iterator[Change]:
    """The keys whose default has changed, where the recipe has not followed."""
    then, now = released.then(preset), released.now(preset, recipe.language)
    before, today = _as_recipe(then), _as_recipe(now)
    for key in now | then:
        old, new = _value(recipe, key), _value(today, key)
        if new not in (old, _value(before, key)):
            chosen = _is_chosen(recipe, key, preset, written)
            yield Change(key, old, new, "you set it" * chosen)


def _groups(changes: Iterator[Change]) -> list[list[Change]]:
    groups: dict[str, list[Change]] = {}
    for change in changes:
        section = change.key.partition(".")[0]
        groups.setdefault(section if section in _MODELS else change.key, []).append(change)
    return list(groups.values())


def _obstacle(recipe: Recipe, group: list[Change], preset: str, written: set[str]) -> str:
    section, keys = group[0].key.partition(".")[0], {change.key for change in group}
    if section == "chunk" and recipe.chunk.unit == "document":
        return "chunk.unit is document"
    if section not in _MODELS:
        return ""
    own = {key for key in released.then(preset) if key.startswith(f"{section}.")}
    chosen = {key for key in own if _is_chosen(recipe, key, preset, written)}
    if not getattr(recipe, section).enabled:
        return "you turned this stage off"
    if f"{section}.model" in chosen:
        return "you chose this stage's model"
    if f"{section}.enabled" in keys and chosen:
        return f"you set {min(chosen)}"
    models = getattr(recipe, section).model
    names = [models] if isinstance(models, str) else [one.name for one in models]
    if any(name in recipe.servers for name in names):
        return "your server runs this stage's model"
    if section == "embed" and recipe.navigate.model:
        return "navigate.model was trained on these vectors"
    return ""


def _misfit(recipe: Recipe, settings: Sequence[str]) -> str:
    """Such as a system of the recipe's own that names a model which would be gone."""
    try:
        named_systems(recipe_file.changed(recipe, settings, "with it"))
    except InputError as error:
        return str(error).removesuffix(".")
    return ""
