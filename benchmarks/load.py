"""Servers as child processes, and a client that is light enough to share their two cores."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httptools
import uvloop

from benchmarks.common import WORK, data

RELEASE = "286a0ba"


class Reply(NamedTuple):
    request: bytes
    began: float
    milliseconds: float
    status: int
    body: bytes


def passagework(*arguments: object, release: str = "") -> tuple[list[str], dict[str, str]]:
    """The command and environment of today's code, or of a release from git."""
    environment = dict(os.environ)
    if release:
        if not (folder := WORK / f"release-{release}").exists():
            subprocess.run(["git", "archive", "-o", WORK / "release.tar", release], check=True)
            with tarfile.open(WORK / "release.tar") as files:
                files.extractall(folder, filter="tar")
        environment["PYTHONPATH"] = str(folder / "src")
    return [sys.executable, "-P", "-m", "passagework", *map(str, arguments)], environment


@contextmanager
def serving(root: Path, release: str = "") -> Iterator[tuple[int, int]]:
    """Yields the server's port and process id."""
    command, environment = passagework("serve", root, "--port", 0, "--rate", 10**6, release=release)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().rpartition(":")[2]), process.pid
        finally:
            process.terminate()


def new_queries() -> Iterator[str]:
    """SciFact's claims, over and over. Trailing blanks hide each round from the cache."""
    lines = (data("scifact") / "queries.jsonl").read_text("utf-8").splitlines()
    claims = sorted({json.loads(line)["text"].strip() for line in lines})
    endings = (f"{n:b}".translate({48: " ", 49: "\t"}) for n in itertools.count())
    return (claim + ending for ending in endings for claim in claims)


def search(query: str, token: str = "", **more: object) -> bytes:
    body = json.dumps({"query": query, **more}).encode()
    head = "POST /search HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    head += f"Authorization: Bearer {token}\r\n" * bool(token)
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


class _Client(asyncio.Protocol):
    """Sends its next request as soon as the last is answered."""

    def __init__(self, requests: Iterator[bytes], take: Callable[[Reply], None]) -> None:
        self._requests, self._take = requests, take
        self._parser = httptools.HttpResponseParser(self)
        self._request: bytes | None = b""
        self.ended = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._send()

    def _send(self) -> None:
        self._request, self._body = next(self._requests, None), b""
        self._began = time.perf_counter()
        self._transport.write(self._request) if self._request else self._transport.close()

    def data_received(self, received: bytes) -> None:
        self._parser.feed_data(received)

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        assert self._request
        spent, status = 1000 * (time.perf_counter() - self._began), self._parser.get_status_code()
        self._take(Reply(self._request, self._began, spent, status, self._body))
        self._send()

    def connection_lost(self, error: Exception | None) -> None:
        if self._request:
            self.ended.set_exception(error or ConnectionError("The server hung up."))
        else:
            self.ended.set_result(None)


def drive(
    port: int, requests: Iterable[bytes], clients: int, take: Callable[[Reply], None]
) -> float:
    """Returns the seconds that it took."""

    async def run() -> None:
        connect, shared = asyncio.get_running_loop().create_connection, iter(requests)
        made = [connect(lambda: _Client(shared, take), "127.0.0.1", port) for _ in range(clients)]
        await asyncio.gather(*(client.ended for _, client in await asyncio.gather(*made)))

    began = time.perf_counter()
    uvloop.run(run())
    return time.perf_counter() - began


def for_seconds(seconds: float, requests: Iterator[bytes]) -> Iterator[bytes]:
    end = time.perf_counter() + seconds
    return itertools.takewhile(lambda _: time.perf_counter() < end, requests)
