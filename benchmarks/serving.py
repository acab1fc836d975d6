"""The server on SciFact: 32 clients across three publications, then one client's latency.

    python -m benchmarks.serving [--searches N]

No search here is answered from the cache.
"""

import argparse
import http.client
import itertools
import json
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from benchmarks.common import WHOLE, WORK, Bench, data, read_jsonl, report, write_jsonl
from passagework.workspace.root import Workspace

NAME, CLIENTS, PUBLICATIONS = "serving", 32, 3


def build_editions() -> dict[str, int]:
    """Each snapshot's edition. Its number is in every text (Lucene) and date (the catalog)."""
    records = read_jsonl(data("scifact") / "corpus.jsonl.gz")
    source, editions = WORK / "serving.jsonl", {}
    write_jsonl(source, records)
    settings = [WHOLE, "tune.enabled=false", "synthetic.passages=0", "retention.snapshots=8"]
    bench = Bench(NAME, "--source", source, "--preset", "lexical", settings=settings, cache=None)
    for year in range(2000, 2001 + PUBLICATIONS):
        marked = (r | {"text": f"{year} {r['text']}", "date": f"{year}-01-01"} for r in records)
        write_jsonl(source, marked)
        bench.build()
        editions[Workspace(bench.root).current().snapshot_id] = year
    return editions


def publish(snapshot_id: str) -> None:
    """A build's last step. The rest is done beforehand, so that it takes no CPU from the server."""
    workspace = Workspace(WORK / NAME)
    workspace.pointer.move(workspace.current().number, "publish", snapshot_id)


def serve() -> None:
    """What `passagework serve` runs, with two more routes to measure against."""
    from fastapi.responses import Response

    from passagework.indexes.analysis import analyzer
    from passagework.indexes.java import in_turn, java
    from passagework.indexes.lucene_writer import CONTENTS
    from passagework.serving import server
    from passagework.serving.http_front import Search
    from passagework.serving.service import Service
    from passagework.serving.tools import Tools

    service = Service(Tools(WORK / NAME), rate=5000)
    app = server.web_app(service, "http")

    @app.post("/bare")
    def bare(asked: Search) -> Response:
        return Response(b"{}", media_type="application/json")

    @in_turn
    def time_lucene(text: str, k: int) -> dict[str, float]:
        searcher = service.tools.snapshots.current().searcher.lucene._searcher(0.9, 0.4)
        generator = java("io.anserini.search.query.BagOfWordsQueryGenerator")()
        began = time.perf_counter()
        query = generator.buildQuery(CONTENTS, analyzer("en"), text)
        parsed = time.perf_counter()
        top = searcher.search(query, k)
        ranked = time.perf_counter()
        stored = searcher.storedFields()
        for hit in top.scoreDocs:
            stored.document(hit.doc).get(CONTENTS)
        return {"ranking": ranked - parsed, "whole": time.perf_counter() - began}

    @app.post("/lucene")
    def lucene(asked: Search) -> dict[str, float]:
        return time_lucene(asked.query, asked.k)

    server.run_on_socket(service, app, server.listen("127.0.0.1", 0, False), None)


@contextmanager
def running_server() -> Iterator[int]:
    command = [sys.executable, "-c", "from benchmarks.serving import serve; serve()"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.terminate()


class Client:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self._connection.connect()
        self._connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def post(self, route: str, query: str) -> tuple[float, Any]:
        """The milliseconds that it took, and the reply, or None if it failed."""
        body = json.dumps({"query": query, "system": "bm25"}).encode()
        began = time.perf_counter()
        try:
            self._connection.request("POST", route, body, {"Content-Type": "application/json"})
            reply = self._connection.getresponse()
            content = reply.read()
        except (OSError, http.client.HTTPException):
            self.close()
            return 1000 * (time.perf_counter() - began), None
        elapsed = 1000 * (time.perf_counter() - began)
        return elapsed, json.loads(content) if reply.status == 200 else None

    def close(self) -> None:
        self._connection.close()


def new_queries() -> Iterator[str]:
    """SciFact's claims, over and over. Trailing spaces hide each round from the cache."""
    lines = (data("scifact") / "queries.jsonl").read_text("utf-8").splitlines()
    claims = sorted({json.loads(line)["text"].strip() for line in lines})
    return (claim + " " * spaces for spaces in itertools.count() for claim in claims)


def under_load(port: int, queries: list[str], editions: dict[str, int]) -> bool:
    later = list(editions)[1:]
    due = {len(queries) * (n + 1) // len(editions): one for n, one in enumerate(later)}
    numbers = itertools.count()

    def agent(_: int) -> list[tuple[float, str]]:
        outcomes, newest = [], ""
        with closing(Client(port)) as client:
            while (number := next(numbers)) < len(queries):
                if number in due:
                    publish(due[number])
                elapsed, found = client.post("/search", queries[number])
                if found is None or found["cached"]:
                    outcomes.append((elapsed, "error"))
                    continue
                marks = {int(hit[key][:4]) for hit in found["hits"] for key in ("snippet", "date")}
                snapshot_id = found["snapshot_id"]
                pure = marks <= {editions[snapshot_id]} and snapshot_id >= newest
                outcomes.append((elapsed, snapshot_id if pure else "mixed"))
                newest = snapshot_id
        return outcomes

    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        outcomes = list(itertools.chain(*pool.map(agent, range(CLIENTS))))
    seconds = time.perf_counter() - began
    counts = Counter(outcome for _, outcome in outcomes)
    errors, mixed = counts.pop("error", 0), counts.pop("mixed", 0)
    p50, p99 = np.percentile([elapsed for elapsed, _ in outcomes], [50, 99])
    report(f"{CLIENTS} clients: searches", f"{len(outcomes):,}")
    report("  errors", str(errors), "0", not errors)
    report("  replies from a mixed or an earlier snapshot", str(mixed), "0", not mixed)
    followed = len(counts) == len(editions)
    report("  snapshots that answered", str(len(counts)), str(len(editions)), followed)
    report("  throughput", f"{len(outcomes) / seconds:,.0f} a second")
    report("  p50, p99", f"{p50:.1f}, {p99:.1f} ms")
    return followed and not errors and not mixed


def alone(port: int, queries: list[str]) -> bool:
    rows = []
    with closing(Client(port)) as client:
        for query in queries:  # In turn, so that a busy moment slows all alike.
            searching, found = client.post("/search", query)
            assert not found["cached"]
            bare, _ = client.post("/bare", query)
            _, lucene = client.post("/lucene", query)
            rows.append((searching, bare, 1000 * lucene["whole"], 1000 * lucene["ranking"]))
    searching, bare, whole, ranking = np.median(rows[len(rows) // 2 :], axis=0)
    limit = 2 * bare + whole
    report("One client, p50: a bare route", f"{bare:.2f} ms")
    report("  Lucene: parse, rank and read the top 5", f"{whole:.2f} ms")
    report("  of which ranking", f"{ranking:.2f} ms")
    aim = f"2 x bare + Lucene = {limit:.2f}"
    report("  bm25 search", f"{searching:.2f} ms", aim, bool(searching <= limit))
    return bool(searching <= limit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=10_000, metavar="N")
    count = parser.parse_args().searches
    editions, queries = build_editions(), new_queries()
    publish(next(iter(editions)))
    with running_server() as port:
        sound = under_load(port, list(itertools.islice(queries, count)), editions)
        fast = alone(port, list(itertools.islice(queries, count // 3)))
    sys.exit(0 if sound and fast else 1)


if __name__ == "__main__":
    main()
