"""Measure a trained Doc2query model: index a snapshot's passages with it, and with its base.

This goes through the workspace's caches, so a build that adopts the model has no more to generate.
"""

from collections import Counter

from passagework.build import retention
from passagework.build.context import Build, Options
from passagework.build.results import Passages, TextIndex
from passagework.build.searching import open_draft
from passagework.evaluation.measures import PRIMARY
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.schemas import titled
from passagework.signals.bm25 import Bm25
from passagework.signals.doc2query import SETTINGS
from passagework.systems import System
from passagework.training.job import TRAINED, Job, Measured, Split
from passagework.training.scoring import score_systems
from passagework.workflows import begin, runner
from passagework.workspace import tables
from passagework.workspace.files import remove_tree, share
from passagework.workspace.manifest import Model
from passagework.workspace.tables import Row

_PLAIN, _EXPANDED = (System(retrievers=(Bm25(doc2query=weight),)) for weight in (0, 1))


def measure(job: Job, data: Split, model: Model) -> Measured:
    assert job.base
    scores, terms, tag = [], [], model.revision
    with runner.leased(job.workspace, "train") as holder:
        retention.clear_leftovers(job.workspace)
        for name, generator in ((TRAINED, model), ("untrained", job.base)):
            build = Build(job.workspace, holder.run)
            try:
                searcher = _index(build, job, generator)
            finally:
                retention.keep_compared(build, f"{tag}-{name}", "training")
            scores += score_systems(searcher, {name: _EXPANDED}, data.held_out, PRIMARY)
            terms.append({"generator": name} | _count_terms(build, searcher))
            remove_tree(build.staging)
        retention.forget_compared(job.workspace, "training", but=tag)
    scores += score_systems(job.searcher, {"bm25": _PLAIN}, data.held_out, PRIMARY)
    return Measured(scores, terms)


def _index(build: Build, job: Job, generator: Model) -> Searcher:
    name = generator.name if generator is not job.base else job.options.base
    sampling = SETTINGS.of(job.recipe).model_dump(
        exclude={"enabled", "keep", "filter_model", "embed", "weight"}
    )
    settings = {
        "sources": job.recipe.sources,
        "language": job.searcher.setup.language,
        "query_syntax": job.searcher.setup.query_syntax,
        "device": job.recipe.device,
        "expand": sampling | ({"model": name} if name else {}),
        "embed": {"enabled": False},
        "rerank": {"enabled": False},
    }
    begin.fix_plan(build, Recipe.model_validate(settings), Options(), None)
    for table in ("documents", "passages", "aliases"):
        share(job.searcher.folder / f"{table}.parquet", build.table(table))
        build.declare(f"{table}.parquet", job.searcher.folder.name)
    build.keep(Passages(passages=len(job.searcher.catalog)))
    runner.make(build, TextIndex)
    return open_draft(build)


def _count_terms(build: Build, searcher: Searcher) -> Row:
    """Terms as the index has them: stemmed, and without stop words."""
    counts = Counter({"passages": 0, "copied": 0, "new": 0})
    with build.database("passages", "expansions") as db:
        query = "SELECT title, text, queries FROM passages JOIN expansions ON key = text_hash"
        for row in tables.rows(db, query):
            own = set(searcher.lucene.terms(titled(row["title"], row["text"])))
            generated = searcher.lucene.terms(" ".join(row["queries"] or ()))
            counts.update(["passages", *("copied" if term in own else "new" for term in generated)])
    return dict(counts)
