"""From each query's change in score to one of three verdicts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from passagework.evaluation.judgments import SYNTHETIC
from passagework.recipe import Gate
from passagework.workspace.manifest import NO_WORSE, UNKNOWN, WORSE, Outcome

# In a small corpus any edit is a large share, so this many documents never count against it.
GRACE = 3
# Fewer queries than this can all stay as they were by luck, so they show nothing.
ENOUGH = 30
_SIGNIFICANCE = 0.05
# A generated query stops working when its passage is rewritten, however rightly.
_GENERATED_SIGNIFICANCE = 0.01
# A total that wanders is tested night after night, from its highest point.
_NIGHTLY_SIGNIFICANCE = 0.005
# A running total that is surely a loss is refused at this many margins, so that it never gets to 2.
_SLOW = 1.5
_Z = 1.645
_MOST_ASKED_FOR = 10_000


class Test(NamedTuple):
    verdict: Outcome
    p_value: float
    """Of the test that the loss is larger than the margin."""
    grounds: str
    """If it is worse, by which rule. If it is not known, what would settle it."""


def margin_of(gate: Gate, query_set: str) -> tuple[str, float]:
    if query_set == SYNTHETIC:
        return "gate.synthetic_margin", gate.synthetic_margin
    return "gate.margin", gate.margin


def judge(gains: Sequence[float], query_set: str, gate: Gate, *, lasting: bool = False) -> Test:
    """There is a gain for each query, or for each document that generated queries come from.

    `lasting` gains are running totals, from which sound rewritings are already left out.
    """
    (key, margin), generated = margin_of(gate, query_set), query_set == SYNTHETIC
    loss, p_value = -float(np.mean(gains)), p_worse(gains, margin)
    level = _GENERATED_SIGNIFICANCE if generated else _SIGNIFICANCE
    is_testable = len(gains) >= ENOUGH or not generated
    if is_testable and p_value < level:
        return Test(WORSE, p_value, f"by more than {key} (p = {p_value:.2g})")
    is_widespread = not generated or (lasting and sum(gain < 0 for gain in gains) > GRACE)
    if is_widespread and (grounds := _too_large(loss, margin, gate)):
        return Test(WORSE, p_value, grounds)
    if lasting and is_testable and loss >= _SLOW * margin and p_worse(gains, 0) < level:
        return Test(WORSE, p_value, f"by {_SLOW:g} times {key} or more")
    if len(gains) >= ENOUGH and 1 - p_value < _SIGNIFICANCE:
        return Test(NO_WORSE, p_value, "")
    return Test(UNKNOWN, p_value, _remedy(gains, abs(margin - loss), generated))


def judge_drift(gains: Sequence[float], gate: Gate) -> Test:
    """A running total of judged queries that ordinary edits are part of, so that it wanders."""
    p_value = p_worse(gains, gate.margin)
    if p_value < _NIGHTLY_SIGNIFICANCE:
        return Test(WORSE, p_value, f"by more than gate.margin (p = {p_value:.2g})")
    if grounds := _too_large(-float(np.mean(gains)), gate.margin, gate):
        return Test(WORSE, p_value, grounds)
    return Test(UNKNOWN, p_value, "")


def _too_large(loss: float, margin: float, gate: Gate) -> str | None:
    """The grounds for refusing a loss that need not be proven."""
    is_large = loss >= max(gate.max_loss, 2 * margin) > 0
    return f"by gate.max_loss ({gate.max_loss:g}) or more" if is_large else None


def _remedy(gains: Sequence[float], gap: float, generated: bool) -> str:
    spread = float(np.std(gains, ddof=1)) if len(gains) > 1 else 0
    needed = max(ENOUGH, len(gains) + 1, math.ceil((_Z * spread / max(gap, 1e-6)) ** 2))
    if needed > _MOST_ASKED_FOR:
        return "The loss is too close to the margin for more queries to settle it"
    if generated:
        return (
            f"Queries from about {needed:,} documents would settle it: raise synthetic.passages "
            "if the corpus has that many, or else add judgments"
        )
    return f"About {needed - len(gains):,} more judged queries would settle it"


def p_worse(gains: Sequence[float], margin: float) -> float:
    """The one-sided paired t-test's p-value for "worse by more than `margin`"."""
    from scipy.special import stdtr

    excess = np.array(gains) + margin
    if len(excess) < 2:
        return 1.0
    error = excess.std(ddof=1) / np.sqrt(len(excess))
    if error < 1e-12:
        return float(excess.mean() >= 0)
    return float(stdtr(len(excess) - 1, excess.mean() / error))
