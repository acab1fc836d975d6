"""Dense retrieval: a FAISS index of each embedder's vectors of passages, or of their queries."""

from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path, PurePath
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import model_validator

from passagework.build import coverage
from passagework.build.context import Build
from passagework.build.faiss_indexing import FaissIndexer
from passagework.build.job import Encoder, Job, texts
from passagework.build.job_stages import model_stage, partitioned_index_stage
from passagework.build.probes import DEPTH, Prober
from passagework.build.results import Passages
from passagework.build.signal import Signal
from passagework.build.stage import Forecast
from passagework.errors import InputError, PassageworkError
from passagework.hashing import digest
from passagework.indexes.faiss_index import FaissIndex
from passagework.indexes.ranked import Ranked, ranked
from passagework.models.embedder import EmbedderSpec, embedder_spec, load_embedder
from passagework.models.memo import memo
from passagework.models.roles import MUCH_NOT_ENGLISH, Role
from passagework.models.runtime import Runtime
from passagework.ranking.feedback import rocchio
from passagework.ranking.fusion import POOL
from passagework.ranking.navigation import Pages
from passagework.ranking.query_models import QueryModels
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Name, OneOrMore, Settings, Shorthand
from passagework.signals import bm25, context, dense_doubts, doc2query
from passagework.systems import Retriever, System
from passagework.workspace import tables, trained
from passagework.workspace.cache import keyed
from passagework.workspace.files import fresh_folder
from passagework.workspace.manifest import Model, NavigatorSpec, Setup, Tier
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row


class Embedder(Shorthand):
    name: Name
    query_prefix: str | None = None
    passage_prefix: str | None = None

    @property
    def label(self) -> str:
        """Names the model's index folder and its `dense:` system."""
        return PurePath(self.name.partition("@")[0]).name


class Embed(Settings):
    enabled: bool = True
    model: OneOrMore[Embedder] = (Embedder(name="sentence-transformers/all-MiniLM-L6-v2"),)
    index: Literal["auto", "flat", "hnsw", "ivfpq"] = "auto"

    @model_validator(mode="after")
    def _models_are_distinct(self) -> Self:
        if self.enabled and not self.model:
            raise ValueError("name a model, or set enabled to false")
        if len({model.label for model in self.model}) < len(self.model):
            raise ValueError("the last parts of the models' names must differ")
        return self

    @property
    def used(self) -> tuple[Embedder, ...]:
        return self.model if self.enabled else ()


class Dense(Retriever):
    kind: Literal["dense"] = "dense"
    model: str = ""
    """The last part of an embedder's name. By default, the first embedder."""
    doc2query: bool = False
    rocchio: bool = False

    @property
    def label(self) -> str:
        return f"dense({self.model}{', doc2query' * self.doc2query}{', rocchio' * self.rocchio})"

    @property
    def uses(self) -> tuple[str, ...]:
        return (_SIGNAL + self.model, _SIGNAL + self.model + _QUERIES)[: 1 + self.doc2query]

    def without(self, signals: Set[str]) -> Self | None:
        if self.uses[0] in signals:
            return None
        return self.model_copy(update={"doc2query": False}) if self.uses[-1] in signals else self


SETTINGS = Key("embed", Embed, Embed())
EMBEDDERS: Key[dict[str, EmbedderSpec]] = Key("embedders", dict[str, EmbedderSpec], {})
_ROLE = Role("embed.model", "ibm-granite/granite-embedding-97m-multilingual-r2")
# An index is named for its embedder, with a suffix if it holds the generated queries.
_FOLDER, _SIGNAL, _QUERIES = "faiss/", "dense.", "+queries"
# Doc2Query++ scores a passage as this share of its best query's similarity, and the rest its own.
_QUERY_SHARE = 0.5
# In `hybrid` the embedders share this weight, beside 1 for `lexical`. Beside `bm25` each has 1.
_WEIGHT = 1.5

