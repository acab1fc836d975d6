"""The gate on Cranfield: `python -m benchmarks.gate [year] [damage] [decay]`.

It uses `lexical` on 300 abstracts, with 40 judged queries or with generated ones. Each kind of
damage touches about a tenth of the corpus or more. In `decay`, another 1% of the documents are cut
to five words each night. An ordinary night edits up to 3%, and renames and adds up to 1%.
"""

import random
import shutil
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np

from benchmarks.common import WORK, Bench, data, read_jsonl, report, write_jsonl
from passagework.build.context import Options
from passagework.errors import RefusedError
from passagework.judgments.qrels import read_qrels
from passagework.workflows.build import build_workspace
from passagework.workspace.root import Workspace

type Documents = list[dict[str, str]]

NIGHTS, QUERIES, GENERATED, DOCUMENTS = 365, 40, 50, 300
rng = random.Random(0)


class Corpus:
    """The documents that the first queries were judged on, with others. The rest are to spare."""

    def __init__(self, name: str, *settings: str, judged: bool) -> None:
        folder = data("cranfield")
        qrels = dict(list(read_qrels(folder / "qrels" / "test.tsv").items())[:QUERIES])
        relevant = {docid for grades in qrels.values() for docid in grades}
        everything = [one for one in read_jsonl(folder / "corpus.jsonl.gz") if one["text"]]
        everything.sort(key=lambda one: one["_id"] not in relevant)
        self.documents, self.spare = everything[:DOCUMENTS], everything[DOCUMENTS:]
        self._file = write_jsonl(WORK / f"{name}.jsonl", self.documents)
        options: list[object] = ["--source", self._file, "--preset", "lexical"]
        if judged:
            rows = (
                f"{q} 0 {d} {grade}\n" for q, some in qrels.items() for d, grade in some.items()
            )
            (path := WORK / f"{name}.qrels").write_text("".join(rows))
            options += ["--queries", folder / "queries.jsonl", "--qrels", path]
        self.bench = Bench(
            name, *options, settings=[f"synthetic.passages={GENERATED}", *settings], cache=None
        )
        self.workspace = Workspace(self.bench.root)
        self.refusal(self.documents)

    def refusal(self, documents: Documents) -> str | None:
        write_jsonl(self._file, documents)
        try:
            with redirect_stderr(StringIO()):
                build_workspace(self.workspace, Options())
        except RefusedError as error:
            return str(error).splitlines()[0].partition(": ")[2]
        return None

    def night(self, *, grows: bool) -> None:
        """Up to 3% are edited and 1% renamed, added and deleted. Judged ones are not deleted."""
        documents = self.documents

        def some(share: float) -> list[dict[str, str]]:
            return rng.sample(documents, rng.randint(0, int(share * len(documents))))

        for one in [*some(0.03), rng.choice(documents)]:  # A sentence is added, or replaced.
            sentence = rng.choice(self.spare)["text"].split(" . ")[0]
            one["text"] = f"{one['text'].partition('\n')[0]}\n{sentence} ."
        for one in some(0.01):
            one["_id"] = f"{one['_id'].partition('@')[0]}@{rng.randrange(10**6)}"
        for _ in some(0.01):
            documents.append(self.spare.pop(0) | {"_id": f"new{rng.randrange(10**9)}"})
            if not grows and (added := [d for d in documents if d["_id"].startswith("new")]):
                documents.remove(deleted := rng.choice(added))
                self.spare.append(deleted)


def _megabytes(folder: Path) -> float:
    files = {
        path.stat().st_ino: path.stat().st_size for path in folder.rglob("*") if path.is_file()
    }
    return sum(files.values()) / 1e6


