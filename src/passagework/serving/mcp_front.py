"""The tools over MCP, with the names and results that BrowseComp-Plus agents expect."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND, CallToolResult, TextContent, Tool, ToolAnnotations

from passagework.errors import PassageworkError
from passagework.serving import service as argument
from passagework.serving.guard import access_of
from passagework.serving.service import Service
from passagework.workspace.tokens import EVERYTHING, Access

_INSTRUCTIONS = (
    "Search a collection of documents with `search`, read one with `get_document`, and cite "
    "by docid. `query_reports` answers questions about the collection and its search quality."
)


def mcp_server(service: Service, transport: str, **options: Any) -> MCPServer:
    class Server(MCPServer):
        async def list_tools(self) -> list[Tool]:
            """Only those that can work on the snapshot, since an agent pays for each one."""
            searcher = (await asyncio.to_thread(service.tools.snapshots.current)).searcher
            works = {"get_links": searcher.links.exist, "navigate": bool(searcher.setup.navigator)}
            return [one for one in await super().list_tools() if works.get(one.name, True)]

    server = Server(
        "passagework",
        instructions=_INSTRUCTIONS,
        version=version("passagework"),
        log_level="WARNING",
        subscriptions=False,
        middleware=[_offer_a_session] if transport == "http" else [],
        **options,
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))

    @tool
    async def search(
        context: Context,
        query: argument.Query,
        k: argument.K = 5,
        filters: argument.Conditions = None,
        reasoning: argument.Reasoning = None,
        max_tokens: argument.MaxTokens = None,
        prefer_unseen: argument.PreferUnseen = False,
        system: argument.SystemName = None,
    ) -> CallToolResult:
        """Search the collection. Returns the best passages, each with a docid to cite."""
        session = _connection(context, transport)
        with _told_to_the_agent():
            found = await service.call(
                "search",
                lambda: service.find(
                    query,
                    service.served(_access(context)),
                    k=k,
                    system=system,
                    filters=filters,
                    reasoning=reasoning,
                    session=session,
                    max_tokens=max_tokens,
                    prefer_unseen=prefer_unseen,
                ),
            )
        return _result(found.listed(), found.snapshot_id, [] if found.hits else found.notes)

    @tool
    async def get_document(
        context: Context, docid: str, part: argument.Part = None
    ) -> CallToolResult:
        """Read a document by its docid. Returns null if there is none. A long one has parts."""
        with _told_to_the_agent():
            return _result(
                *await service.look_up("get_document", _access(context), docid, part), []
            )

    @tool
    async def get_links(context: Context, docid: str, part: argument.Part = None) -> CallToolResult:
        """List the documents that a document links to. Returns null if there is no such one."""
        with _told_to_the_agent():
            return _result(*await service.look_up("get_links", _access(context), docid, part), [])

    @tool
    async def navigate(
        context: Context, query: str, start: argument.Start = None
    ) -> CallToolResult:
        """Follow links to the page that answers the query. Returns a passage and the path."""
        with _told_to_the_agent():
            return _result(*await service.look_up("navigate", _access(context), query, start), [])

    @tool
    async def query_reports(
        context: Context, sql: argument.Sql = None, describe: argument.Describe = None
    ) -> CallToolResult:
        """Run SQL on reports of the collection's builds and quality. No arguments lists tables."""
        with _told_to_the_agent():
            answer = await service.query_reports(_access(context), sql, describe)
        return _result(answer, answer["snapshot_id"], [])

    return server


async def _offer_a_session(ctx: Any, call_next: Any) -> Any:
    """Declining discovery makes a client open a session, as before protocol 2026-07-28.

    Later versions have none over HTTP, and so nothing to tell one agent from another. A client
    that insists on such a version is still served, with no memory of its searches.
    """
    if ctx.method == "server/discover":
        raise MCPError(METHOD_NOT_FOUND, "Use initialize.")
    return await call_next(ctx)


def _access(context: Context) -> Access:
    """That of the call's own request, not its session's. Whoever has stdio has the files too."""
    request = context.request_context.request
    return EVERYTHING if request is None else access_of(request)


def _connection(context: Context, transport: str) -> tuple[str, str] | None:
    request = context.request_context.request
    if request is None:
        return transport, ""
    name = request.headers.get("mcp-session-id") or request.query_params.get("session_id")
    return (transport, name) if name else None


@contextmanager
def _told_to_the_agent() -> Iterator[None]:
    try:
        yield
    except PassageworkError as error:
        raise ToolError(str(error)) from None


def _result(value: Any, snapshot_id: str, notes: list[str]) -> CallToolResult:
    """The first block is the whole value as JSON. The SDK would give each hit a block."""
    texts = [json.dumps(value, ensure_ascii=False), *notes]
    return CallToolResult(
        content=[TextContent(type="text", text=text) for text in texts],
        structured_content={"result": value, "snapshot_id": snapshot_id},
    )
