"""Setting two ways to do one job side by side: their rates, and their quality on judged data."""

import time
from collections.abc import Callable, Mapping

import ir_measures
import numpy as np

from benchmarks import stock
from benchmarks.common import WORK, data, read_jsonl, report
from benchmarks.stock import Run
from passagework.recipe import Chunk
from passagework.schemas import titled
from passagework.text.passages import cut
from passagework.workspace.files import fresh_folder


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def ratio(stage: str, ours: float, theirs: float, unit: str, aim: float | None = None) -> None:
    """Of two rates."""
    verdict = (f"at least {aim}", ours >= aim * theirs) if aim else ()
    report(
        f"{stage}: {ours:,.3g} against {theirs:,.3g} {unit}", f"{ours / theirs:.2f} times", *verdict
    )


class Data:
    def __init__(self, name: str, documents: int | None = None) -> None:
        folder = data(name)
        self.documents = read_jsonl(folder / "corpus.jsonl.gz")[:documents]
        held = {document["_id"] for document in self.documents}
        self.qrels: dict[str, dict[str, int]] = {}
        for line in (folder / "qrels" / "test.tsv").read_text().splitlines()[1:]:
            query, docid, grade = line.split("\t")
            if docid in held and int(grade) > 0:
                self.qrels.setdefault(query, {})[docid] = int(grade)
        queries = read_jsonl(folder / "queries.jsonl")
        self.queries = {one["_id"]: one["text"] for one in queries if one["_id"] in self.qrels}

    def passages(self) -> dict[str, str]:
        return {
            f"{one['_id']}#{number}": titled(one["title"], one["text"][span.start : span.end])
            for one in self.documents
            for number, span in enumerate(cut(one["text"], (), Chunk(), "en"))
        }

    def bm25(self, passages: Mapping[str, str]) -> Run:
        folder = fresh_folder(WORK / "speed-index")
        stock.write_collection(folder, passages)
        stock.index(folder)
        return stock.search(folder, self.queries, 1000)

    def gap(self, measure: str, ours: Run, theirs: Run) -> tuple[float, float, float]:
        """Our mean, how far it is over theirs, and half of that difference's 95% interval.

        A document scores as its best passage.
        """
        values = []
        for run in (ours, theirs):
            best = {
                query: {key.rpartition("#")[0]: hits[key] for key in sorted(hits, key=hits.get)}
                for query, hits in run.items()
            }
            found = ir_measures.iter_calc([ir_measures.parse_measure(measure)], self.qrels, best)
            values.append([one.value for one in sorted(found)])
        gaps = np.subtract(*values)
        return np.mean(values[0]), gaps.mean(), 1.96 * gaps.std(ddof=1) / len(gaps) ** 0.5

    def held(self, measure: str, ours: Run, theirs: Run) -> None:
        """Report whether quality holds."""
        mean, gap, error = self.gap(measure, ours, theirs)
        what = f"  {measure}: {mean:.4f} against {mean - gap:.4f}"
        report(what, f"{gap:+.4f} ± {error:.4f}", "no more than 0.005 lower", gap >= -0.005)
