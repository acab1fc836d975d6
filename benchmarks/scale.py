"""What large builds and their nights cost: `python -m benchmarks.scale [nights] [ten_million]`."""

import json
import random
import resource
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.common import WORK, Bench, made_up_texts, report, write_jsonl
from passagework.workspace.files import fresh_folder

MILLION, TEAMS = 1_000_000, 1000
# A document of 18 sentences makes about four passages of up to 130 words.
_PASSAGES, _SENTENCES = 4, 18
_BUILD = ("-m", "passagework", "build")
rng = random.Random(0)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: float
    written: float
    """These two are in gigabytes."""


def measure(what: str, *arguments: object) -> Cost:
    """Of a Python command and its children. Memory leaves out files that are only mapped."""
    began, peak = time.perf_counter(), 0
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=sys.stderr) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [one.memory_info() for one in (process, *process.children(recursive=True))]
                peak = max(peak, sum(one.rss - one.shared for one in family))
            time.sleep(0.25)
    if process.returncode:
        sys.exit(f"{what} failed.")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    written = (after.ru_oublock - before.ru_oublock) * 512
    cost = Cost(time.perf_counter() - began, cpu, peak / 1e9, written / 1e9)
    report(what, "{:.1f} s ({:.0f} of CPU), {:.2f} GB held, {:.3f} GB written".format(*cost))
    return cost


def at_most(what: str, ratio: float, aim: float, form: str = "{:.1f} times") -> None:
    report(f"  {what}", form.format(ratio), f"at most {form.format(aim)}", ratio <= aim)


class Corpus:
    """A folder with a JSON file for each document, and a feed of changes beside it."""

    def __init__(self, passages: int) -> None:
        self.name, self.count = f"scale-{passages}", passages // _PASSAGES
        self.root, self._sources = WORK / self.name, WORK / f"{self.name}-sources"

    def create(self) -> Bench:
        for name in ("folder", "feed"):
            fresh_folder(self._sources / name)
        for number, text in enumerate(made_up_texts(self.count, _SENTENCES, _SENTENCES)):
            record = {"id": f"d{number}", "text": text, "team": rng.randrange(TEAMS)}
            write_jsonl(self._file(number), [record])
        sources = "--source", self._sources / "folder", "--feed", self._sources / "feed"
        settings = ["chunk.max_words=130"]
        return Bench(self.name, *sources, "--preset", "lexical", settings=settings, cache=None)

    def built(self) -> Path:
        """An earlier run's workspace, if there is one."""
        if not (self.root / "pointer").exists():
            self.create().build()
        return self.root

    def build(self, what: str) -> Cost:
        time.sleep(3)  # Or a file's time would be too fresh to trust.
        return measure(what, *_BUILD, self.root)

    def night(self, edits: int, *, by_feed: bool) -> Cost:
        """Each edited document gets a new first sentence, and so all of its passages change."""
        fed = list((self._sources / "feed").iterdir())
        records = {
            n: json.loads(self._file(n).read_text()) for n in rng.sample(range(self.count), edits)
        }
        for record, text in zip(records.values(), made_up_texts(edits, 1, 1), strict=True):
            record["text"] = f"Revised on night {rng.randrange(10**6)}. {text}. {record['text']}"
        if by_feed:
            write_jsonl(self._sources / "feed" / f"{len(fed)}.jsonl", records.values())
        else:
            for number, record in records.items():
                write_jsonl(self._file(number), [record])
        return self.build(f"  {edits:,} documents edited, in the {'feed' if by_feed else 'folder'}")

    def _file(self, number: int) -> Path:
        return self._sources / "folder" / f"{number // 1000:03}" / f"{number}.jsonl"


def nights() -> None:
    small, large = Corpus(MILLION // 10), Corpus(MILLION)
    few, costs = small.count // 100, []
    for corpus in (small, large):
        bench = corpus.create()
        first = corpus.build(f"A first build of {corpus.count:,} documents")
        costs.append(corpus.night(few, by_feed=True))
    at_most("the same edits on ten times the corpus", costs[1].seconds / costs[0].seconds, 2)
    for by_feed, aim in ((True, 0.05), (False, 0.1)):
        night = large.night(large.count // 100, by_feed=by_feed)
        at_most("  of the first build's time", night.seconds / first.seconds, aim, "{:.1%}")
        at_most("  of its bytes", night.written / first.written, 0.05, "{:.1%}")
    measure("  verify", "-m", "passagework", "verify", large.root)
    report("  passages", f"{bench.sql('SELECT min(passages) FROM snapshots')[0][0]:,}")
    _stages(bench)


def _stages(bench: Bench) -> None:
    stages = "SELECT stage, list(seconds ORDER BY snapshot_id) FROM stage_totals GROUP BY ALL"
    for stage, seconds in sorted(bench.sql(stages), key=lambda row: -row[1][0]):
        report(f"  seconds in {stage}, in each build", ", ".join(f"{s:.1f}" for s in seconds))


def ten_million() -> None:
    """From one file. The passages have ten words, since full ones would take hours and 40 GB."""
    costs = []
    for passages in (MILLION, 10 * MILLION):
        texts = made_up_texts(passages // 20, 20, 20)
        records = (
            {"id": f"d{number}", "text": " ".join(text.replace(".", "").split()[:200])}
            for number, text in enumerate(texts)
        )
        source = write_jsonl(WORK / "scale-short.jsonl", records)
        options = "--source", source, "--preset", "lexical"
        bench = Bench("scale-short", *options, settings=["chunk.max_words=10"], cache=None)
        costs.append(measure(f"A first build of {passages:,} short passages", *_BUILD, bench.root))
        _stages(bench)
    at_most("time at ten times the size", costs[1].seconds / costs[0].seconds, 12)
    at_most("CPU time", costs[1].cpu_seconds / costs[0].cpu_seconds, 12)
    at_most("memory", costs[1].memory, 8, "{:.1f} GB")
    shutil.rmtree(bench.root)
    source.unlink()


PARTS = {part.__name__: part for part in (nights, ten_million)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
