"""What both fronts do around a tool: admit the call, run it on a thread, and count it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from passagework.errors import ForbiddenError, InputError, PassageworkError
from passagework.explore.arguments import Arguments
from passagework.explore.brief import HIT_TOKENS
from passagework.explore.tools import TOOLS
from passagework.machine import cores
from passagework.serving import sql
from passagework.serving.metrics import Metrics
from passagework.serving.snapshots import Served
from passagework.serving.tools import MAX_HITS, SNIPPET_TOKENS, Found, Search, Tools
from passagework.serving.workers import Workers
from passagework.workspace.tokens import Access

_THREADS = 32
_SHORT_QUERY, _FEW_HITS, _FEW_WAITING = 500, 20, 2
MAX_WAITING = 512
MAX_WAITING_SQL = 64
# A call that finds no thread for this long is refused. So are new ones, while any is half as old.
PATIENCE_SECONDS = 2.0
_BEHIND = "The server is behind with its calls."

# The tools' arguments, as both the MCP schema and the OpenAPI page describe them.
Query = Annotated[
    str, Field(description='Words or a question. "Phrases", -word, prefix*, OR and site: work.')
]
K = Annotated[int, Field(description="Passages to return.", ge=1, le=MAX_HITS)]
Brief = Annotated[
    bool,
    Field(description=f"Only each hit's best sentences, in about {HIT_TOKENS} tokens each."),
]
Reasoning = Annotated[
    str | None, Field(description="Why you are searching. It may be used to rewrite the query.")
]
MaxTokens = Annotated[
    int | None,
    Field(
        description=f"For a brief reply, or else for all snippets (default {SNIPPET_TOKENS} each)."
    ),
]
PreferUnseen = Annotated[
    bool, Field(description="Put passages that you have not yet been shown first.")
]
SystemName = Annotated[str | None, Field(description="How to rank. By default, the best way.")]
Part = Annotated[int | None, Field(description="Read only this part, counting from 1.")]
Start = Annotated[
    str | None, Field(description="The docid to start from. By default, the top search hits.")
]
Sql = Annotated[str | None, Field(description="One SELECT statement, in DuckDB's dialect.")]
Describe = Annotated[str | None, Field(description="A table or view whose columns to list.")]


class OverloadedError(PassageworkError):
    pass


def _require_time(began: float) -> None:
    if time.perf_counter() - began > PATIENCE_SECONDS:
        raise OverloadedError(f"{_BEHIND} Try again in a second.")


class Service:
    """Its state is touched only on the event loop, so a refusal waits for no lock or thread."""

    def __init__(self, tools: Tools, rate: int) -> None:
        self.tools = tools
        self.workers = Workers(tools.workspace.root)
        self.metrics = Metrics(self.workers)
        self._rate = rate
        self._allowance, self._filled_at = float(rate), time.monotonic()
        # These threads last. One that has called Java and then ends is never freed by the JVM.
        self._threads = ThreadPoolExecutor(max(_THREADS, 2 * cores()), "tool")
        self._processes = ThreadPoolExecutor(2, "sql")
        self._waiting: dict[Executor, int] = {self._threads: 0, self._processes: 0}
        self._queued: deque[tuple[float, Future[Any]]] = deque()

    def served(self, access: Access) -> Served:
        return self.tools.snapshots.current(access)

    def find(self, query: str, served: Served, **options: Any) -> Found:
        return self._counted(self.tools.find(query, served=served, **options))

    def _counted(self, found: Found) -> Found:
        self.metrics.searches.labels("hit" if found.cached else "miss").inc()
        return found

    async def search(self, access: Access, query: str, **options: Any) -> Found:
        """A quick one runs on the event loop, since a thread would nearly double its cost."""
        wanted, tools = Search(query, **options), self.tools
        is_short = len(query) + len(wanted.conditions) <= _SHORT_QUERY and wanted.k <= _FEW_HITS
        with self._admitted("search", self._threads) as began:
            await asyncio.sleep(0)  # So that all the calls that have come count as waiting.
            if is_short and (served := tools.snapshots.if_light(access, wanted.system or "best")):
                asked, ranked = tools.asked(wanted, served), None
                if not (is_cached := served.has_cached(asked)):
                    is_busy = self._waiting[self._threads] > _FEW_WAITING
                    ranked = await self.workers.rank(served, asked, is_busy=is_busy)
                if not ranked:
                    _require_time(began)
                if is_cached or ranked or served.is_quick(asked.system):
                    return self._counted(tools.answer(wanted, served, asked, ranked))
            return await self._on_thread(
                self._threads, began, lambda: self.find(query, self.served(access), **options)
            )

    async def look_up(
        self, tool: str, access: Access, *arguments: Any
    ) -> tuple[dict[str, Any] | None, str]:
        """Call `get_document`, `get_links` or `navigate`. Also returns the snapshot's id."""

        def work() -> tuple[dict[str, Any] | None, str]:
            served = self.served(access)
            return getattr(self.tools, tool)(*arguments, served=served), served.id

        return await self.call(tool, work)

    async def explore(
        self, tool: str, access: Access, asked: Arguments
    ) -> tuple[dict[str, Any], str]:
        """Call one of `TOOLS`. Also returns the snapshot's id."""

        def work() -> tuple[dict[str, Any], str]:
            served = self.served(access)
            if "docid" in (reply := TOOLS[tool].run(served.searcher, asked)):
                self.tools.note_reading(served, reply["docid"])
            return reply, served.id

        return await self.call(tool, work)

    async def query_reports(
        self, access: Access, statement: str | None, describe: str | None
    ) -> dict[str, Any]:
        def work() -> dict[str, Any]:
            self.tools.workspace.purges.require_finished()
            return sql.query_reports(self.tools.workspace, statement, describe)

        if not access.reports:
            raise ForbiddenError("This token may not read the reports.")
        return await self.call("query_reports", work)

    async def call[T](self, tool: str, work: Callable[[], T]) -> T:
        # Slow statements have a queue of their own, so that they never hold up a search.
        lane = self._processes if tool == "query_reports" else self._threads
        with self._admitted(tool, lane) as began:
            return await self._on_thread(lane, began, work)

    async def _on_thread[T](self, lane: Executor, began: float, work: Callable[[], T]) -> T:
        if lane is self._processes:
            return await asyncio.wrap_future(lane.submit(work))

        def in_time() -> T:
            _require_time(began)
            return work()

        self._queued.append((began, job := lane.submit(in_time)))
        return await asyncio.wrap_future(job)

    @contextmanager
    def _admitted(self, tool: str, lane: Executor) -> Iterator[float]:
        """Yields the time at which the call came."""
        slow, began, outcome = lane is self._processes, time.perf_counter(), "overloaded"
        room = MAX_WAITING_SQL if slow else MAX_WAITING
        if refusal := self._refusal(self._waiting[lane], room) or (not slow and self._delay(began)):
            self.metrics.calls.labels(tool, outcome).inc()
            raise OverloadedError(f"{refusal} Try again in a second.")
        self._waiting[lane] += 1
        try:
            outcome = "failed"
            yield began
            outcome = "ok"
        except OverloadedError:
            outcome = "overloaded"
            raise
        except InputError as error:
            outcome = "failed" if error.may_pass else "invalid"
            raise
        finally:
            self._waiting[lane] -= 1
            self.metrics.calls.labels(tool, outcome).inc()
            self.metrics.seconds.labels(tool).observe(time.perf_counter() - began)

    def _delay(self, now: float) -> str | None:
        while self._queued and ((job := self._queued[0][1]).running() or job.done()):
            self._queued.popleft()
        return _BEHIND if self._queued and now - self._queued[0][0] > PATIENCE_SECONDS / 2 else None

    def _refusal(self, waiting: int, room: int) -> str | None:
        now = time.monotonic()
        self._allowance = min(self._rate, self._allowance + (now - self._filled_at) * self._rate)
        self._filled_at = now
        if self._allowance < 1:
            return f"The server takes {self._rate:,} calls a second."
        if waiting >= room:
            return f"The server already has {room} such calls in hand."
        self._allowance -= 1
        return None
