"""The server under load: `python -m benchmarks.serving [throughput] [endurance]`.

No search here is answered from the cache.
"""

import itertools
import json
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import psutil

from benchmarks import load
from benchmarks.common import (
    WHOLE,
    WORK,
    Bench,
    data,
    read_jsonl,
    report,
    write_jsonl,
)
from benchmarks.load import RELEASE, Reply, drive, for_seconds, new_queries, search, serving
from passagework.indexes.java import java_home
from passagework.workspace.files import fresh_folder

CLIENTS, SEARCHES, CYCLES = 32, 1_000_000, 10
WARMING_SECONDS, TURNS, TURN_SECONDS = 30, 8, 2
_PLAIN = "tune.enabled=false", "synthetic.passages=0"


class _Side(NamedTuple):
    port: int
    request: Callable[[str], bytes]


def _rates(sides: dict[str, _Side]) -> list[float]:
    """Searches a second, once warm. The sides take turns, since a machine's speed drifts."""
    requests = {name: map(side.request, new_queries()) for name, side in sides.items()}
    replies, seconds = defaultdict[str, list[Reply]](list), defaultdict[str, float](float)
    for name, (port, _) in sides.items():
        drive(port, for_seconds(WARMING_SECONDS, requests[name]), CLIENTS, lambda _: None)
    for _, (name, (port, _)) in itertools.product(range(TURNS), sides.items()):
        turn = for_seconds(TURN_SECONDS, requests[name])
        seconds[name] += drive(port, turn, CLIENTS, replies[name].append)
    for name, some in replies.items():
        assert all(one.status == 200 and b'"cached":true' not in one.body for one in some)
        p50, p99 = np.percentile([one.milliseconds for one in some], [50, 99])
        rate = len(some) / seconds[name]
        report(name, f"{rate:,.0f} a second", f"p50 {p50:.0f} ms, p99 {p99:.0f} ms")
    return [len(replies[name]) / seconds[name] for name in sides]


def _built_by_the_release(source: Path) -> Path:
    shutil.rmtree(root := WORK / "serving-scifact", ignore_errors=True)
    assignments = [part for one in (*_PLAIN, WHOLE) for part in ("--set", one)]
    for line in (
        ["init", root, "--source", source, "--preset", "lexical", *assignments],
        ["build", root],
    ):
        command, environment = load.passagework(*line, release=RELEASE)
        subprocess.run(command, env=environment, stdout=sys.stderr, check=True)
    return root


@contextmanager
def _anserini(records: list[dict[str, str]]) -> Iterator[int]:
    """Its own REST server, on its own index of the same texts."""
    folder = fresh_folder(WORK / "serving-anserini")
    texts = ({"id": r["_id"], "contents": f"{r['title']}\n{r['text']}"} for r in records)
    write_jsonl(folder / "collection" / "all.jsonl", texts)
    (jar,) = Path(str(files("pyserini"))).glob("resources/jars/anserini-*.jar")
    java = [java_home() / "bin" / "java", "--add-modules", "jdk.incubator.vector", "-cp", jar]
    options = [
        "-collection",
        "JsonCollection",
        "-input",
        "collection",
        "-index",
        "index",
        "-storeRaw",
    ]
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*java, "io.anserini.index.IndexCollection", *options], check=True, **quiet)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "names.yaml").write_text(json.dumps({"indexes": {"own": str(folder / "index")}}))
    options = ["--host", "127.0.0.1", "--port", str(port), "--index-config", "names.yaml"]
    with subprocess.Popen([*java, "io.anserini.api.RestServer", *options], **quiet) as process:
        try:
            while process.poll() is None and not psutil.Process(process.pid).net_connections():
                time.sleep(0.2)
            time.sleep(1)
            yield port
        finally:
            process.terminate()


