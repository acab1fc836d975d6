"""The typed results that stages hand to each other. Their files lie in the run's draft."""

from typing import NamedTuple

from pydantic import BaseModel

from passagework.systems import System
from passagework.workspace.manifest import Coverage, Score, SourceCounts, Verdict


class Result(BaseModel, frozen=True):
    pass


class Done(Result, frozen=True):
    """Of a stage that others name when they need it."""


class Shard(NamedTuple):
    number: int
    size: int = 0
    """Rows of work."""
    unit: str = "passages"
    reused: int = 0
    """Rows that needed no work. A stage's first shard reports them."""
    target: str = ""
    """What the rows are for, in a stage that has several models."""

    @property
    def label(self) -> str:
        work = f"{self.size:,} {self.unit}" if self.size else "nothing to do"
        return f"{self.number}: {work}" + (f", {self.target}" if self.target else "")


class Sharded(Result, frozen=True):
    shards: tuple[Shard, ...]


class Files(Sharded, frozen=True):
    """The sources' files are in the parse cache."""

    listing: str
    """A digest of every file's name, size and time, and how it is to be read."""
    unchanged: bool = False
    """The listing alone proves that the current snapshot is up to date."""


class Recognised(Sharded, frozen=True):
    """Scanned pages are in the OCR cache, as far as the budget allowed."""


class Documents(Result, frozen=True):
    read: int
    documents: int
    rejected: int
    stale: int
    sources: dict[str, SourceCounts]
    scanned: Coverage | None = None


class Passages(Result, frozen=True):
    passages: int


class Encoded(Sharded, frozen=True):
    """A model's outputs are in its cache, as far as the budget allowed."""


class Indexed(Result, frozen=True):
    """A part of the snapshot is written. Validation waits for all of them."""


class TextIndex(Indexed, frozen=True):
    analyzer: str


class Covered(Result, frozen=True):
    coverage: tuple[Coverage, ...]


class Checked(Result, frozen=True):
    objections: tuple[str, ...]
    """Those that the run was told to overrule."""


class Weighed(Result, frozen=True):
    verdict: Verdict


class Validated(Checked, frozen=True):
    pass


class Synthesized(Result, frozen=True):
    pass


class Tuned(Result, frozen=True):
    best: System


class Scores(Result, frozen=True):
    leaderboard: tuple[Score, ...] = ()


class Outcome(Result, frozen=True):
    """The last result of a run."""

    message: str


class Published(Outcome, frozen=True):
    pass
