"""Per-query measures, from ir_measures."""

from collections.abc import Mapping, Sequence

PRIMARY, FIRST = "nDCG@10", "Success@1"
MEASURES = (PRIMARY, "RR@10", "AP", "R@100", FIRST)
# These score passages, as answers.py defines.
ANSWERED, PAGE_RECALL = "Answered", "PageR@10"
RUN_DEPTH = 1000


class Scorer:
    """Scores rankings of one query."""

    def __init__(self, qrels: Mapping[str, int], measures: Sequence[str] = MEASURES) -> None:
        import ir_measures  # A server reads this module's names, and need not have it.

        self._measures = measures
        # trec_eval holds ids as C strings, so it gets numbers in their place.
        self._numbers = {docid: f"j{number}" for number, docid in enumerate(qrels)}
        numbered = {self._numbers[docid]: relevance for docid, relevance in qrels.items()}
        parsed = [ir_measures.parse_measure(measure) for measure in measures]
        self._evaluator = ir_measures.evaluator(parsed, {"q": numbered})

    def __call__(self, docids: Sequence[str]) -> dict[str, float]:
        """A query with no hits scores zero, where trec_eval would leave it out of the mean."""
        values = dict.fromkeys(self._measures, 0.0)
        # What follows the last judged document changes no measure.
        last = max((rank for rank, d in enumerate(docids, 1) if d in self._numbers), default=0)
        docids = docids[:last]
        # Scores are replaced by ranks, or trec_eval would reorder ties.
        run = {self._numbers.get(d, f"u{rank}"): -float(rank) for rank, d in enumerate(docids)}
        if run:
            values |= {str(m.measure): m.value for m in self._evaluator.iter_calc({"q": run})}
        return values