def throughput() -> None:
    source = data("scifact") / "corpus.jsonl.gz"
    root, ours = _built_by_the_release(source), partial(search, system="bm25")
    get = "GET /v1/own/search?hits=5&query={} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
    with (
        _anserini(read_jsonl(source)) as peer,
        serving(root, RELEASE) as (old, _),
        serving(root) as (new, _),
    ):
        _, before, now = _rates(
            {
                "Anserini's REST server": _Side(peer, lambda q: get.format(quote(q)).encode()),
                RELEASE: _Side(old, ours),
                "Today": _Side(new, ours),
            }
        )
    report("  against the release", f"{now / before:.1f} times", "3", now >= 3 * before)


class _Operator:
    """A document's edition is in both its text (Lucene) and its date (the catalog)."""

    def __init__(self) -> None:
        self._records, self._rng = read_jsonl(data("scifact") / "corpus.jsonl.gz"), random.Random(0)
        for number, record in enumerate(self._records):
            record |= {"text": f"2000 {record['text']}", "date": "2000-01-01", "team": number % 2}
        self._source = write_jsonl(WORK / "serving.jsonl", self._records)
        options = "--source", self._source, "--preset", "lexical"
        settings = [WHOLE, *_PLAIN, "partitions.passages=2000"]
        self.bench = Bench("serving", *options, settings=settings, cache=None)
        self.bench.build()
        self.purged_at: dict[str, float] = {}

    def cycle(self, year: int, popular: str) -> None:
        for record in self._rng.sample(self._records, len(self._records) // 20):
            record |= {"text": f"{year}{record['text'][4:]}", "date": f"{year}-01-01"}
        write_jsonl(self._source, self._records)
        for command in (["build"], ["rollback"], ["release"], ["build"], ["purge", popular]):
            self.bench.run(*command).check_returncode()
        self.purged_at[popular] = time.perf_counter()


def endurance(searches: int = SEARCHES, cycles_wanted: int = CYCLES) -> None:
    operator, counts, snapshots, memory = _Operator(), Counter[str](), set[str](), list[str]()
    tokens = [
        _token(operator.bench.root, "all"),
        _token(operator.bench.root, "odd", "--filter", "team=1"),
    ]
    odd = {record["_id"] for record in read_jsonl(WORK / "serving.jsonl") if record["team"]}
    cycles: list[threading.Thread] = []

    def take(reply: Reply) -> None:
        counts["searches"] += 1
        if reply.status != 200:
            counts[f"status {reply.status}"] += 1
            return
        found = json.loads(reply.body)
        snapshots.add(found["snapshot_id"])
        for hit in found["hits"]:
            counts["mixed"] += hit["snippet"][:4] != hit["date"][:4]
            counts["purged"] += operator.purged_at.get(hit["docid"], np.inf) < reply.began
            counts["hidden"] += hit["docid"] not in odd and tokens[1].encode() in reply.request
        if not counts["searches"] % (searches // 20):
            family = psutil.Process(server), *psutil.Process(server).children()
            held = (one.memory_info() for one in family)
            memory.append("+".join(f"{(one.rss - one.shared) / 1e6:.0f}" for one in held))
        is_due = counts["searches"] > len(cycles) * searches // cycles_wanted and found["hits"]
        if is_due and not (cycles and cycles[-1].is_alive()):
            asked = 2001 + len(cycles), found["hits"][0]["docid"]
            cycles.append(threading.Thread(target=operator.cycle, args=asked))
            cycles[-1].start()

    queries = zip(itertools.islice(new_queries(), searches), itertools.cycle(tokens))
    with serving(operator.bench.root) as (port, server):
        drive(port, (search(*one, system="bm25") for one in queries), CLIENTS, take)
    done = len(operator.purged_at)
    cycles[-1].join()
    report("Searches", f"{counts.pop('searches'):,}")
    report("  cycles of two builds, a rollback and a purge", f"{done}; {len(snapshots)} snapshots")
    report("  faults", str(dict(+counts) or 0), "none", not +counts)
    report("  megabytes in the server + its workers, after each twentieth", " ".join(memory))


def _token(root: Path, name: str, *options: str) -> str:
    command, _ = load.passagework("token", "add", root, name, *options)
    return subprocess.check_output(command, text=True).strip()


PARTS = {part.__name__: part for part in (throughput, endurance)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
