"""What can be searched now, and how long the models will take over the rest."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from passagework.workspace.manifest import Coverage, Manifest, Stored
from passagework.workspace.root import Workspace

FOLDER = "pace"


class Pace(Stored, frozen=True):
    """A running build's note, in its staging folder, of a model's plan or of one shard's work."""

    stage: str
    target: str
    planned: int = 0
    done: int = 0
    began: float = 0
    ended: float = 0


class Left(NamedTuple):
    """One model's remaining work."""

    name: str
    amount: int
    unit: str
    seconds: float | None
    measured: bool
    """Whether the time is by this build's own rate, and not the benchmark's."""


def live_paces(workspace: Workspace) -> list[Pace]:
    found = []
    with suppress(FileNotFoundError):  # The run has just ended.
        for path in workspace.staging.glob(f"*/{FOLDER}/*.json"):
            found.append(Pace.model_validate_json(path.read_bytes()))
    return found


def to_come(manifest: Manifest, paces: Iterable[Pace] = ()) -> list[Left]:
    """In the order in which it will be published."""
    paces, gaps = list(paces), (one for one in manifest.coverage if not one.is_whole)
    return [
        _left(_name(one, manifest), one, paces) for one in sorted(gaps, key=lambda one: one.tier)
    ]


def _left(name: str, gap: Coverage, paces: list[Pace]) -> Left:
    own = [one for one in paces if (one.stage, one.target) == (gap.stage, gap.target)]
    amount, rate = gap.passages - gap.covered, gap.rate
    if own:
        amount = max(0, sum(one.planned - one.done for one in own))
    if shards := [one for one in own if one.done and one.ended > one.began]:
        seconds = max(one.ended for one in shards) - min(one.began for one in shards)
        rate = sum(one.done for one in shards) / seconds
    return Left(name, amount, gap.unit, amount / rate if rate else None, bool(shards))


def _name(one: Coverage, manifest: Manifest) -> str:
    has_twin = sum(other.title == one.title for other in manifest.coverage) > 1
    return (one.title or one.stage) + f" ({one.target})" * bool(has_twin and one.target)


def searchable(manifest: Manifest) -> str:
    whole = [_name(one, manifest) for one in manifest.coverage if one.is_whole and one.covered]
    means = f"by their words, with {', '.join(whole)}" if whole else "by their words alone"
    return f"{manifest.documents:,} document{'s' * (manifest.documents != 1)}, {means}"


def describe(left: Left) -> str:
    if not left.amount:
        return f"{left.name}: computed, and not yet published"
    time = "its time is known once it starts"
    if left.seconds is not None:
        basis = "this build's rate" if left.measured else "the benchmark's rate on a CPU"
        time = f"about {_rounded(left.seconds)} at {basis}"
    return f"{left.name}: {left.amount:,} {left.unit}, {time}"


def _rounded(seconds: float) -> str:
    for length, unit in ((86_400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
