"""How fast the models go, for estimates of the time that is left."""

import time

from passagework.build.context import Build, StageRun
from passagework.build.results import Shard
from passagework.hashing import digest
from passagework.machine import cores
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Model
from passagework.workspace.outlook import FOLDER, Pace

# Passages a second on one core, as the docs have measured them. They stand in until a model starts.
_RATES = {
    "google/flan-t5-small": 10,
    "ibm-granite/granite-embedding-small-english-r2": 11,
    "sentence-transformers/all-MiniLM-L6-v2": 36,
}


def expected_rate(model: Model) -> float | None:
    rate = None if model.endpoint else _RATES.get(model.name)
    return rate and rate * cores()


def planned(build: Build, stage: str, shards: tuple[Shard, ...]) -> None:
    """`shards` are all of one model's."""
    size = sum(shard.size for shard in shards)
    _note(build, Pace(stage=stage, target=shards[0].target, planned=size), None)


def advanced(build: Build, stage: str, shard: Shard, run: StageRun) -> None:
    done, began = run.computed, run.started
    pace = Pace(stage=stage, target=shard.target, done=done, began=began, ended=time.time())
    _note(build, pace, shard.number)


def _note(build: Build, pace: Pace, shard: int | None) -> None:
    name = digest(pace.stage, pace.target, shard)
    write_text(build.staging / FOLDER / f"{name}.json", pace.model_dump_json())
