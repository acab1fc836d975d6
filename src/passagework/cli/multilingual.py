"""Fitting a new recipe to the languages of its corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from passagework.models.roles import MUCH_NOT_ENGLISH
from passagework.recipe import Recipe
from passagework.sources.sample import sample_texts
from passagework.text.language import language_of
from passagework.workspace import recipe_file

_FEWEST_BYTES = 30  # A shorter text says too little about its language.


def suited_to_languages(
    recipe: Recipe, root: Path, preset: str, assignments: Sequence[str]
) -> tuple[Recipe, list[str]]:
    """The recipe, and the lines that say what was changed. What `assignments` set stays."""
    recipe_file.apply(own := dict[str, Any](), assignments)
    changes = []
    if recipe.language != "en":
        reason = f"The language is {recipe.language}"
    else:
        shares = _shares(recipe, root)
        if sum(share for code, share in shares.items() if code != "en") < MUCH_NOT_ENGLISH:
            return recipe, []
        ranked = sorted(shares, key=lambda code: (-shares[code], code))
        found = ", ".join(f"{shares[code]:.0%} {code}" for code in ranked[:4])
        reason = f"Much of the corpus is not English (a sample has {found})"
        if "language" not in own and ranked[0] != "en":
            changes.append(f"language={ranked[0]}")
    changes += _model_changes(recipe, preset, own)
    if not changes:
        return recipe, []
    lines = [f"{reason}, so the recipe has these settings. Edit it to change them."]
    return recipe_file.changed(recipe, changes), lines + [f"  {change}" for change in changes]


def _shares(recipe: Recipe, root: Path) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for text, weight in sample_texts(recipe, root):
        if len(text[:_FEWEST_BYTES].encode()) >= _FEWEST_BYTES:
            counts[language_of(text, "en")] += weight
    return {code: count / sum(counts.values()) for code, count in counts.items()}


def _model_changes(recipe: Recipe, preset: str, own: dict[str, Any]) -> Iterator[str]:
    """A stage is left alone if it is off, or if the user has named its model."""
    settings = recipe.model_dump()
    for stage, keys in recipe_file.preset("multilingual").get(preset, {}).items():
        chosen = own.get(stage) or {}
        if settings[stage]["enabled"] and "model" not in chosen:
            yield from (f"{stage}.{key}={keys[key]}" for key in keys if key not in chosen)
