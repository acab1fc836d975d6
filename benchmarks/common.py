"""Workspaces on the public data, kept under benchmarks/work so that model outputs are reused."""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from passagework.reports.database import connect

WORK = Path(__file__).parent / "work"
OUTPUTS = WORK / "outputs"
WHOLE = "chunk.unit=document"


def data(name: str) -> Path:
    if "PASSAGEWORK_DATA" not in os.environ:
        sys.exit("Set PASSAGEWORK_DATA to the folder of public data sets (docs/benchmarks.md).")
    return Path(os.environ["PASSAGEWORK_DATA"]).resolve() / name


def report(what: str, figure: str, aim: str = "", met: bool | None = None) -> None:
    verdict = {None: "", True: "met", False: "MISSED"}[met]
    print(f"{what:<62} {figure:>16}  {aim:<28} {verdict}".rstrip(), flush=True)


def with_interval(values: np.ndarray, digits: int = 3) -> str:
    low, high = bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    return f"{values.mean():.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def read_jsonl(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def made_up_texts(count: int, fewest: int, most: int) -> Iterator[str]:
    """Distinct texts of this many sentences, drawn from SciFact's."""
    documents, rng = read_jsonl(data("scifact") / "corpus.jsonl.gz"), random.Random(0)
    sentences = [one for document in documents for one in document["text"].split(". ")]
    for _ in range(count):
        yield ". ".join(rng.choices(sentences, k=rng.randint(fewest, most)))


def write_jsonl(path: Path, records: Iterable[dict[str, Any]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


# For a benchmark that reads the scores or the times of one whole snapshot.
ONE_STEP = "publish.early=false"


class Bench:
    """A new workspace. It starts with the model outputs in `cache`; OUTPUTS has all so far."""

    def __init__(
        self, name: str, *options: object, settings: Iterable[str], cache: Path | None
    ) -> None:
        self.root = WORK / name
        shutil.rmtree(self.root, ignore_errors=True)
        assignments = [part for setting in settings for part in ("--set", setting)]
        self.run("init", *options, *assignments).check_returncode()
        if cache:
            _link_parts(cache, self.root / "cache")

    def run(self, command: str, *arguments: object) -> subprocess.CompletedProcess[str]:
        line = [sys.executable, "-m", "passagework", command, self.root, *arguments]
        return subprocess.run(list(map(str, line)), stdout=subprocess.PIPE, text=True, check=False)

    def build(self) -> float:
        """Returns the seconds that the whole command took."""
        began = time.perf_counter()
        self.run("build").check_returncode()
        seconds = time.perf_counter() - began
        _link_parts(self.root / "cache", OUTPUTS)
        return seconds

    def train(self, part: str, *options: object) -> None:
        line = [sys.executable, "-m", "passagework", "train", part, self.root, *options]
        began = time.perf_counter()
        subprocess.run(list(map(str, line)), stdout=sys.stderr, check=True)
        report(f"Time to train and measure a {part}", f"{time.perf_counter() - began:.0f} s")
        _link_parts(self.root / "cache", OUTPUTS)

    def sql(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with connect(self.root / "reports.duckdb") as db:
            return db.execute(query, parameters).fetchall()

    def scores(self, measure: str = "nDCG@10", query_set: str = "test") -> dict[str, float]:
        query = "SELECT system, value FROM leaderboard WHERE measure = ? AND query_set = ?"
        return dict(self.sql(query, measure, query_set))


def judged(
    name: str,
    dataset: str,
    preset: str,
    *settings: str,
    sets: str = "test",
    cache: Path | None = OUTPUTS,
    corpus: Path | None = None,
) -> Bench:
    """A built workspace on a data set in BEIR's layout, or on `corpus` with its judgments."""
    folder = data(dataset)
    qrels = [folder / "qrels" / f"{one}.tsv" for one in sets.split()]
    corpus = corpus or folder / "corpus.jsonl.gz"
    inputs = ["--source", corpus, "--queries", folder / "queries.jsonl"]
    settings = ONE_STEP, *settings
    bench = Bench(
        name, *inputs, "--qrels", *qrels, "--preset", preset, settings=settings, cache=cache
    )
    bench.build()
    return bench


def _link_parts(source: Path, target: Path) -> None:
    for part in source.glob("*-*/[0-9]*.parquet"):
        link = target / part.relative_to(source)
        if not link.exists() and not part.parent.name.startswith("chunk"):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(part)
