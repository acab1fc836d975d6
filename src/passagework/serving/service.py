"""What both fronts do around a tool: admit the call, run it on a thread, and count it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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
from passagework.serving.tools import MAX_HITS, SNIPPET_TOKENS, Found, Tools
from passagework.workspace.tokens import Access

_THREADS = 32
_SHORT_QUERY, _FEW_HITS = 500, 20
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


class Service:
    """Its state is touched only on the event loop, so a refusal waits for no lock or thread."""

    def __init__(self, tools: Tools, rate: int) -> None:
        self.tools = tools
        self.metrics = Metrics()
        self._rate = rate
        self._allowance, self._filled_at = float(rate), time.monotonic()
        # These threads last. One that has called Java and then ends is never freed by the JVM.
        self._threads = ThreadPoolExecutor(max(_THREADS, 2 * cores()), "tool")
        self._processes = ThreadPoolExecutor(2, "sql")
        self._waiting = {self._threads: 0, self._processes: 0}
        self._queued: deque[tuple[float, Future[Any]]] = deque()

    def served(self, access: Access) -> Served:
        return self.tools.snapshots.current(access)

    def find(self, query: str, served: Served, **options: Any) -> Found:
        found = self.tools.find(query, served=served, **options)
        self.metrics.searches.labels("hit" if found.cached else "miss").inc()
        return found

    async def search(self, access: Access, query: str, **options: Any) -> Found:
        """A quick one runs on the event loop, since a thread would nearly double its cost."""
        system, served = options.get("system") or "best", None

        def is_quick() -> bool:
            nonlocal served
            if len(query) <= _SHORT_QUERY and options.get("k", 1) <= _FEW_HITS:
                served = self.tools.snapshots.if_quick(access, system)
            return served is not None

        def work() -> Found:
            return self.find(query, served or self.served(access), **options)

        return await self.call("search", work, is_quick)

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

    async def call[T](
        self, tool: str, work: Callable[[], T], is_quick: Callable[[], bool] | None = None
    ) -> T:
        # Slow statements have a queue of their own, so that they never hold up a search.
        slow = tool == "query_reports"
        lane, room = (self._processes, MAX_WAITING_SQL) if slow else (self._threads, MAX_WAITING)
        began, outcome = time.perf_counter(), "overloaded"
        if refusal := self._refusal(self._waiting[lane], room) or (not slow and self._delay(began)):
            self.metrics.calls.labels(tool, outcome).inc()
            raise OverloadedError(f"{refusal} Try again in a second.")

        def in_time() -> T:
            if not slow and time.perf_counter() - began > PATIENCE_SECONDS:
                raise OverloadedError(f"{_BEHIND} Try again in a second.")
            return work()

        self._waiting[lane] += 1
        try:
            outcome = "failed"
            await asyncio.sleep(0)  # So that all the calls that have come count as waiting.
            if is_quick and is_quick():
                result = in_time()
            else:
                job = lane.submit(in_time)
                self._queued += [(began, job)] * (not slow)
                result = await asyncio.wrap_future(job)
            outcome = "ok"
            return result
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