_ABOUT: Row = {"tier": Tier.EMBEDDINGS, "title": "embeddings", "off": "embed.enabled: false"}
_VECTOR = pa.list_(pa.float32())
_EMBEDDINGS = keyed("embed", vector=_VECTOR, truncated=pa.bool_())
_GENERATED = keyed("embed_queries", vectors=pa.list_(_VECTOR))
_ASKED = memo("queries", _VECTOR)


def open_index(searcher: Searcher, name: str) -> FaissIndex:
    folder = searcher.folder / _FOLDER / name
    return searcher.once(folder, lambda: FaissIndex(folder))


def pages(searcher: Searcher, label: str) -> Pages:
    """What a navigator reads."""
    graph, index = searcher.links.graph, open_index(searcher, label)
    return searcher.once((Pages, label), lambda: Pages(searcher.catalog, graph(), index))


def query_vector(models: QueryModels, label: str, text: str) -> np.ndarray:
    spec = EMBEDDERS.of(models.setup)[label]
    (found,) = models.ask(
        _ASKED, load_embedder, spec, [text], lambda m, t: m.embed(t, queries=True)[0]
    )
    return np.asarray(found, dtype=np.float32)


def _embeds_queries(recipe: Recipe) -> bool:
    expand = doc2query.SETTINGS.of(recipe)
    return expand.enabled and expand.embed and SETTINGS.of(recipe).enabled


def _of_passages(recipe: Recipe, setup: Setup) -> list[Job]:
    def load(spec: EmbedderSpec, runtime: Runtime, _: ExitStack) -> Encoder:
        embedder = load_embedder(spec, runtime)
        return lambda rows: (
            {"vector": vector, "truncated": truncated}
            for vector, truncated in zip(*embedder.embed(texts(rows), queries=False), strict=True)
        )

    def job(label: str, spec: EmbedderSpec) -> Job:
        model = _EMBEDDINGS, (spec.model, spec.passage_prefix), spec.model, partial(load, spec)
        measures = tables.sql_file("checks/embeddings")
        return Job(*model, measures, _SIGNAL + label, label, 5000, suite="embeddings", **_ABOUT)

    return [context.reading(job(*pair), recipe, setup) for pair in EMBEDDERS.of(setup).items()]


def _of_queries(recipe: Recipe, setup: Setup) -> list[Job]:
    def load(spec: EmbedderSpec, runtime: Runtime, _: ExitStack) -> Encoder:
        embedder = load_embedder(spec, runtime)

        def embed(rows: list[Row]) -> Iterator[Row]:
            distinct = list(dict.fromkeys(query for row in rows for query in row["queries"]))
            embedded = list(embedder.embed(distinct, queries=True)[0]) if distinct else []
            vectors = dict(zip(distinct, embedded, strict=True))
            return ({"vectors": [vectors[query] for query in row["queries"]]} for row in rows)

        return embed

    def job(label: str, spec: EmbedderSpec) -> Job:
        (first,), measures = (
            doc2query.generating(recipe, setup),
            tables.sql_file("checks/query_vectors"),
        )
        settings = *first.settings, spec.model, spec.query_prefix
        names = _SIGNAL + label + _QUERIES, f"{label} queries"
        return Job(
            _GENERATED, settings, spec.model, partial(load, spec), measures, *names, after=first
        )._replace(
            skips=first.skips, title="embeddings of generated queries", off="expand.embed: false"
        )

    return [job(*pair) for pair in EMBEDDERS.of(setup).items() if _embeds_queries(recipe)]


def _jobs(recipe: Recipe, setup: Setup) -> list[Job]:
    return _of_passages(recipe, setup) + _of_queries(recipe, setup)


def _spec(given: Embedder, model: Model, recipe: Recipe, root: Path) -> EmbedderSpec:
    """A prefix that a release newly knows of must not have a whole corpus embedded again."""
    spec = embedder_spec(model, given.query_prefix, given.passage_prefix)
    bare = EmbedderSpec(
        model=model, query_prefix=given.query_prefix, passage_prefix=given.passage_prefix
    )
    is_new = spec.passage_prefix != bare.passage_prefix
    if is_new and _EMBEDDINGS.open(root / "cache", model, None).parts():
        return bare
    if spec != bare and _embeds_queries(recipe) and bare in _served_specs(root):
        return bare
    return spec


