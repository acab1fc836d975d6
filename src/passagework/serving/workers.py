"""More processes for a server that stays busy, since Python runs on one core.

They only rank, and load no model. Sessions, limits, the cache and the log stay in the server.
"""

import asyncio
import math
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from passagework.code_digest import code_digest
from passagework.errors import first_line
from passagework.machine import cores, memory
from passagework.progress import say
from passagework.ranking.search import Answer
from passagework.serving import worker
from passagework.serving.snapshots import Asked, Served

# Another starts once this many searches have found a queue, and every worker busy. One that finds
# no queue takes some off the count.
_CROWDED, _CALMING = 200, 4
# Searches go in batches, since waking a process costs a third as much as one of them. A worker has
# more batches in hand, so that it never waits for the server.
_BATCH, _IN_HAND = 8, 4
# The server's own share of each search would not keep more of them busy.
_MOST = 7
_WORKER_BYTES = 1 << 30
# One that is silent for this long is idle or stuck, and is ended.
_SILENT_SECONDS = 60
_ENDING_SECONDS, _RETRY_SECONDS = 2, 600


class _Job(NamedTuple):
    served: Served
    asked: Asked
    reply: asyncio.Future[Answer | None]

    def settle(self, answer: Answer | None) -> None:
        if not self.reply.cancelled():
            self.reply.set_result(answer)


class _Worker(NamedTuple):
    writer: asyncio.StreamWriter
    in_hand: deque[list[_Job]]


class Workers:
    """Use it only on the event loop."""

    def __init__(self, root: Path) -> None:
        self._root, self._code = root, code_digest().encode()
        self._most = min(_MOST, cores() - 1, memory() // _WORKER_BYTES - 1)
        self._running: set[asyncio.Task[None]] = set()
        self._ready: list[_Worker] = []
        self._jobs: deque[_Job] = deque()
        self._crowded, self._not_before = 0, 0.0

    def __len__(self) -> int:
        return len(self._ready)

    async def rank(self, served: Served, asked: Asked, *, is_busy: bool) -> Answer | None:
        """None if the server is to do it."""
        self._crowded = self._crowded + 1 if is_busy else max(0, self._crowded - _CALMING)
        has_room = len(self._running) == len(self._ready) < self._most
        if self._crowded >= _CROWDED and has_room and time.monotonic() >= self._not_before:
            self._crowded = 0
            self._running.add(task := asyncio.create_task(self._run()))
            task.add_done_callback(self._running.discard)
        if not (is_busy and self._ready):
            return None
        loop = asyncio.get_running_loop()
        if not self._jobs:
            loop.call_soon(self._deal)
        self._jobs.append(job := _Job(served, asked, loop.create_future()))
        return await job.reply

    def _deal(self) -> None:
        """What the workers have no room for goes back one at a time, so their replies get in."""
        free = [one for one in self._ready if len(one.in_hand) < _IN_HAND]
        size = min(_BATCH, math.ceil(len(self._jobs) / max(1, len(free))))
        for one in sorted(free, key=lambda one: len(one.in_hand)):
            if batch := [self._jobs.popleft() for _ in range(min(size, len(self._jobs)))]:
                one.in_hand.append(batch)
                one.writer.write(worker.questions(job[:2] for job in batch))
        if not self._jobs:
            self._crowded = 0
        elif not free:
            self._jobs.popleft().settle(None)
        if self._jobs:
            asyncio.get_running_loop().call_soon(self._deal)

    async def _run(self) -> None:
        try:
            async with _started(self._root) as (reader, writer):
                if await _message(reader) == self._code:
                    await self._take_replies(reader, _Worker(writer, deque()))
                    return
            reason = "Passagework has been upgraded. Restart the server"
        except (OSError, EOFError) as error:
            reason = "it ended" if isinstance(error, EOFError) else first_line(error)
        say(f"A worker process could not start, so the server goes on without it: {reason}.")
        self._not_before = time.monotonic() + _RETRY_SECONDS

    async def _take_replies(self, reader: asyncio.StreamReader, one: _Worker) -> None:
        self._ready.append(one)
        try:
            with suppress(OSError, EOFError):
                while True:
                    found = worker.answers(await _message(reader))
                    for job, answer in zip(one.in_hand.popleft(), found, strict=True):
                        job.settle(answer)
        finally:
            self._ready.remove(one)
            for job in chain.from_iterable(one.in_hand):
                job.settle(None)


@asynccontextmanager
async def _started(root: Path) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-P", "-m", worker.__name__, str(root)]
    with ours:
        with theirs:  # In a session of its own, it leaves Ctrl-C to the server.
            process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=2, start_new_session=True
            )
        try:
            reader, writer = await asyncio.open_unix_connection(sock=ours.dup())
            with closing(writer):
                yield reader, writer
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            await asyncio.to_thread(_end, process)


def _end(process: subprocess.Popen[bytes]) -> None:
    """One that ends by itself lets go of its snapshot at once."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(_ENDING_SECONDS)
    process.kill()
    process.wait()


async def _message(reader: asyncio.StreamReader) -> bytes:
    async with asyncio.timeout(_SILENT_SECONDS):
        (length,) = worker.LENGTH.unpack(await reader.readexactly(worker.LENGTH.size))
        return await reader.readexactly(length)
