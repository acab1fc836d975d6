"""The lasting baseline: each query's changes, added up since its set was last at its best.

A snapshot carries its totals, so no old snapshot need be kept. Only documents that both sides of a
build have count, so growth and deletion add nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from passagework.evaluation.judgments import SYNTHETIC
from passagework.gating.comparison import Compared, by_unit
from passagework.gating.reading import Reading

FILE = "totals.json"


class Total(BaseModel, frozen=True):
    since: str
    """The snapshot that the gains are counted from."""
    gains: dict[str, float]
    unexcused: dict[str, float] | None = None
    """For judged queries, only the gains that new settings or doubtful edits may have caused."""

    @property
    def is_loss(self) -> bool:
        """Only such a total is carried on."""
        return min(sum(one.values()) for one in (self.gains, self.unexcused or {})) < -1e-9


class Totals(BaseModel, frozen=True):
    sets: dict[str, Total] = {}
    fidelity_lost: float = 0
    renamed: dict[str, str] = {}
    """The present id of each judged document that was renamed."""

    @classmethod
    def read(cls, path: Path | None) -> Self:
        return cls.model_validate_json(path.read_bytes()) if path else cls()

    def accepted(self) -> "Totals":
        """What is published on purpose becomes the baseline."""
        return Totals(renamed=self.renamed)

    def added(
        self,
        name: str,
        parent_id: str,
        compared: list[Compared],
        reading: Reading,
        present: Callable[[str], str | None],
    ) -> Total:
        """`present` gives the draft's id for one of the parent's, if it still has the document."""
        earlier = self.sets.get(name) or Total(since=parent_id, gains={})
        tonight = by_unit((one.unit, one.among_shared) for one in compared)
        if name != SYNTHETIC:
            gains = {unit: earlier.gains.get(unit, 0) + gain for unit, gain in tonight.items()}
            before = earlier.unexcused or earlier.gains
            rest = {one.unit: before.get(one.unit, 0) + one.unexcused for one in compared}
            return Total(since=earlier.since, gains=_loss(gains), unexcused=_loss(rest))
        # A damaged document loses its queries, and must not lose its debt with them.
        owed = {now: gain for old, gain in earlier.gains.items() if gain and (now := present(old))}
        gains = {}
        for docid in tonight | owed:
            if reading.is_edited(docid) and not reading.fault(docid):
                continue  # Its queries were about text that was rightly rewritten.
            gains[docid] = owed.get(docid, 0) + tonight.get(docid, 0)
        return Total(since=earlier.since, gains=_loss(gains))


def _loss(gains: dict[str, float]) -> dict[str, float]:
    """A gain is never spent on a later loss."""
    return gains if sum(gains.values()) < 0 else dict.fromkeys(gains, 0)
