"""One run's view of a workspace. Tasks talk to each other only through the files named here."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from passagework.build.results import Result, Tuned
from passagework.errors import InputError
from passagework.hashing import digest
from passagework.models.runtime import Runtime
from passagework.progress import say
from passagework.recipe import Recipe
from passagework.workspace import tables
from passagework.workspace.cache import Cache, Store
from passagework.workspace.files import replacing, share, write_text
from passagework.workspace.lease import Lease
from passagework.workspace.manifest import Manifest, Setup, Tier
from passagework.workspace.parts import SCHEMAS, Table
from passagework.workspace.root import Workspace


class Options(BaseModel, frozen=True):
    full: bool = False
    publish_anyway: bool = False


class Plan(BaseModel, frozen=True):
    """Fixed when a run begins, so that editing the recipe cannot affect a run in progress."""

    snapshot_id: str
    created_at: datetime
    options: Options
    recipe: Recipe
    setup: Setup
    settings: str
    """A digest of everything besides the documents that a snapshot depends on."""
    pointer: int
    parent: Manifest | None
    unreadable: str | None = None
    """The served snapshot, if not even its manifest can be read. There is then no parent."""
    damaged: tuple[str, ...]
    """The parent's damaged files."""
    settles: bool = False
    """Whether it builds the workspace in earnest, and so may settle an earlier refusal."""
    erasing: int = 0
    """The last purge that it replaces the parent for. It may keep no trace of what that had."""
    tier: int = Tier.ALL
    """The models of any later tier wait for a later step."""

    @property
    def served(self) -> str | None:
        return self.parent.snapshot_id if self.parent else self.unreadable

    @property
    def has_work(self) -> bool:
        """Whether there is something to build even if no document or setting has changed."""
        gaps = self.parent and not all(one.is_whole for one in self.parent.coverage)
        return bool(self.damaged or (gaps and self.recipe.budget.minutes != 0))


class _Input(Result, frozen=True):
    name: str
    made_from: str


class _Warning(Result, frozen=True):
    message: str


@dataclass
class StageRun:
    computed: int = 0
    reused: int = 0
    load_seconds: float = 0
    cache: str | None = None
    started: float = field(default_factory=time.time)

    def model_loaded(self) -> None:
        """Restart the clock: a stage's time leaves out loading its model."""
        now = time.time()
        self.load_seconds, self.started = now - self.started, now


