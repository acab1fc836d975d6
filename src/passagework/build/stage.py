"""What a stage declares. The runner and the DAGs work out the order from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from passagework.build.context import Build
from passagework.build.job import Jobs
from passagework.build.results import Result, Shard
from passagework.workspace.cache import Store
from passagework.workspace.root import Workspace


class NothingToDo(Exception):
    """Ends the run as a success. Its message says why."""


class Forecast(NamedTuple):
    passages: int
    size: float
    """In bytes."""
    rate: float
    """Passages a second on two cores, from benchmarks/scale.py, until a workspace has its own."""


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    doc: str
    needs: "tuple[Stage | type[Result], ...]"
    """It follows these stages, and all that make one of these results or a subclass of one."""
    makes: type[Result]
    run: Callable[[Build], Result]
    run_shard: Callable[[Build, Shard], None] | None = None
    """If there is one, `run` only plans: it returns `Sharded`."""
    join: Callable[[Build], Result] | None = None
    """If there is one, `run` may do all the work itself. If it returns `Sharded`, this ends it."""
    enabled: Callable[[Build], bool] | None = None
    """Asked as soon as the run has its plan. A stage that is off makes no result."""
    runs_model: bool = False
    """It uses every core or the GPU, so its shards take turns, in Airflow's model pool."""
    connects: bool = False
    """It needs the credentials of the recipe's Connections."""
    jobs: Jobs = lambda recipe, setup: []
    stores: tuple[Store, ...] = ()
    erase: Callable[[Workspace, frozenset[str], Path], dict[str, int]] | None = None
    """Removes some documents from all that it keeps outside of its stores and of snapshots.

    It is given a scratch folder, and returns counts for the purge's receipt.
    """
    forecast: Callable[[Build, int, Mapping[str, int]], Forecast] | None = None
    """For a dry run, from the number of changed passages and of those that wait for each job."""

    def meets(self, *needs: "Stage | type[Result]") -> bool:
        return any(issubclass(self.makes, n) if isinstance(n, type) else n is self for n in needs)

    def is_on(self, build: Build) -> bool:
        return self.enabled is None or self.enabled(build)
