"""The caches of the stages that read and cut documents."""

from passagework import schemas
from passagework.build.context import Build
from passagework.text import passages
from passagework.text.signatures import PERMUTATIONS
from passagework.workspace.cache import Cache, Store
from passagework.workspace.root import Workspace

PARSED = "parse"
LEDGER = "files.parquet"
SIGNATURES = Store("minhash", schemas.SIGNATURES)
SPANS = Store("chunk", schemas.SPANS)


def parsed(workspace: Workspace) -> Cache:
    return Cache(workspace.cache / PARSED, schemas.RECORDS)


def signatures(build: Build) -> Cache:
    return build.cache(SIGNATURES, PERMUTATIONS)


def spans(build: Build) -> Cache:
    recipe = build.recipe
    languages = recipe.language + " and others" * recipe.mixed_languages
    return build.cache(SPANS, passages.VERSION, recipe.chunk, languages)
