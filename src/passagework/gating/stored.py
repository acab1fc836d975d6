"""Comparing with the scores on file, for when the served snapshot cannot be searched."""

from collections import defaultdict
from collections.abc import Iterator

from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged
from passagework.evaluation.leaders import DEPTH
from passagework.evaluation.measures import PRIMARY, Scorer
from passagework.gating.comparison import Change, Compared
from passagework.ranking.request import Request
from passagework.reports import facts
from passagework.workspace.manifest import SourceCounts
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row


class Stored:
    def __init__(self, workspace: Workspace, snapshot_id: str) -> None:
        self._workspace, self._id = workspace, snapshot_id
        self._scores = {
            (row["query_set"], row["query_id"]): row["value"]
            for row in self._rows("query_scores")
            if (row["system"], row["measure"]) == ("best", PRIMARY)
        }
        self._texts = {(r["query_set"], r["query_id"]): r["query"] for r in self._rows("queries")}
        self._relevant: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for row in self._rows("evidence_ranks"):
            self._relevant[row["query_set"], row["query_id"]][row["docid"]] = row["relevance"]

    def sources(self) -> dict[str, SourceCounts]:
        return {
            row["source"]: SourceCounts(
                documents=row["documents"] + row["collapsed"],
                rejected=row["rejected"] - row["collapsed"],
            )
            for row in self._rows("source_counts")
        }

    def generated(self) -> list[Judged]:
        return [
            Judged(*key, text, self._relevant[key], model_labelled=True)
            for key, text in self._texts.items()
            if key[0] == SYNTHETIC
        ]

    def compared(self, queries: list[Judged], draft: Grader) -> Iterator[Compared]:
        """Only queries that are as they were, and whose relevant documents are all still there."""
        searcher = draft.searcher
        for one in queries:
            key, question = (one.query_set, one.query_id), draft.question(one)
            relevant = {
                d: grade
                for d, grade in question.qrels.items()
                if grade > 0 and searcher.catalog.find(d) is not None
            }
            is_same = relevant and (one.query, relevant) == (
                self._texts.get(key),
                self._relevant[key],
            )
            if is_same and key in self._scores:
                request = Request(searcher, one.query)
                run, _ = question.documents(request, searcher.system("best"), DEPTH)
                after = Scorer(question.qrels, [PRIMARY])(run)[PRIMARY]
                unit = next(iter(relevant)) if one.query_set == SYNTHETIC else one.query_id
                yield Compared(unit, [Change(*key, one.query, PRIMARY, self._scores[key], after)])

    def _rows(self, table: str) -> list[Row]:
        found = facts.table_of_build(self._workspace, table, self._id)
        return found.to_pylist() if found else []
