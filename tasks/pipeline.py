"""The steps of a build. The DAG runs each in a process of its own; `build` runs them in order."""

import uuid
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path

from passagework import progress
from passagework.build.context import Build, Options
from passagework.build.shards import Shard
from passagework.recipe import Recipe
from passagework.tasks import (
    begin,
    chunk,
    collect,
    embed,
    evaluate,
    expand,
    gate,
    index_faiss,
    index_lucene,
    ingest,
    publish,
    refine,
    scan,
    synthesize,
    tune,
    validate,
)
from passagework.workers import cores, process_pool
from passagework.workspace.files import remove_tree
from passagework.workspace.root import Workspace

type Planner = Callable[[Build], list[Shard]]

SHARDED: dict[str, tuple[Planner, Callable[[Build, int], None]]] = {
    "ingest": (scan.plan, ingest.run),
    "chunk": (chunk.plan, chunk.run),
    "expand": (expand.plan, expand.run),
    "refine": (refine.plan, refine.run),
    "embed": (embed.plan, embed.run),
}
# A step that returns a message ends the run with it.
SINGLE: dict[str, Callable[[Build], str | None]] = {
    "collect": collect.run,
    "passages": chunk.assemble,
    "lucene": index_lucene.run,
    "faiss": index_faiss.run,
    "validate": validate.run,
    "synthesize": synthesize.run,
    "tune": tune.run,
    "evaluate": evaluate.run,
    "gate": gate.run,
    "publish": publish.run,
}
ORDER = (
    "ingest", "collect", "chunk", "passages", "embed", "expand", "refine", "lucene", "faiss",
    "validate", "synthesize", "tune", "evaluate", "gate", "publish",
)  # fmt: skip
# A shard of these uses one core, so they run side by side. A model's shard uses every core.
_SINGLE_THREADED = {"ingest", "chunk"}


def build_workspace(workspace: Workspace, options: Options, recipe: Recipe | None = None) -> str:
    """Run every step, and return the outcome in a sentence. By default the recipe is its own."""
    build = Build(workspace, f"build-{uuid.uuid4().hex[:12]}")
    build.lease.acquire(whole_build=True)
    try:
        with build.lease.kept():
            outcome = begin.begin(build, options, recipe=recipe)
            steps = iter(ORDER)
            while outcome is None:
                outcome = run_step(build, next(steps))
        return outcome
    finally:
        finish(build)


def run_step(build: Build, step: str) -> str | None:
    """Run a step with all its shards. Returns why the run ends here, if it does."""
    build.lease.check()
    if step in SINGLE:
        return SINGLE[step](build)
    _run_stage(build, step)
    return None


def finish(build: Build) -> None:
    remove_tree(build.staging)
    build.lease.release()


def _run_stage(build: Build, stage: str) -> None:
    plan, run = SHARDED[stage]
    shards = plan(build)
    if len(shards) == 1 or stage not in _SINGLE_THREADED:
        with progress.stage(stage, sum(shard.size for shard in shards), shards[0].unit):
            for shard in shards:
                run(build, shard.number)
        return
    root, pool = build.workspace.root, process_pool(min(cores(), len(shards)))
    try:
        jobs = {pool.submit(_run_quietly, root, build.run, stage, s.number): s for s in shards}
        with progress.bar(stage, sum(shard.size for shard in shards), shards[0].unit) as bar:
            for job in as_completed(jobs):
                job.result()
                bar.update(jobs[job].size)
    except BaseException:
        for worker in list(pool._processes.values()):
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _run_quietly(root: Path, run: str, stage: str, number: int) -> None:
    with progress.stage(stage, 0, "", hidden=True):
        SHARDED[stage][1](Build(Workspace(root), run), number)
