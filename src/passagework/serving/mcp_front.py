"""The tools over MCP, with the names and results that BrowseComp-Plus agents expect."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND, CallToolResult, TextContent, Tool, ToolAnnotations

from passagework.errors import PassageworkError
from passagework.explore.arguments import Conditions, Place, Types, unknown
from passagework.explore.tools import TOOLS
from passagework.serving import service as argument
from passagework.serving.guard import access_of
from passagework.serving.service import Service
from passagework.serving.tools import NOT_A_DOCID
from passagework.workspace.tokens import EVERYTHING, Access

_INSTRUCTIONS = (
    "Start with `search` and brief=true, then `read` around the best hit. Use `grep` for exact "
    "text and `browse` to see what there is. Cite by docid: a passage_id without its final #n. "
    "`query_reports` answers questions about the collection's builds and search quality."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


class _Server(MCPServer):
    """Adds the tools in `TOOLS`, and answers for unknown arguments, which the SDK would drop."""

    service: Service

    async def list_tools(self) -> list[Tool]:
        added = [
            Tool(
                name=name,
                description=tool.description,
                input_schema=tool.arguments.model_json_schema(),
                annotations=_READ_ONLY,
            )
            for name, tool in TOOLS.items()
        ]
        return [
            tool.model_copy(update={"input_schema": _lean(tool.input_schema)})
            for tool in (*await super().list_tools(), *added)
        ]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if name in TOOLS:
            with _told_to_the_agent():
                asked = TOOLS[name].arguments.of(arguments)
                access = _access(context.request_context)
                return _result(*await self.service.explore(name, access, asked), [])
        result = await super().call_tool(name, arguments, context)
        # Clients of these tools may rely on such a call being answered, so it is no error.
        valid = (self._tool_input_schema(name) or {}).get("properties", ())
        if isinstance(result, CallToolResult) and (note := unknown(name, arguments, valid)):
            advice = " For pages, lines or a section, use read." * (name == "get_document")
            result.content.append(TextContent(type="text", text=f"Ignored: {note}{advice}"))
        return result


def mcp_server(service: Service, transport: str, **options: Any) -> MCPServer:
    server = _Server(
        "passagework",
        instructions=_INSTRUCTIONS,
        version=version("passagework"),
        log_level="WARNING",
        subscriptions=False,
        middleware=[*[_offer_a_session] * (transport == "http"), partial(_introduce, service)],
        **options,
    )
    server.service = service
    tool = server.tool(annotations=_READ_ONLY)

    @tool
    async def search(
        context: Context,
        query: argument.Query,
        k: argument.K = 5,
        filters: Conditions = None,
        reasoning: argument.Reasoning = None,
        max_tokens: argument.MaxTokens = None,
        prefer_unseen: argument.PreferUnseen = False,
        system: argument.SystemName = None,
        brief: argument.Brief = False,
        path: Place = None,
        type: Types = None,
    ) -> CallToolResult:
        """Search the collection. Returns the best passages, each with a docid to cite."""
        session = _connection(context, transport)
        with _told_to_the_agent():
            found = await service.search(
                _access(context.request_context),
                query,
                k=k,
                system=system,
                filters=filters,
                reasoning=reasoning,
                session=session,
                max_tokens=max_tokens,
                prefer_unseen=prefer_unseen,
                brief=brief,
                path=path,
                type=type,
            )
        return _result(found.listed(), found.snapshot_id, [] if found.hits else found.notes)

    @tool
    async def get_document(
        context: Context, docid: str, part: argument.Part = None
    ) -> CallToolResult:
        """Read a document by its docid. Returns null if there is none. A long one has parts."""
        with _told_to_the_agent():
            access = _access(context.request_context)
            document, snapshot_id = await service.look_up("get_document", access, docid, part)
        return _result(document, snapshot_id, [NOT_A_DOCID] * (not document and "#" in docid))

    @tool
    async def get_links(context: Context, docid: str, part: argument.Part = None) -> CallToolResult:
        """List the documents that a document links to. Returns null if there is no such one."""
        with _told_to_the_agent():
            return _result(
                *await service.look_up("get_links", _access(context.request_context), docid, part),
                [],
            )

    @tool
    async def navigate(
        context: Context, query: str, start: argument.Start = None
    ) -> CallToolResult:
        """Follow links to the page that answers the query. Returns a passage and the path."""
        with _told_to_the_agent():
            return _result(
                *await service.look_up("navigate", _access(context.request_context), query, start),
                [],
            )

    @tool
    async def query_reports(
        context: Context, sql: argument.Sql = None, describe: argument.Describe = None
    ) -> CallToolResult:
        """Run SQL on reports of the collection's builds and quality. No arguments lists tables."""
        with _told_to_the_agent():
            answer = await service.query_reports(_access(context.request_context), sql, describe)
        return _result(answer, answer["snapshot_id"], [])

    return server


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Without the titles that pydantic makes of the names, since an agent pays for each token."""
    properties = {
        name: {key: value for key, value in one.items() if key != "title"}
        for name, one in schema["properties"].items()
    }
    return {key: value for key, value in schema.items() if key != "title"} | {
        "properties": properties
    }


async def _introduce(service: Service, ctx: Any, call_next: Any) -> Any:
    """Describe what this caller can see, and list only the tools that can work on the snapshot."""
    result = await call_next(ctx)
    if ctx.method not in ("initialize", "server/discover", "tools/list"):
        return result

    def look() -> tuple[str, dict[str, bool]]:
        served = service.served(_access(ctx))
        searcher = served.searcher
        has_links = searcher.links.exist(searcher.visible)
        return served.description, {
            "get_links": has_links,
            "navigate": bool(searcher.setup.navigator),
        }

    description, works = await asyncio.to_thread(look)
    if ctx.method != "tools/list":
        return result | {"instructions": f"{description} {_INSTRUCTIONS}"}
    search, *others = result["tools"]
    search = search | {"description": f"{search['description']} {description}"}
    return result | {"tools": [search, *(one for one in others if works.get(one["name"], True))]}


async def _offer_a_session(ctx: Any, call_next: Any) -> Any:
    """Declining discovery makes a client open a session, as before protocol 2026-07-28.

    Later versions have none over HTTP, and so nothing to tell one agent from another. A client
    that insists on such a version is still served, with no memory of its searches.
    """
    if ctx.method == "server/discover":
        raise MCPError(METHOD_NOT_FOUND, "Use initialize.")
    return await call_next(ctx)


def _access(context: Any) -> Access:
    """That of the call's own request, not its session's. Whoever has stdio has the files too."""
    return EVERYTHING if context.request is None else access_of(context.request)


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
