"""Loading each of a setup's models and running it once, as a build or a search would."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from passagework.build.job import Job, all_jobs
from passagework.models.rerankers import load_reranker
from passagework.models.rewriter import load_rewriter
from passagework.models.runtime import Runtime
from passagework.models.small import load_weights
from passagework.recipe import Recipe
from passagework.workspace.manifest import Model, Setup

_TEXT = "Tides rise and fall twice a day."


def trials(recipe: Recipe, setup: Setup, runtime: Runtime) -> dict[Model, Callable[[], object]]:
    """A trial downloads and converts what its model lacks, and raises if the model fails."""
    runtime = replace(runtime, fused=recipe.fused_graphs)

    def encode(job: Job) -> object:
        with ExitStack() as stack:
            return list(
                job.load(runtime, stack)([{"title": "", "text": _TEXT, "queries": [_TEXT]}])
            )

    def rerank(model: Model) -> object:
        return load_reranker(model, runtime).score([("tides", _TEXT)])

    found: dict[Model, Callable[[], object]] = {}
    for job in all_jobs(recipe, setup):
        found.setdefault(job.model, partial(encode, job))
    found |= {model: partial(rerank, model) for model in setup.rerankers.values()}
    if setup.rewriter:
        found[setup.rewriter.model] = partial(load_rewriter, setup.rewriter, runtime)
    small = [setup.reformulator, setup.navigator.model if setup.navigator else None]
    return found | {model: partial(load_weights, model, runtime) for model in small if model}
