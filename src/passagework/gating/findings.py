"""What the gate's tests have found so far, and the verdict that follows."""

from collections.abc import Sequence
from statistics import fmean

from passagework.evaluation.judgments import SYNTHETIC, Judged
from passagework.evaluation.measures import PRIMARY
from passagework.gating.comparison import Change, Compared, by_unit
from passagework.gating.totals import Total
from passagework.gating.verdicts import judge, judge_drift, margin_of
from passagework.recipe import Gate
from passagework.workspace.manifest import FIRST, NO_WORSE, UNKNOWN, WORSE, Verdict
from passagework.workspace.tables import Row

_WORST = 3
_NO_QUERIES = (
    "There are no queries to compare by. Give the recipe queries and qrels, or let "
    "synthetic.passages generate some"
)


class Findings:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.harms: list[str] = []
        self.doubts: list[str] = []
        self._shown: list[str] = []
        self._losses: list[Change] = []
        self.tests: list[Row] = []
        self.changes: list[Row] = []

    def weigh(self, baseline_id: str, queries: Sequence[Judged], compared: list[Compared]) -> None:
        """One query set. Its first measure gives a verdict, and any other can only show harm."""
        name, labelled = queries[0].query_set, "model-labelled " * queries[0].model_labelled
        if not compared:
            self.doubts.append(
                f"No query of {name!r} has a relevant document in both {baseline_id} and the new "
                "snapshot. Judgments of the documents that are there now would settle it"
            )
        for place, measure in enumerate(
            dict.fromkeys(c.measure for one in compared for c in one.changes)
        ):
            pairs = [(one.unit, c) for one in compared for c in one.changes if c.measure == measure]
            before, after = fmean(c.before for _, c in pairs), fmean(c.after for _, c in pairs)
            gains = by_unit((unit, c.after - c.before) for unit, c in pairs)
            test = judge(list(gains.values()), name, self._gate)
            about = {"baseline_id": baseline_id, "query_set": name, "measure": measure}
            self.changes += (about | change._asdict() for _, change in pairs)
            self._losses += (change for _, change in pairs if change.after < change.before)
            means = {"queries": len(pairs), "before": before, "after": after}
            outcome = {
                "p_value": test.p_value,
                "worse": test.verdict == WORSE,
                "verdict": test.verdict,
            }
            self.tests.append(about | means | outcome)
            basis = f"{len(pairs):,} {labelled}{'query' if len(pairs) == 1 else 'queries'}"
            went = f"from {before:.3f} in {baseline_id} to {after:.3f}"
            if test.verdict == WORSE:
                self.harms.append(
                    f"{measure} on {name!r} fell {went}, {test.grounds}, over {basis}"
                )
            elif not place:
                margin = margin_of(self._gate, name)[1]
                said = f"{measure} on {name!r} went {went}, and {basis}"
                if test.verdict == NO_WORSE:
                    self._shown.append(f"{said} show that any loss is under {margin:g}")
                else:
                    self.doubts.append(
                        f"{said} cannot show that any loss is under {margin:g}. {test.grounds}"
                    )

    def weigh_total(self, name: str, total: Total) -> None:
        """A set that this one build has already harmed is not named twice."""
        if not total.gains or any(one["worse"] and one["query_set"] == name for one in self.tests):
            return
        gains = list((total.unexcused or total.gains).values())
        test = judge(gains, name, self._gate, lasting=True)
        if test.verdict != WORSE and total.unexcused:
            test = judge_drift(gains := list(total.gains.values()), self._gate)
        if test.verdict == WORSE:
            basis = "documents' generated queries" if name == SYNTHETIC else "queries"
            self.harms.append(
                f"{PRIMARY} on {name!r} has lost {-fmean(gains):.3f} in all since {total.since}, "
                f"which is {test.grounds.removeprefix('by ')}, over {len(gains):,} {basis}"
            )

    def verdict(self, *, is_first: bool) -> Verdict:
        if self.harms:
            return Verdict(outcome=WORSE, reason="; ".join(self.harms))
        if is_first and not self.tests:
            return Verdict(outcome=FIRST, reason="Nothing was served before")
        if self.doubts or not self._shown:
            return Verdict(outcome=UNKNOWN, reason=". ".join(self.doubts) or _NO_QUERIES)
        return Verdict(outcome=NO_WORSE, reason=". ".join(self._shown))

    def worst(self) -> list[Change]:
        """The queries that lost most, each once."""
        each: dict[str, Change] = {}
        for change in sorted(self._losses, key=lambda one: one.after - one.before):
            each.setdefault(change.query, change)
        return list(each.values())[:_WORST]