class Build:
    def __init__(self, workspace: Workspace, run: str, variant: str = "") -> None:
        """Each `variant` of a comparison is staged apart, under its run's lease."""
        self.workspace = workspace
        self.run, self.variant = run, variant
        self.lease = Lease(workspace.lease, run)
        self.staging = workspace.staging / digest(run)[:16] / variant
        self.draft = self.staging / "snapshot"
        self.scratch = self.staging / "scratch"

    @cached_property
    def plan(self) -> Plan:
        try:
            return Plan.model_validate_json((self.staging / "plan.json").read_bytes())
        except FileNotFoundError:
            raise InputError("This run has ended. Start a new one: it reuses the work.") from None

    def save_plan(self, plan: Plan) -> None:
        write_text(self.staging / "plan.json", plan.model_dump_json())

    @property
    def recipe(self) -> Recipe:
        return self.plan.recipe

    @property
    def setup(self) -> Setup:
        """The planned setup, with the tuned system in place once there is one."""
        setup = self.plan.setup
        for tuned in self.results(Tuned):
            setup = setup.model_copy(update={"systems": setup.systems | {"best": tuned.best}})
        return setup

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.workspace.root, self.recipe.device, self.recipe.fused_graphs)

    def cache(self, store: Store, *settings: object) -> Cache:
        return store.open(self.workspace.cache, *settings)

    def table(self, name: str) -> Path:
        return self.draft / f"{name}.parquet"

    def stored(self, name: str) -> Table:
        """The draft's documents or passages, which may be more than one file."""
        return Table(self.draft, name)

    @contextmanager
    def database(self, *names: str) -> Iterator[tables.Database]:
        """A DuckDB with a view over each of the draft's named tables."""
        with tables.database(self.scratch) as db:
            for name in names:
                if name in SCHEMAS:
                    self.stored(name).view(db)
                else:
                    tables.view(db, name, self.table(name))
            yield db

    def parent_file(self, name: str) -> Path | None:
        """A file or folder of the current snapshot, if it is there and undamaged."""
        parent = self.plan.parent
        if parent is None or not _under(name, parent.files) or _under(name, self.plan.damaged):
            return None
        return self.workspace.snapshots / parent.snapshot_id / name

    def parent_table(self, name: str) -> Table | None:
        """As `parent_file`, for its documents or passages."""
        first = self.parent_file(f"{name}.parquet")
        return (
            None
            if not first or _under(f"{name}.parts", self.plan.damaged)
            else Table(first.parent, name)
        )

    def declare(self, name: str, *inputs: object) -> bool:
        """Say what `name` is made from. Returns whether the parent's was made from the same."""
        made_from = digest(*inputs)
        self.keep(_Input(name=name, made_from=made_from), name)
        parent = None if self.plan.options.full else self.plan.parent
        return parent is not None and parent.inputs.get(name) == made_from

    def has_same_settings(self) -> bool:
        """Whether the parent was validated under this run's recipe, models and judgments."""
        return self.declare("validation", self.plan.settings)

    def carry(self, *names: str) -> None:
        """Declare what the parent did of these."""
        for name, made_from in self.plan.parent.inputs.items() if self.plan.parent else ():
            if name in names:
                self.keep(_Input(name=name, made_from=made_from), name)

    def inherit(self, name: str, *inputs: object) -> bool:
        """Declare a file or folder, and share the parent's if that is the same and undamaged."""
        if not self.declare(name, *inputs) or (original := self.parent_file(name)) is None:
            return False
        for path in filter(Path.is_file, [original, *original.rglob("*")]):
            share(path, self.draft / name / path.relative_to(original))
        return True

    def inherit_table(self, name: str, *inputs: object) -> bool:
        """As `inherit`. A purge shares none that still stores rows that are gone."""
        is_same, table = self.declare(f"{name}.parquet", *inputs), self.parent_table(name)
        if not is_same or table is None or (self.plan.erasing and table.gone.exists()):
            return False
        table.share(self.draft)
        return True

    @property
    def inputs(self) -> dict[str, str]:
        return dict(sorted((one.name, one.made_from) for one in self.results(_Input)))

    def keep(self, result: Result, name: str = "") -> None:
        """Leave a result for later tasks. A named one also counts as each of its base classes."""
        kinds = takewhile(lambda kind: kind is not Result, type(result).__mro__)
        for kind in kinds if name else [type(result)]:
            write_text(self._results(kind) / f"{digest(name)}.json", result.model_dump_json())

    def results[R: Result](self, kind: type[R], name: str | None = None) -> list[R]:
        """Those that are kept of this class and its subclasses: all, or the one of that name."""
        paths = self._results(kind).glob(f"{'*' if name is None else digest(name)}.json")
        return [kind.model_validate_json(path.read_bytes()) for path in sorted(paths)]

    def result[R: Result](self, kind: type[R]) -> R:
        (only,) = self.results(kind)
        return only

    def _results(self, kind: type) -> Path:
        return self.staging / "results" / f"{kind.__module__}.{kind.__name__}"

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(sorted(one.message for one in self.results(_Warning)))

    def warn(self, message: str, *, aloud: bool = True) -> None:
        if message not in self.warnings:
            if aloud:
                say(f"Warning: {message}")
            self.keep(_Warning(message=message), message)

    def fact_file(self, table: str, name: str) -> Path:
        """Where a task leaves rows for a report table. A retry overwrites them."""
        return self.staging / "facts" / table / f"{digest(name)}.parquet"

    def record(self, table: str, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if listed := list(rows):
            with replacing(self.fact_file(table, name)) as temporary:
                pq.write_table(pa.Table.from_pylist(listed), temporary)

    def uses_file(self, cache: str, user: str) -> Path:
        """Where a task lists the keys that it used from a cache, for retention to keep."""
        return self.draft / "uses" / f"{cache}.{user}.parquet"

    @contextmanager
    def timed(self, stage: str, shard: int = 0) -> Iterator[StageRun]:
        run = StageRun()
        yield run
        row = {
            "stage": stage,
            "shard": shard,
            "computed": run.computed,
            "reused": run.reused,
            "seconds": time.time() - run.started,
            "load_seconds": float(run.load_seconds),
            "started_at": datetime.fromtimestamp(run.started, UTC).replace(tzinfo=None),
        } | ({"cache": run.cache} if run.cache else {})
        self.record("stage_runs", f"{stage} {shard}", [row])


def _under(name: str, files: Iterable[str]) -> list[str]:
    return [file for file in files if file == name or file.startswith(f"{name}/")]
