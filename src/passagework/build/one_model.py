"""What the signals with one model and one index have in common."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from passagework.build import coverage
from passagework.build.job import Encoder, Job
from passagework.build.job_stages import model_stage
from passagework.build.probes import Prober
from passagework.build.signal import Signal
from passagework.build.stage import Stage
from passagework.indexes.ranked import Ranked
from passagework.models.roles import Role
from passagework.models.runtime import Runtime
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.manifest import Model, Setup


class OneModel(Signal):
    """The kind of its first store also names its section, its model, its stage and its folder."""

    retriever: type[Retriever]

    def __init__(self, title: str, section: Settings, multilingual: str, measures: str) -> None:
        """`section` has the keys `enabled` and `model`. `measures` is as for a `Job`."""
        self.name = name = self.stores[0].kind
        self._title, self._measures = title, measures
        self._role = Role(f"{name}.model", multilingual, servable=False)
        self._section: Key[Any] = Key(name, type(section), section)
        self.model: Key[Model | None] = Key(name, Model | None, None)
        self.settings, self.pinned, self.folders = (self._section,), (self.model,), (name,)
        encode = model_stage(name, f"Encode new passages with {title}.", self._jobs)
        self.stages = encode, self.indexing(f"{name}_index", f"Write {title}'s index.", encode)

    def encoder(self, model: Model, runtime: Runtime) -> Encoder:
        raise NotImplementedError

    def indexing(self, name: str, doc: str, encode: Stage) -> Stage:
        """See `index_stage` and `partitioned_index_stage`."""
        raise NotImplementedError

    def open(self, folder: Path, setup: Setup) -> Any:
        """A snapshot's index. Its length is the number of passages in it."""
        raise NotImplementedError

    def find_itself(self, index: Any, output: tables.Row) -> Ranked:
        """Search with a passage's own row of the cache, as deep as `probes.DEPTH`."""
        raise NotImplementedError

    def index(self, searcher: Searcher) -> Any:
        return searcher.once(self, lambda: self.open(searcher.folder, searcher.setup))

    def _jobs(self, recipe: Recipe, setup: Setup) -> list[Job]:
        if not (model := self.model.of(setup)):
            return []
        cached, names = (self.stores[0], (model,), model), (self._measures, self.name, self._title)
        job = Job(*cached, lambda runtime, _: self.encoder(model, runtime), *names)
        return [job._replace(title=self._title, off=f"{self.name}.enabled: false")]

    def models(self, recipe: Recipe) -> dict[Role, list[str]]:
        return {self._role: [self._section.of(recipe).model] * self._section.of(recipe).enabled}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        own = self._section.of(recipe)
        return {self.name: models[own.model]} if own.enabled else {}

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        return (self.retriever(kind=self.name),) if self._section.of(recipe).enabled else ()

    def probes(self, prober: Prober) -> Iterator[tables.Row]:
        for job in coverage.begun(prober.build, self._jobs):
            index = self.index(prober.searcher)
            yield prober.by_output(self.name, len(index), job, partial(self.find_itself, index))
