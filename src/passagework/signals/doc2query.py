"""Doc2query: queries generated for each passage, which the BM25 and dense signals index."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from passagework import progress
from passagework.build.context import Build
from passagework.build.job import Encoder, Job, texts
from passagework.build.job_stages import model_stage
from passagework.build.signal import Signal
from passagework.hashing import digest
from passagework.models import roles
from passagework.models.doc2query import GeneratorSpec, default_prompt, load_generator, watched
from passagework.models.memo import Answer, Memos, memo
from passagework.models.rerankers import load_reranker
from passagework.models.runtime import Runtime
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Name, Settings
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.manifest import Model, Setup, Tier
from passagework.workspace.parts import Table
from passagework.workspace.tables import Row


class Expand(Settings):
    enabled: bool = True
    model: Name = "google/flan-t5-small"
    prompt: str | None = None
    queries: int = Field(default=10, ge=1, le=100)
    seed: int = 0
    keep: float = Field(default=1, gt=0, le=1)
    filter_model: Name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    embed: bool = False
    weight: float = Field(default=1, ge=1, le=100, exclude_if=lambda weight: weight == 1)
    prose_only: bool = Field(default=False, exclude_if=lambda on: not on)


NAME = "doc2query"
SETTINGS = Key("expand", Expand, Expand())
GENERATOR: Key[GeneratorSpec | None] = Key("generator", GeneratorSpec | None, None)
_FILTER: Key[Model | None] = Key("query_filter", Model | None, None)
_ROLE = roles.Role("expand.model", "doc2query/msmarco-14langs-mt5-base-v1", "doc2query")
_FILTER_ROLE = roles.RERANK._replace(key="expand.filter_model")

_EXPANSIONS = keyed("expand", queries=pa.list_(pa.string()), truncated=pa.bool_())
_SCORES = keyed("filter", scores=pa.list_(pa.float32()))
_QUESTIONS = memo("questions", pa.list_(pa.string()), traceable=True)
# Spares, in case the first is one of the passage's indexed queries.
_QUESTIONS_TRIED = 3


def _not_prose(build: Build) -> Path:
    """The file of the passages that get no queries, which the first task to ask for it writes."""
    path = build.staging / f"not-prose-{build.inputs['passages.parquet']}.parquet"
    if not path.exists():
        with build.database("documents", "passages") as db:
            tables.write_query(db, path, tables.sql_file("stages/not_prose"))
    return path


def generating(recipe: Recipe, setup: Setup) -> list[Job]:
    if not (spec := GENERATOR.of(setup)):
        return []

    def load(runtime: Runtime, stack: ExitStack) -> Encoder:
        generator = stack.enter_context(closing(load_generator(spec, runtime)))
        generate = watched(generator, spec.model)
        return lambda rows: (expansion._asdict() for expansion in generate(texts(rows)))

    job = Job(_EXPANSIONS, (spec,), spec.model, load, tables.sql_file("checks/expansions"), NAME)
    job = job._replace(tier=Tier.GENERATED, title="Doc2query", off="expand.enabled: false")
    job = job._replace(skips=_not_prose if SETTINGS.of(recipe).prose_only else None)
    return [job._replace(min_shard=400, suite="expansions", expected={"queries": spec.queries})]


def _scoring(recipe: Recipe, setup: Setup) -> list[Job]:
    """For Doc2Query--, which keeps the queries that a re-ranker finds relevant to the passage."""
    if not (model := _FILTER.of(setup)):
        return []

    def load(runtime: Runtime, _: ExitStack) -> Encoder:
        reranker = load_reranker(model, runtime)

        def score(row: Row, text: str) -> Row:
            distinct = list(dict.fromkeys(row["queries"]))
            scores = dict(zip(distinct, reranker.score([(q, text) for q in distinct]), strict=True))
            return {"scores": [scores[query] for query in row["queries"]]}

        return lambda rows: map(score, rows, texts(rows))

    (first,), measures = generating(recipe, setup), tables.sql_file("checks/query_scores")
    job = Job(_SCORES, (*first.settings, model), model, load, measures, "", "filter", 400, first)
    return [
        job._replace(
            skips=first.skips, label="query scores", title="the query filter", off="expand.keep: 1"
        )
    ]


def view_kept(build: Build, db: tables.Database) -> str:
    """Show the queries to index as the view `expansions`, and return a digest of them."""
    generator, scorer = GENERATOR.of(build.setup), _FILTER.of(build.setup)
    build.cache(_EXPANSIONS, generator).view(db, "generated")
    build.cache(_SCORES, generator, scorer).view(db, "scored")
    if generator and SETTINGS.of(build.recipe).prose_only:  # An earlier recipe may have had them.
        tables.view(db, "skipped", _not_prose(build))
        for keys in ("generated_keys", "scored_keys"):
            db.execute(f"DELETE FROM {keys} WHERE key IN (SELECT key FROM skipped)")
    keep = SETTINGS.of(build.recipe).keep if scorer else 1
    chats = bool(generator and generator.model.endpoint)
    db.execute(tables.sql_file("stages/keep_queries").format(keep=float(keep), chats=chats))
    return tables.fingerprint(db, "FROM expansions")


def write_expansions(build: Build, db: tables.Database) -> None:
    """Every snapshot has this table, which is empty if Doc2query is off."""
    if not build.inherit("expansions.parquet", view_kept(build, db)):
        tables.write_query(db, build.table("expansions"), "FROM expansions")
    tables.view(db, "expansions", build.table("expansions"))
    generator = GENERATOR.of(build.setup)
    if generator and SETTINGS.of(build.recipe).prose_only:
        _count_skipped(build, db)
    if generator and generator.model.endpoint:
        _warn_of_chatter(build, db, generator.model.name)


def _warn_of_chatter(build: Build, db: tables.Database, name: str) -> None:
    if count := tables.scalar(db, "SELECT count(*) FROM chatter"):
        build.warn(
            f"{count:,} cached queries of {name} are only its reasoning or preambles, and are left "
            f"out. To generate them again, call it {name}@2 in `servers` and in expand.model."
        )


def _count_skipped(build: Build, db: tables.Database) -> None:
    by_reason = "SELECT reason, sum(passages)::BIGINT AS passages FROM skipped GROUP BY reason"
    rows = list(tables.rows(db, f"{by_reason} ORDER BY reason"))
    build.record("skipped_passages", NAME, (row | {"stage": _EXPANSIONS.kind} for row in rows))
    if listed := ", ".join(f"{row['passages']:,} of {row['reason']}" for row in rows):
        progress.say(f"Doc2query skips the passages that are not prose: {listed}.")


@contextmanager
def indexed_queries(
    searcher: Searcher, scratch: Path
) -> Iterator[Callable[[Any], list[list[str]]]]:
    """Yields a function from catalog rows to the queries that are indexed with each."""

    def look_up(rows: np.ndarray) -> list[list[str]]:
        ids = searcher.catalog.passages["passage_id"].take(rows).to_pylist()
        found = dict(db.execute(tables.sql_file("stages/generated_queries"), [ids]).fetchall())
        return [found.get(passage_id) or [] for passage_id in ids]

    with tables.database(scratch, expansions=searcher.folder / "expansions.parquet") as db:
        Table(searcher.folder, "passages").view(db)
        yield look_up


def new_questions(build: Build, passages: list[Row], memos: Memos) -> Iterator[tuple[Row, str]]:
    """For evaluation: a question for each passage, which is none of its indexed `queries`."""
    if not (generator := GENERATOR.of(build.setup)):
        return
    spec = generator.model_copy(update={"seed": generator.seed + 1, "queries": _QUESTIONS_TRIED})
    text_of = {digest(row["text"]): row["text"] for row in passages}

    def generate(keys: list[str]) -> list[Answer]:
        answers: list[Answer] = []
        with (
            closing(load_generator(spec, build.runtime)) as model,
            progress.bar("synthesize", len(keys), "passages") as bar,
        ):
            for expansion in model.generate([text_of[key] for key in keys]):
                answers.append((expansion.queries, 0))
                bar.update()
        return answers

    written = dict(zip(text_of, memos.get(_QUESTIONS, spec, list(text_of), generate), strict=True))
    for row in passages:
        indexed = {query.lower() for query in row["queries"]}
        unseen = [q for q in written[digest(row["text"])][0] if q.lower() not in indexed]
        yield from ((row, question) for question in unseen[:1])


_EXPAND = model_stage("expand", "Generate queries for new passages.", generating)
STAGES = _EXPAND, model_stage("refine", "Score the generated queries.", _scoring, _EXPAND)


class _Doc2query(Signal):
    settings, tuned_under, pinned = (SETTINGS,), (SETTINGS.name,), (GENERATOR, _FILTER)
    stages, stores = STAGES, (_EXPANSIONS, _SCORES, _QUESTIONS)

    def models(self, recipe: Recipe) -> dict[roles.Role, list[str]]:
        own = SETTINGS.of(recipe)
        named = {_ROLE: [own.model], _FILTER_ROLE: [own.filter_model] * (own.keep < 1)}
        return named if own.enabled else {}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        if not (own := SETTINGS.of(recipe)).enabled:
            return {}
        model = models[own.model]
        prompt = default_prompt(model) if own.prompt is None else own.prompt
        spec = GeneratorSpec(model=model, prompt=prompt, queries=own.queries, seed=own.seed)
        return {
            GENERATOR.name: spec,
            _FILTER.name: models[own.filter_model] if own.keep < 1 else None,
        }


SIGNAL = _Doc2query()
