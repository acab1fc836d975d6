"""One model's pass over the corpus."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from passagework import registry
from passagework.build.context import Build
from passagework.models.runtime import Runtime
from passagework.recipe import Recipe
from passagework.schemas import titled
from passagework.workspace import trained
from passagework.workspace.cache import Cache, Store
from passagework.workspace.manifest import Model, Setup, Tier
from passagework.workspace.tables import Database, Row, scan

type Encoder = Callable[[list[Row]], Iterable[Row]]
type Jobs = Callable[[Recipe, Setup], list[Job]]


class Job(NamedTuple):
    store: Store
    """Its kind is the job's stage in the reports."""
    settings: tuple[object, ...]
    """All that its output depends on, but the passage."""
    model: Model
    load: Callable[[Runtime, ExitStack], Encoder]
    """Called only if there is work. The encoder gives a cache row for each passage."""
    measures: str
    """SQL over `passages` and `cached`, whose result is validated with `suite`."""
    signal: str
    """What its output is called in `Retriever.uses`."""
    target: str = ""
    """Tells it from the other jobs of its stage."""
    min_shard: int = 2000
    """Enough passages to repay loading the model."""
    after: "Job | None" = None
    """The job whose output it reads, beside the passage."""
    suite: str = "encodings"
    label: str = ""
    """What validation calls it, if not by its target."""
    expected: Mapping[str, int] = {}
    """The suite's parameters, besides `passages`."""
    sees: Callable[[Build, Database, str], str] | None = None
    """If it reads more than a passage: a query over the named view, with its key as `text_hash`."""
    waits_for: "Job | None" = None
    """The job whose outputs change what it sees."""
    skips: Callable[[Build], Path] | None = None
    """Gives a file with the `key` of each passage that is to have no output."""
    pending: str = "stages/pending_passages"
    """The SQL file that gives the encoder's rows."""
    tier: int = Tier.ENCODINGS
    """Its place in a first build. It never goes before a job that it reads."""
    title: str = ""
    """What progress and the report call its outputs, if not by its stage."""
    off: str = ""
    """The line of the recipe that does without it."""

    @property
    def place(self) -> int:
        return max([self.tier, *(one.place for one in (self.after, self.waits_for) if one)])

    @property
    def stored_view(self) -> str:
        """The name of the view of the passages as they are stored, while it is `viewing`."""
        return "stored_passages" if self.sees else "passages"

    def cache(self, build: Build) -> Cache:
        return build.cache(self.store, *self.settings)

    @contextmanager
    def viewing(self, build: Build, db: Database) -> Iterator[None]:
        """Show its cache as `cached`, and `passages` as it sees them until the block ends."""
        self.cache(build).view(db, "cached")
        if self.skips:  # A key without a part is neither pending nor in `cached`.
            skipped = f"SELECT key FROM {scan([self.skips(build)])}"
            db.execute(f"DELETE FROM cached_keys WHERE key IN ({skipped})")
            db.execute(f"INSERT INTO cached_keys BY NAME {skipped}")
        if self.sees:
            db.execute("ALTER VIEW passages RENAME TO stored_passages")
            db.execute(f"CREATE VIEW passages AS {self.sees(build, db, 'stored_passages')}")
        yield
        if self.sees:
            db.execute("DROP VIEW passages; ALTER VIEW stored_passages RENAME TO passages")

    @contextmanager
    def database(self, build: Build) -> Iterator[Database]:
        with build.database("passages") as db, self.viewing(build, db):
            yield db


def texts(passages: list[Row]) -> list[str]:
    return [titled(passage["title"], passage["text"]) for passage in passages]


def all_jobs(recipe: Recipe, setup: Setup) -> list[Job]:
    """Each comes later than the job that it reads."""
    listed = (s.jobs(recipe, setup) for one in registry.signals().values() for s in one.stages)
    return sorted((job for jobs in listed for job in jobs), key=lambda job: bool(job.after))


def trained_signals(recipe: Recipe, setup: Setup, root: Path) -> set[str]:
    """Those whose model `passagework train` made. They must win on held-out queries to be used."""
    jobs = all_jobs(recipe, setup)
    return {job.signal for job in jobs if trained.record_of(job.model, root)}
