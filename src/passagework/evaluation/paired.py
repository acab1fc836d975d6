"""Two-sided paired t-tests of several rankings against one baseline."""

from collections.abc import Sequence

import numpy as np

from passagework.workspace.tables import Row


def against_baseline(baseline: Sequence[float], others: Sequence[Sequence[float]]) -> list[Row]:
    """Each sequence has a score for each query. `p_holm` is corrected over all the `others`."""
    tests = [_test(np.subtract(scores, baseline)) for scores in others]
    if len(baseline) > 1:
        highest = 0.0
        for place, test in enumerate(sorted(tests, key=lambda test: test["p_value"])):
            highest = max(highest, test["p_value"] * (len(tests) - place))
            test["p_holm"] = min(1.0, highest)
    return tests


def _test(gains: np.ndarray) -> Row:
    from scipy.special import stdtr, stdtrit

    mean, df = float(gains.mean()), len(gains) - 1
    counts = {"difference": mean, "wins": int(sum(gains > 0)), "losses": int(sum(gains < 0))}
    if not df:
        return counts
    error = float(gains.std(ddof=1) / np.sqrt(len(gains)))
    margin = float(stdtrit(df, 0.975)) * error
    p_value = float(2 * stdtr(df, -abs(mean) / error) if error else not mean)
    # Every measure runs from 0 to 1, so no difference can be larger.
    ends = {"ci_low": max(-1.0, mean - margin), "ci_high": min(1.0, mean + margin)}
    return counts | ends | {"p_value": p_value}
