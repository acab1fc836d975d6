"""Loading each of a setup's models and running it once, as a build or a search would."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from passagework.models.colbert import load_colbert
from passagework.models.doc2query import load_generator
from passagework.models.embedder import load_embedder
from passagework.models.rerankers import load_reranker
from passagework.models.rewriter import load_rewriter
from passagework.models.runtime import Runtime
from passagework.models.small import load_weights
from passagework.models.splade import Splade
from passagework.workspace.manifest import EmbedderSpec, GeneratorSpec, Model, Setup

_TEXT = "Tides rise and fall twice a day."


def trials(setup: Setup, runtime: Runtime) -> Iterator[tuple[Model, Callable[[], object]]]:
    """A trial downloads and converts what its model lacks, and raises if the model fails."""

    def embed(spec: EmbedderSpec) -> object:
        return load_embedder(spec, runtime).embed([_TEXT], queries=False)

    def expand(spec: GeneratorSpec) -> object:
        with closing(load_generator(spec, runtime)) as generator:
            return list(generator.generate([_TEXT]))

    def rerank(model: Model) -> object:
        return load_reranker(model, runtime).score([("tides", _TEXT)])

    for spec in setup.embedders.values():
        yield spec.model, partial(embed, spec)
    if setup.generator:
        yield setup.generator.model, partial(expand, setup.generator)
    for model in dict.fromkeys(filter(None, [*setup.rerankers.values(), setup.query_filter])):
        yield model, partial(rerank, model)
    if splade := setup.splade:
        yield splade, lambda: Splade(splade, runtime).encode([_TEXT], queries=False)
    if colbert := setup.colbert:
        yield colbert, lambda: load_colbert(colbert, runtime).encode_query(_TEXT)
    if setup.rewriter:
        yield setup.rewriter.model, partial(load_rewriter, setup.rewriter, runtime)
    for small in filter(
        None, [setup.reformulator, setup.navigator.model if setup.navigator else None]
    ):
        yield small, partial(load_weights, small, runtime)