def year() -> None:
    """It has both judged and generated queries. The corpus grows for the first third."""
    rng.seed(1)  # The rule for running totals was worked out on seed 0.
    corpus = Corpus("gate-year", "tune.query_set=synthetic", judged=True)
    refused, seconds, sizes = [], [], []
    for night in range(NIGHTS):
        corpus.night(grows=night < NIGHTS // 3)
        began = time.process_time()
        if reason := corpus.refusal(corpus.documents):
            refused.append(reason)
            print(f"  night {night + 1}: {reason}", flush=True)
            corpus.bench.run("publish").check_returncode()
        seconds.append(time.process_time() - began)
        sizes.append(_megabytes(corpus.bench.root))
    report("Ordinary nights refused", f"{len(refused)} of {NIGHTS}", "none", not refused)
    counts = defaultdict(Counter)
    for name, verdict in corpus.bench.sql("SELECT query_set, verdict FROM gate_tests"):
        counts[name][verdict] += 1
    counts["both"] = Counter(row[0] for row in corpus.bench.sql("SELECT verdict FROM verdicts"))
    for name, found in counts.items():
        report(f"  not known, by {name}", f"{found['not known']} of {NIGHTS}")
    month = NIGHTS // 12
    for what, values in (("CPU seconds a night", seconds), ("Megabytes", sizes)):
        early, late = np.median(values[NIGHTS // 3 :][:month]), np.median(values[-month:])
        report(f"  {what}, in the month after growth and the last", f"{early:.1f}, {late:.1f}")
    for name in ("facts", "reports.duckdb", "cache", "snapshots"):
        path = corpus.bench.root / name
        size = _megabytes(path) if path.is_dir() else path.stat().st_size / 1e6
        report(f"  at the end, {name}", f"{size:.1f} MB, {len(list(path.rglob('*')))} files")


def _some(share: float, change: Callable[[str], str]) -> Callable[[Documents], Documents]:
    return lambda documents: [
        one | {"title": "", "text": change(one["text"])} if rng.random() < share else one
        for one in documents
    ]


def _shuffled(text: str) -> str:
    return " ".join(rng.sample(text.split(), len(text.split())))


def _renamed(documents: Documents) -> Documents:
    return [one | {"_id": f"moved/{one['_id']}"} for one in documents]


DAMAGE: dict[str, Callable[[Documents], Documents]] = {
    "The export stops half way": lambda documents: documents[: len(documents) // 2],
    "A fifth of the texts are empty": _some(0.2, lambda text: ""),
    "Every text is cut to 200 characters": _some(1, lambda text: text[:200]),
    "A fifth are a login page": _some(0.2, lambda text: "Please sign in to view this page."),
    "A third are decoded wrongly": _some(1 / 3, lambda t: t.encode().decode("utf-16", "replace")),
    "A third lose their spaces": _some(1 / 3, lambda text: text.replace(" ", "")),
    "OCR garbles a fifth of the letters": _some(
        1, lambda text: "".join(rng.choice("il1nm") if rng.random() < 0.2 else c for c in text)
    ),
    "Only titles are exported": lambda documents: [d | {"text": d["title"]} for d in documents],
    "A tenth have their words out of order": _some(0.1, _shuffled),
    "A tenth have their punctuation decoded wrongly": _some(
        0.1, lambda text: text.replace(" .", "’.").encode().decode("cp1252")
    ),
    "Every id changes, and a third are cut short": lambda documents: _renamed(
        _some(1 / 3, lambda text: text[:150])(documents)
    ),
    "Ids shift by one row": lambda documents: [
        one | {"_id": documents[place - 1]["_id"]} for place, one in enumerate(documents)
    ],
    "Each document comes five times under new ids": lambda documents: (
        documents + [one | {"_id": f"-{n}-{one['_id']}"} for one in documents for n in range(4)]
    ),
}


def damage() -> None:
    for judged in (False, True):
        corpus, caught = Corpus("gate-damage", judged=judged), 0
        shutil.rmtree(clean := WORK / "gate-clean", ignore_errors=True)
        shutil.copytree(corpus.bench.root, clean)
        halved = _some(0.5, lambda text: "Nothing is left.")
        kinds = DAMAGE | {"The served snapshot is unreadable, and half the texts are gone": halved}
        for name, change in kinds.items():
            if change is halved:
                next(corpus.bench.root.glob("snapshots/00001-*/manifest.json")).write_text("")
            reason = corpus.refusal(change(corpus.documents))
            print(f"  {name}: {(reason or 'PUBLISHED')[:150]}", flush=True)
            caught += reason is not None
            shutil.rmtree(corpus.bench.root)
            shutil.copytree(clean, corpus.bench.root)
        what = f"Kinds of damage refused, {'with' if judged else 'without'} judgments"
        report(what, f"{caught} of {len(kinds)}", "all", caught == len(kinds))


def decay() -> None:
    """Each night, another 1% of the documents are cut to their first five words."""
    for judged, margin in ((False, 0.05), (True, 0.01)):
        settings = "synthetic.passages=200", "tune.enabled=false"
        corpus = Corpus("gate-decay", *settings, judged=judged)
        order, step, night = rng.sample(corpus.documents, DOCUMENTS), DOCUMENTS // 100, 0
        while night < 50 and not (night and corpus.refusal(corpus.documents)):
            for one in order[night * step :][:step]:
                one |= {"title": "", "text": " ".join(one["text"].split()[:5])}
            night += 1
        served = "SELECT sum(change) FROM gate_totals SEMI JOIN report_state USING (snapshot_id)"
        ((change,),) = corpus.bench.sql(served)
        what = f"Decay {'with' if judged else 'without'} judgments: refused on night {night}"
        report(
            what,
            f"{-change:.3f} was served",
            f"under {2 * margin:g}",
            night < 50 and -change < 2 * margin,
        )


PARTS = {part.__name__: part for part in (year, damage, decay)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
