"""The settings in a workspace's recipe.yaml. docs/recipe.md describes each key."""

import re
from functools import cache
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    HttpUrl,
    JsonValue,
    field_serializer,
    field_validator,
    model_serializer,
    model_validator,
)

from passagework import registry
from passagework.settings import Name, OneOrMore, Settings, Share, Shorthand, model_of, with_added
from passagework.systems import System

# English, and the codes in Anserini's AnalyzerMap.
LANGUAGES = (
    "ar", "bn", "da", "de", "en", "es", "fa", "fi", "fr", "hi", "hu", "id", "it",
    "ja", "ko", "nl", "no", "pl", "pt", "ru", "sv", "te", "th", "tr", "uk", "zh",
)  # fmt: skip


class Ingest(Settings):
    id_field: str | None = None
    title_field: str | None = None
    text_field: OneOrMore[str] = ()
    id_from_stem: bool = False
    id_prefix: str = ""
    exclude: OneOrMore[str] = ()
    encoding: str = "auto"
    # These are left out at their defaults, since the options are part of the parse cache's key.
    feed: bool = Field(default=False, exclude_if=lambda on: not on)
    keep: OneOrMore[str] = Field(default=(), exclude_if=lambda given: not given)
    drop: OneOrMore[str] = Field(default=(), exclude_if=lambda given: not given)
    formats: dict[str, Name] = Field(default={}, exclude_if=lambda given: not given)
    gitignore: bool = Field(default=True, exclude_if=lambda on: on)
    url_prefix: str | None = Field(default=None, exclude_if=lambda given: given is None)

    @field_validator("encoding")
    @classmethod
    def _old_default(cls, encoding: str) -> str:
        """Earlier releases wrote this into every recipe, so it is nobody's choice."""
        return "auto" if encoding == "utf-8-sig" else encoding

    @field_validator("keep", "drop")
    @classmethod
    def _are_selectors(cls, selectors: tuple[str, ...]) -> tuple[str, ...]:
        for selector in selectors:
            import cssselect

            try:
                cssselect.HTMLTranslator().css_to_xpath(selector)
            except (cssselect.SelectorError, RecursionError):
                raise ValueError(f"{selector!r} is not a CSS selector that can be used") from None
        return selectors

    @field_validator("formats")
    @classmethod
    def _by_suffix(cls, formats: dict[str, str]) -> dict[str, str]:
        """`*.CONF`, `.conf` and `conf` are one suffix."""
        return {f".{suffix.lstrip('*.').lower()}": name for suffix, name in formats.items()}


class Source(Shorthand):
    path: Name
    connection: str | None = None
    ingest: Ingest | None = None

    @field_serializer("ingest")
    def _only_overrides(self, ingest: Ingest | None) -> Any:
        return ingest and {key: getattr(ingest, key) for key in sorted(ingest.model_fields_set)}


class Ocr(Settings):
    # The presets turn it on. A recipe from before this key must not start days of work unasked.
    enabled: bool = False


class Duplicates(Settings):
    collapse: Literal["none", "exact", "near"] = "none"
    threshold: float = Field(default=0.8, ge=0.5, le=1)


class Chunk(Settings):
    unit: Literal["passage", "document"] = "passage"
    max_words: int = Field(default=250, ge=1, le=100_000)
    overlap: int = Field(default=0, ge=0)
    split_at_headings: bool = False
    # The presets turn it on. It is left out when off, since this section keys the chunk cache.
    structure: bool = Field(default=False, exclude_if=lambda on: not on)

    @model_validator(mode="after")
    def _overlap_is_bounded(self) -> Self:
        if self.overlap * 2 > self.max_words:
            raise ValueError("overlap can be at most half of max_words")
        return self


class Rewrite(Settings):
    enabled: bool = False
    model: Name = "google/flan-t5-base"
    timeout: float = Field(default=10, gt=0)


class Rerank(Settings):
    enabled: bool = True
    model: Name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    depth: int = Field(default=20, ge=1, le=1000)
    blend: Share = 0


class Reformulate(Settings):
    model: Name | None = None


class Navigate(Settings):
    model: Name | None = None
    beam: int = Field(default=4, ge=1, le=64)
    max_links: int = Field(default=4, ge=1, le=16)


class Server(Shorthand):
    url: HttpUrl
    request: dict[str, JsonValue] | None = None

    @field_validator("request")
    @classmethod
    def _only_adds(cls, request: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if ours := sorted({"model", "messages", "prompt", "input", "stream"} & set(request or ())):
            raise ValueError(f"Passagework sets {ours[0]} itself, so leave it out")
        return request

    @model_serializer(mode="wrap")
    def _shortened(self, dump: Any, info: Any) -> Any:
        """In every dump, since reports from before `request` hold a bare URL."""
        return dump(self) if self.request else str(self.url)


class Budget(Settings):
    minutes: float | None = Field(default=None, ge=0)


class Evaluate(Settings):
    words: int = Field(default=1250, ge=1, le=100_000)
    ignore_identical_ids: bool = False


class Tune(Settings):
    enabled: bool = True
    # It is left out at its default, since this section says whether a stored choice still holds.
    measure: Literal["nDCG@10", "Success@1", "Answered", "PageR@10"] = Field(
        default="nDCG@10", exclude_if=lambda measure: measure == "nDCG@10"
    )
    query_set: str | None = None
    latency_ms: float | None = Field(default=None, gt=0)


class Synthetic(Settings):
    passages: int = Field(default=200, ge=0, le=10_000)


class MustFind(Settings):
    query: Name
    docid: Name | None = Field(default=None, exclude_if=lambda given: given is None)
    words: Name | None = Field(default=None, exclude_if=lambda given: given is None)
    k: int = Field(default=10, ge=1, le=1000)

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.docid or re.search(r"\w", self.words or "")):
            raise ValueError("give the docid that the query must find, its words, or both")
        return self