def _served_specs(root: Path) -> list[EmbedderSpec]:
    try:
        workspace = Workspace(root)
        setup = workspace.snapshot(workspace.current().snapshot_id).manifest.setup
    except PassageworkError:
        return []
    return list(EMBEDDERS.of(setup).values())


def _warn_of_other_languages(build: Build, job: Job, db: tables.Database) -> None:
    """A recipe whose `language` is not English has had its warning already."""
    share = tables.scalar(db, "SELECT avg((language != 'en')::INTEGER) FROM passages") or 0
    if build.recipe.language == "en" and share >= MUCH_NOT_ENGLISH:
        but = f"{share:.0%} of the passages are in other languages"
        if warning := _ROLE.english_warning(job.model, but):
            build.warn(warning)


class _Indexer(FaissIndexer):
    def __init__(self, build: Build, job: Job) -> None:
        name = _FOLDER + job.signal.removeprefix(_SIGNAL)
        super().__init__(name, job, SETTINGS.of(build.recipe).index)

    def make_keys(self, build: Build, db: tables.Database) -> bool:
        job, model = self.job, self.job.cache(build).folder.name
        _warn_of_other_languages(build, job, db)
        if spec := EMBEDDERS.of(build.setup).get(job.target):
            for doubt in dense_doubts.doubts(build, job, spec):
                build.warn(doubt)
        made_from = [build.inputs["passages.parquet"]]
        made_from += [digest(doc2query.view_kept(build, db))] if job.after else []
        made_from += [tables.fingerprint(db, "FROM contexts")] if job.sees else []
        inputs = made_from + coverage.gaps(build, job), model, self.kind
        fresh_folder(build.draft / self.name)
        # An index may still store vectors that are gone, which a purge must not share.
        if build.inherit(self.name, *inputs) and not build.plan.erasing:
            build.carry(f"{self.name} model", f"{self.name} kind")
            return False
        db.execute(tables.sql_file("stages/passage_rows"))
        db.execute(tables.sql_file(f"stages/{'query_' * bool(job.after)}vector_keys"))
        return True


def _forecast(build: Build, changed: int, waiting: Mapping[str, int]) -> Forecast:
    jobs, passages = _jobs(build.recipe, build.setup), build.result(Passages).passages
    size = passages * sum(job.cache(build).entry_bytes() for job in jobs)
    return Forecast(sum(max(changed, waiting[job.signal]) for job in jobs), size, 4000)


_EMBEDDING = (
    model_stage("embed", "Embed new passages.", _of_passages, Passages, context.STAGE),
    model_stage("embed_queries", "Embed the generated queries.", _of_queries, *doc2query.STAGES),
)
_INDEXING = partitioned_index_stage(
    "faiss", "Write the FAISS indexes.", _Indexer, *_EMBEDDING, forecast=_forecast
)


