"""From the results that a workflow wants to the stages that make them, in order."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager
from pathlib import Path

from passagework import progress, registry
from passagework.build.context import Build
from passagework.build.results import Result, Shard, Sharded
from passagework.build.stage import Stage
from passagework.machine import cores
from passagework.workers import process_pool
from passagework.workspace.files import remove_tree
from passagework.workspace.root import Workspace

type Need = Stage | type[Result]


def makers(*needs: Need) -> list[Stage]:
    return [stage for stage in registry.stages() if stage.meets(*needs)]


def named(name: str) -> Stage:
    return {stage.name: stage for stage in registry.stages()}[name]


def stages_for(wanted: Need, is_done: Callable[[Stage], object]) -> list[Stage]:
    reached, unseen = set[Stage](), makers(wanted)
    while unseen:
        if (stage := unseen.pop()) not in reached and not is_done(stage):
            reached.add(stage)
            unseen += makers(*stage.needs)
    left, ordered = [stage for stage in registry.stages() if stage in reached], []
    while left:
        ready = (stage for stage in left if not any(other.meets(*stage.needs) for other in left))
        # Models go first, so that no index is written while the budget's clock runs.
        ordered.append(min(ready, key=lambda stage: not stage.runs_model))
        left.remove(ordered[-1])
    return ordered


def make(build: Build, wanted: Need, *, models: bool = True) -> None:
    """Run all that is missing. A result that the workflow kept itself stands in for its stage.

    Without `models`, their work is only planned.
    """

    def is_done(stage: Stage) -> object:
        return build.results(stage.makes, stage.name) or build.results(stage.makes, "")

    for stage in stages_for(wanted, is_done):
        if stage.is_on(build):
            build.lease.check()
            build.keep(result := stage.run(build), stage.name)
            if isinstance(result, Sharded) and (models or not stage.runs_model):
                _run_shards(build, stage, result.shards)
                if stage.join:
                    build.keep(stage.join(build), stage.name)


def planned(build: Build, stage: Stage) -> tuple[Shard, ...]:
    return tuple(shard for one in build.results(Sharded, stage.name) for shard in one.shards)


@contextmanager
def leased(workspace: Workspace, purpose: str, **waiting: bool) -> Iterator[Build]:
    """A run in this one process, which holds the workspace until the block ends."""
    build = Build(workspace, f"{purpose}-{uuid.uuid4().hex[:12]}")
    build.lease.acquire(whole_build=True, **waiting)
    try:
        with build.lease.kept():
            yield build
    finally:
        remove_tree(build.staging)
        build.lease.release()


def _run_shards(build: Build, stage: Stage, shards: tuple[Shard, ...]) -> None:
    if not (shards and stage.run_shard):
        return
    work = stage.name, sum(shard.size for shard in shards), shards[0].unit
    if len(shards) == 1 or stage.runs_model or stage.join:  # Those use every core as it is.
        with progress.stage(*work):
            for shard in shards:
                stage.run_shard(build, shard)
        return
    root, pool = build.workspace.root, process_pool(min(cores(), len(shards)))
    try:
        jobs = {
            pool.submit(_run_quietly, root, build.run, build.variant, stage.name, s): s
            for s in shards
        }
        with progress.bar(*work) as bar:
            for job in as_completed(jobs):
                job.result()
                bar.update(jobs[job].size)
    except BaseException:
        for worker in list(pool._processes.values()):
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _run_quietly(root: Path, run: str, variant: str, name: str, shard: Shard) -> None:
    run_shard = named(name).run_shard
    assert run_shard
    with progress.stage(name, 0, "", hidden=True):
        run_shard(Build(Workspace(root), run, variant), shard)
