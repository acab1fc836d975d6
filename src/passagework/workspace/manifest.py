"""What a snapshot says about itself. Search needs nothing else from the recipe."""

from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import Any, Final, Literal

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from passagework import registry
from passagework.settings import model_of, with_added
from passagework.systems import System

FORMAT_VERSION = 2
BRIEF = "brief"


class Stored(BaseModel, frozen=True):
    pass


class Model(Stored, frozen=True):
    """A checkpoint, pinned to a hub revision or to the digest of a local folder."""

    name: str
    revision: str
    local: bool = False
    languages: tuple[str, ...] = ()
    base: "Model | None" = None
    """What this one is a LoRA adapter for."""
    endpoint: str | None = None
    """The server that runs it, if it does not run here."""
    request: str = Field(default="", exclude_if=lambda given: not given)
    """The recipe's own fields for each request to the server, as JSON."""


class RewriterSpec(Stored, frozen=True):
    model: Model
    timeout: float


class NavigatorSpec(Stored, frozen=True):
    model: Model
    embedder: str
    beam: int
    max_links: int


@cache
def _pinned() -> type[BaseModel]:
    return model_of((key for one in registry.signals().values() for key in one.pinned), Stored)


class Setup(Stored, frozen=True, extra="allow"):
    """How a snapshot's indexes were built and how they rank. Each signal adds its models."""

    language: str
    query_syntax: str
    rerankers: dict[str, Model]
    rewriter: RewriterSpec | None
    reformulator: Model | None = None
    navigator: NavigatorSpec | None = None
    # It is left out when off, since a digest of the setup says whether to tune again.
    context_writer: Model | None = Field(default=None, exclude_if=lambda model: model is None)
    fused_graphs: bool = Field(default=False, exclude_if=lambda on: not on)
    systems: dict[str, System]

    @model_validator(mode="before")
    @classmethod
    def _with_signals(cls, given: Any) -> Any:
        return with_added(cls, _pinned(), given)


class SourceCounts(Stored, frozen=True):
    documents: int
    """Collapsed duplicates count as documents here, since the source still has them."""
    rejected: int


class Score(Stored, frozen=True):
    query_set: str
    system: str
    model_labelled: bool
    means: dict[str, float]


class Tier(IntEnum):
    """The order in which a first build publishes models' outputs. Any number between will do."""

    WORDS = 0
    SCANS = 10
    EMBEDDINGS = 20
    ENCODINGS = 30
    GENERATED = 40
    ALL = 100


class Coverage(Stored, frozen=True):
    stage: str
    target: str
    signal: str
    """Its name in ranking. Empty if no ranking has to allow for gaps in it."""
    passages: int
    covered: int
    unit: str = Field(default="passages", exclude_if=lambda unit: unit == "passages")
    """What the two counts are of."""
    tier: int = Tier.ALL
    title: str = ""
    rate: float | None = None
    """How many a second the model is expected to get through, if that is known."""

    @property
    def is_whole(self) -> bool:
        return self.covered == self.passages

    @property
    def label(self) -> str:
        name = f"{self.stage} ({self.target})" if self.target else self.stage
        share = 100 * self.covered // max(1, self.passages)
        return f"{name}: {self.covered:,} of {self.passages:,} {self.unit}, {share}%"


type Outcome = Literal["first", "no worse", "worse", "not known"]
FIRST: Final = "first"
NO_WORSE: Final = "no worse"
WORSE: Final = "worse"
UNKNOWN: Final = "not known"


class Verdict(Stored, frozen=True):
    outcome: Outcome
    reason: str

    @property
    def label(self) -> str:
        first = self.reason[0] if self.reason.startswith("nDCG") else self.reason[0].upper()
        return f"{self.outcome}. {first}{self.reason[1:]}."


class Manifest(Stored, frozen=True):
    format_version: int = FORMAT_VERSION
    code_version: str
    snapshot_id: str
    parent_id: str | None
    created_at: datetime
    refusal: str | None
    verdict: Verdict | None = None
    """The gate's, if the snapshot came before it."""
    documents: int
    passages: int
    rejected: int
    stale: int
    sources: dict[str, SourceCounts]
    warnings: tuple[str, ...]
    recipe: dict[str, Any]
    setup: Setup
    analyzer: str
    leaderboard: tuple[Score, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    erases: int = 0
    """If a purge made it, the number of purges that had been ordered by then."""
    inputs: dict[str, str]
    """For each part of the snapshot, a digest of what it was made from."""
    files: dict[str, tuple[int, str]]
    """Each file's size and SHA-256."""

    @field_validator("setup", mode="wrap")
    @classmethod
    def _unless_brief(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        """A setup imports every signal, so a brief reading takes only its systems' names."""
        if info.context == BRIEF:
            return Setup.model_construct(systems=dict.fromkeys(given["systems"]))
        return validate(given)
