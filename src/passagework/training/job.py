"""One training run: what it reads, and the folder that lets it resume."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from passagework.errors import InputError
from passagework.evaluation.judgments import Judged
from passagework.hashing import digest
from passagework.models import hub
from passagework.models.runtime import Runtime
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.signals import doc2query
from passagework.training.options import Options
from passagework.workspace import trained
from passagework.workspace.manifest import Model
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

TRAINED = "trained"
"""The name of the system with the new model in it. Every other one is a baseline."""


class Split(NamedTuple):
    training: list[Judged]
    watched: list[Judged]
    """The held-out share of what is trained on, for the learning curve."""
    others: list[Judged]
    """The other query sets, which are looked at once, at the end."""

    @property
    def held_out(self) -> list[Judged]:
        return self.watched + self.others


class Score(NamedTuple):
    system: str
    query: Judged
    measure: str
    value: float


class Measured(NamedTuple):
    scores: list[Score]
    """The first one's measure is the part's main measure."""
    terms: Iterable[Row] = ()


@dataclass
class Job:
    workspace: Workspace
    recipe: Recipe
    options: Options
    base: Model | None
    searcher: Searcher
    folder: Path
    documents: set[int] = field(default_factory=set)
    """The numbers of those that training has read."""

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.workspace.root, self.recipe.device, self.recipe.fused_graphs)

    @cached_property
    def device(self) -> str:
        return self.runtime.torch_device()

    def random(self, *purpose: object) -> np.random.Generator:
        """Each use has its own stream, so a resumed run draws what a whole one would."""
        return np.random.default_rng(int(digest(self.options.seed, *purpose), 16))


def base_model(workspace: Workspace, recipe: Recipe, options: Options) -> Model | None:
    """The checkpoint to fine-tune, if the part has one."""
    own = {"doc2query": doc2query.SETTINGS.of(recipe).model, "reranker": recipe.rerank.model}
    if not (name := options.base or own.get(options.part)):
        return None
    if name in recipe.servers:
        raise InputError(f"{name} runs on a server, so it cannot be trained. Give another --base.")
    model = hub.pin([name], workspace.root)[name]
    record = trained.record_of(model, workspace.root)
    if record and record.part != options.part:
        raise InputError(f"{name} is a {record.part}, so no {options.part} can start from it.")
    return model