class Gate(Settings):
    max_shrink: Share = 0.25
    max_reject_rise: Share = 0.1
    margin: Share = 0.01
    synthetic_margin: Share = 0.05
    max_loss: Share = 0.1
    max_damage: Share = 0.05
    max_fidelity_loss: Share = 0.02
    if_unknown: Literal["publish", "hold"] = "publish"
    baseline: str | None = None
    must_find: OneOrMore[MustFind] = ()


class Partitions(Settings):
    passages: int = Field(default=250_000, ge=1)

    @property
    def small(self) -> int:
        """An index of up to this many entries is kept in one piece, with no deletions in it."""
        return min(50_000, self.passages)


class Retention(Settings):
    snapshots: int = Field(default=5, ge=1)


class Publish(Settings):
    # The presets turn it on. A recipe from before this key gets one snapshot from each build.
    early: bool = False
    url: str | None = None
    connection: str | None = None

    @field_validator("url")
    @classmethod
    def _is_s3(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"s3://[\w.-]+(/[^*?\[]*)?", url):
            raise ValueError("use a URL like s3://bucket/folder")
        return url


class Notifier(Settings):
    notifier: Name
    arguments: dict[str, Any] = {}


class Airflow(Settings):
    """Read by the DAG file, which holds the same defaults since it cannot import this module."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")] | None = None
    schedule: str | None = None
    candidate_schedule: str | None = None
    verify_schedule: str | None = None
    assets: OneOrMore[str] = ()
    model_pool: Name | None = None
    model_queue: str | None = None
    retries: int = Field(default=2, ge=0)
    timeout_hours: float = Field(default=12, gt=0)
    on_failure: OneOrMore[Notifier] = ()
    on_unknown: OneOrMore[Notifier] = ()

    @field_validator("schedule", "candidate_schedule", "verify_schedule")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        if schedule is not None:
            from croniter import croniter

            if not croniter.is_valid(schedule):
                raise ValueError("use a cron expression such as '0 2 * * *', or @daily")
        return schedule


@cache
def signal_sections() -> type[BaseModel]:
    return model_of((key for one in registry.signals().values() for key in one.settings), Settings)


class Recipe(Settings, extra="allow"):
    """Each signal adds its own sections, and reads them with its `Key`."""

    sources: OneOrMore[Source]
    queries: str | None = None
    qrels: OneOrMore[str] = ()
    model_labelled: bool = False
    language: str = "en"
    mixed_languages: bool = False
    query_syntax: Literal["web", "plain"] = "web"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # The cpu preset turns it on. Without it, an older workspace keeps its scores to the last digit.
    fused_graphs: bool = Field(default=False, exclude_if=lambda on: not on)
    ingest: Ingest = Ingest()
    ocr: Ocr = Ocr()
    duplicates: Duplicates = Duplicates()
    chunk: Chunk = Chunk()
    rerank: Rerank = Rerank()
    rewrite: Rewrite = Rewrite()
    reformulate: Reformulate = Reformulate()
    navigate: Navigate = Navigate()
    budget: Budget = Budget()
    servers: dict[Name, Server] = {}
    systems: dict[Annotated[str, Field(pattern=r"^\w[\w+-]{0,63}$")], System] = {}
    evaluate: Evaluate = Evaluate()
    tune: Tune = Tune()
    synthetic: Synthetic = Synthetic()
    gate: Gate = Gate()
    partitions: Partitions = Partitions()
    retention: Retention = Retention()
    publish: Publish = Publish()
    airflow: Airflow = Airflow()

    @model_validator(mode="before")
    @classmethod
    def _with_signals(cls, given: Any) -> Any:
        return with_added(cls, signal_sections(), given)

    @field_validator("language")
    @classmethod
    def _has_analyzer(cls, language: str) -> str:
        if language.lower() not in LANGUAGES:
            raise ValueError(f"unknown code {language!r}; use one of {', '.join(LANGUAGES)}")
        return language.lower()

    @model_validator(mode="after")
    def _inputs_fit_together(self) -> Self:
        if not self.sources:
            raise ValueError("sources is empty: name a file, folder or URL")
        if len({source.path for source in self.sources}) < len(self.sources):
            raise ValueError("sources names the same path twice")
        if bool(self.queries) != bool(self.qrels):
            raise ValueError("queries and qrels go together: give both or neither")
        if len(self.query_sets) < len(self.qrels):
            raise ValueError("a query set is named after its qrels file, so the names must differ")
        if "synthetic" in self.query_sets:
            raise ValueError("the name 'synthetic' is kept for generated queries: rename the qrels")
        return self

    @property
    def query_sets(self) -> dict[str, str]:
        """Each qrels file by the name of its query set."""
        return {PurePath(path.removesuffix(".gz")).stem: path for path in self.qrels}

    def ingest_options(self, source: Source) -> Ingest:
        """The `ingest` keys, overridden by those that the source sets for itself."""
        given = source.ingest.model_fields_set if source.ingest else ()
        return self.ingest.model_copy(update={key: getattr(source.ingest, key) for key in given})

    @property
    def feeds(self) -> list[str]:
        return [source.path for source in self.sources if self.ingest_options(source).feed]
