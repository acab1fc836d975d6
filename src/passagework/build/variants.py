"""Variants of a workspace's recipe, for a comparison."""

import shlex
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from passagework.build.setup import resolve_setup
from passagework.errors import InputError
from passagework.progress import say
from passagework.recipe import Recipe
from passagework.workspace import recipe_file

MAX_VARIANTS = 12
BASELINE = "baseline"
# Variants share their documents and queries, and none is gated, kept or scheduled.
SHARED = (
    "sources", "ingest", "ocr", "queries", "qrels", "synthetic", "tune.query_set", "evaluate",
    "budget", "gate", "retention", "publish", "airflow",
)  # fmt: skip


class Variant(NamedTuple):
    name: str
    assignments: tuple[str, ...]
    recipe: Recipe


def read_variants(recipe: Recipe, root: Path, tries: Sequence[Sequence[str]]) -> list[Variant]:
    """The baseline, then a variant for each list of `KEY=VALUE`. Raises unless all can be built."""
    if len(tries) > MAX_VARIANTS:
        raise InputError(f"A comparison takes up to {MAX_VARIANTS} variants, not {len(tries)}.")
    variants = [Variant(BASELINE, (), recipe)]
    for assignments in tries:
        variant = _variant(recipe, assignments)
        if same := next((one for one in variants if one.recipe == variant.recipe), None):
            say(f"Leaving out {variant.name}, which is the same as {same.name}.")
        else:
            variants.append(variant)
    if len(variants) == 1:
        raise InputError("Name a variant that differs from the recipe, such as chunk.max_words=90.")
    for variant in variants:
        try:
            resolve_setup(variant.recipe, root, save=False)
        except InputError as error:
            raise type(error)(f"{variant.name}: {error}") from None
    return variants


def _variant(recipe: Recipe, assignments: Sequence[str]) -> Variant:
    name = shlex.join(assignments)
    keys = [assignment.partition("=")[0].strip() for assignment in assignments]
    if len(set(keys)) < len(keys):
        raise InputError(f"{name}: a key is set twice. Give each value a variant of its own.")
    try:
        changed = recipe_file.changed(recipe, assignments, name)
    except InputError as error:
        raise InputError(str(error).removeprefix("--set ")) from None
    for key in SHARED:
        if attrgetter(key)(changed) != attrgetter(key)(recipe):
            raise InputError(f"{name}: all variants share {key}. Set it in recipe.yaml.")
    return Variant(name, tuple(assignments), changed)