class _Dense(Signal):
    settings, pinned, retriever, folders = (SETTINGS,), (EMBEDDERS,), Dense, (_FOLDER,)
    stages = (*_EMBEDDING, _INDEXING)
    stores = (_EMBEDDINGS, _GENERATED, _ASKED)

    def models(self, recipe: Recipe) -> dict[Role, list[str]]:
        return {_ROLE: [one.name for one in SETTINGS.of(recipe).used]}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        used = SETTINGS.of(recipe).used
        specs = {one.label: _spec(one, models[one.name], recipe, root) for one in used}
        navigator = _navigator(recipe, models.get(recipe.navigate.model or ""), specs, root)
        return {EMBEDDERS.name: specs, "navigator": navigator}

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        return tuple(Dense(model=one.label) for one in SETTINGS.of(recipe).used)

    def systems(self, recipe: Recipe, earlier: Mapping[str, System]) -> dict[str, System]:
        if not (dense := tuple(Dense(model=one.label) for one in SETTINGS.of(recipe).used)):
            return {}
        named: dict[str, tuple[Retriever, ...]] = {"dense": dense}
        named |= {f"dense:{one.model}": (one,) for one in dense if len(dense) > 1}
        if _embeds_queries(recipe):
            named["dense+doc2query"] = (Dense(doc2query=True),)
        expand = doc2query.SETTINGS.of(recipe)
        expanded = {"doc2query": float(expand.weight * expand.enabled)}
        lexical, *others = earlier["best"].retrievers
        if bm25.TYPED.of(recipe).enabled:
            dense = tuple(Dense(model=one.model, weight=_WEIGHT / len(dense)) for one in dense)
        named["hybrid"] = named["best"] = (lexical.model_copy(update=expanded), *others, *dense)
        return {name: System(retrievers=retrievers) for name, retrievers in named.items()}

    def completed(self, one: Dense, recipe: Recipe) -> tuple[Retriever, dict[str, object]]:
        labels = [embedder.label for embedder in SETTINGS.of(recipe).used]
        label = one.model.rpartition("/")[2] or "".join(labels[:1])
        return one.model_copy(update={"model": label}), {
            "embed.enabled: true": labels,
            f"{label} in embed.model": label in labels,
            "expand.embed: true": _embeds_queries(recipe) or not one.doc2query,
        }

    def search(self, searcher: Searcher, one: Dense, query: Prepared, depth: int) -> Ranked:
        index, allowed = open_index(searcher, one.model), query.allowed
        vector = query_vector(query.models, one.model, query.question)
        if one.rocchio:
            vector = rocchio(index, vector, allowed)
        if not one.doc2query:
            return index.search(vector, depth, allowed)
        both = index, open_index(searcher, one.model + _QUERIES)
        rows = np.union1d(*(each.search(vector, max(depth, POOL), allowed).rows for each in both))
        own, written = (each.similarity(vector, rows) for each in both)
        # A passage whose queries were all filtered out stands on its own similarity.
        written = np.where(np.isnan(written), own, written)
        return ranked(rows, (1 - _QUERY_SHARE) * own + _QUERY_SHARE * written)

    def probes(self, prober: Prober) -> Iterator[Row]:
        return (_probe(prober, job) for job in coverage.begun(prober.build, _jobs))

    def variants(self, recipe: Recipe) -> dict[str, list[dict[str, Any]]]:
        switches = product((False, True), sorted({False, _embeds_queries(recipe)}))
        return {"feedback": [{"rocchio": on, "doc2query": queries} for on, queries in switches]}


def _probe(prober: Prober, job: Job) -> Row:
    name, db = job.signal.removeprefix(_SIGNAL), prober.db
    index = open_index(prober.searcher, name)
    if job.after:
        job.cache(prober.build).view(db, "cached")
        tables.view(db, "expansions", prober.build.table("expansions"))
        embedded = "(FROM expansions SEMI JOIN cached_keys USING (key))"
        kept = f"SELECT sum(len(queries)) FROM passages JOIN {embedded} ON key = text_hash"
        row = prober.row(_FOLDER + name, len(index), int(tables.scalar(db, kept)), ())
    else:
        row = prober.by_output(
            _FOLDER + name,
            len(index),
            job,
            lambda r: index.search(np.array(r["vector"], "f"), DEPTH),
        )
    return row | {"recall": index.recall()}


def _navigator(
    recipe: Recipe, model: Model | None, embedders: dict[str, EmbedderSpec], root: Path
) -> NavigatorSpec | None:
    record = trained.record_of(model, root)
    if not (model and record and record.base):
        return None
    for label, spec in embedders.items():
        if spec.model.revision == record.base.revision and label == Path(record.base.name).name:
            limits = recipe.navigate.model_dump(exclude={"model"})
            return NavigatorSpec(model=model, embedder=label, **limits)
    raise InputError(
        f"navigate.model reads the vectors of {record.base.name}, at the revision that it was "
        "trained with. Keep that in embed.model, or train a new navigator."
    )


SIGNAL = _Dense()
