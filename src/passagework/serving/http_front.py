"""The tools over plain HTTP, with health, metrics and the OpenAPI page."""

import asyncio
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from jinja2 import Environment, PackageLoader
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field
from pydantic_core import to_json

from passagework.errors import ForbiddenError, NotFoundError, PassageworkError
from passagework.explore.arguments import Conditions, Place, Types, unknown
from passagework.explore.tools import TOOLS, Tool
from passagework.serving import search_r1
from passagework.serving import service as argument
from passagework.serving.guard import access_of
from passagework.serving.metrics import health
from passagework.serving.service import OverloadedError, Service
from passagework.serving.tools import NOT_A_DOCID


class Search(BaseModel, extra="forbid"):
    query: argument.Query
    k: argument.K = 5
    filters: Conditions = None
    reasoning: argument.Reasoning = None
    max_tokens: argument.MaxTokens = None
    prefer_unseen: argument.PreferUnseen = False
    system: argument.SystemName = None
    brief: argument.Brief = False
    path: Place = None
    type: Types = None
    session: str | None = Field(None, description="Searches with one name share a memory.")


class Reading(BaseModel, extra="forbid"):
    docid: str = Field(description="As a hit gave it.")
    part: argument.Part = None


class Navigation(BaseModel, extra="forbid"):
    query: str = Field(description="What the page that you want would say.")
    start: argument.Start = None


class Statement(BaseModel, extra="forbid"):
    sql: argument.Sql = None
    describe: argument.Describe = None


def http_api(service: Service, **options: Any) -> FastAPI:
    # FastAPI's own pages load their scripts from other sites.
    app = FastAPI(
        title="Passagework",
        version=version("passagework"),
        docs_url=None,
        redoc_url=None,
        exception_handlers={PassageworkError: _failed, RequestValidationError: _invalid},
        **options,
    )
    snapshots = service.tools.snapshots

    @app.post("/search")
    async def search(asked: Search, request: Request) -> Response:
        """The best passages: {snapshot_id, hits, notes, cached}.

        Each hit has docid, passage_id, score, snippet and what is known of its source.
        A brief one has passage_id, snippet and its place.
        """
        return _json(await service.search(access_of(request), **vars(asked)))

    def offer(name: str, tool: Tool) -> None:
        async def explore(asked: tool.arguments, request: Request) -> Response:  # type: ignore[name-defined]
            reply, snapshot_id = await service.explore(name, access_of(request), asked)
            return _json(reply | {"snapshot_id": snapshot_id})

        app.post(f"/{name}", name=name, description=tool.description)(explore)

    for name, tool in TOOLS.items():
        offer(name, tool)

    @app.post("/get_document")
    async def get_document(asked: Reading, request: Request) -> Response:
        """A document, or one part of it: {snapshot_id, docid, text, parts, ...}, or status 404."""
        return _found(
            *await service.look_up("get_document", access_of(request), asked.docid, asked.part)
        )

    @app.post("/get_links")
    async def get_links(asked: Reading, request: Request) -> Response:
        """A document's links to others: {snapshot_id, docid, links, part, parts}, or status 404."""
        return _found(
            *await service.look_up("get_links", access_of(request), asked.docid, asked.part)
        )

    @app.post("/navigate")
    async def navigate(asked: Navigation, request: Request) -> Response:
        """Follow links to the page that answers the query: a hit with a path, or status 404.

        It needs a trained navigator in the recipe.
        """
        return _found(
            *await service.look_up("navigate", access_of(request), asked.query, asked.start)
        )

    @app.post("/query_reports")
    async def query_reports(asked: Statement, request: Request) -> Response:
        """Read-only SQL on the reports: {snapshot_id, columns, rows, truncated}.

        An empty object lists the tables and views.
        """
        return _json(await service.query_reports(access_of(request), asked.sql, asked.describe))

    @app.post("/retrieve")
    async def retrieve(asked: search_r1.Retrieval, request: Request) -> Response:
        """Search-R1's interface: {result, snapshot_id}.

        For query, result is a list of {docid, score, document: {id, title, text, contents}}.
        For queries, it has such a list for each, of bare documents unless return_scores is set.
        """
        return await service.call(
            "retrieve", lambda: _json(search_r1.retrieve(service, asked, access_of(request)))
        )

    @app.get("/health", name="health")
    async def show_health(request: Request) -> Response:
        """The snapshot in service, its age and its systems, and a status: ok or degraded."""
        return _json(await asyncio.to_thread(health, snapshots, access_of(request)))

    @app.get("/metrics", response_class=Response)
    async def metrics(request: Request) -> Response:
        """Counts, times and the snapshot's age, in Prometheus' text format."""
        state = await asyncio.to_thread(health, snapshots, access_of(request))
        return Response(service.metrics.text(state), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        templates = Environment(loader=PackageLoader("passagework", "include"), autoescape=True)
        return HTMLResponse(templates.get_template("openapi.html").render(app.openapi()))

    return app


def _json(value: Any, status: int = 200) -> Response:
    """Many times faster than FastAPI's encoder, which walks the value in Python."""
    return Response(to_json(value, inf_nan_mode="null"), status, media_type="application/json")


def _found(value: Any, snapshot_id: str) -> Response:
    missing = {"error": f"There is no such document. {NOT_A_DOCID}", "snapshot_id": snapshot_id}
    return _json(value) if value else _json(missing, 404)


def _error(message: str, status: int) -> Response:
    headers = {"Retry-After": "1"} if status in (429, 503) else None
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


async def _failed(_: Request, error: PassageworkError) -> Response:
    if isinstance(error, OverloadedError):
        return _error(str(error), 429)
    if isinstance(error, ForbiddenError):
        return _error(str(error), 403)
    if isinstance(error, NotFoundError):
        return _error(str(error), 404)
    return _error(str(error), 503 if error.may_pass else 400)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    if extra := [str(one["loc"][-1]) for one in error.errors() if one["type"] == "extra_forbidden"]:
        route = request.scope["route"]
        valid = route.body_field.field_info.annotation.model_fields
        return _error(str(unknown(route.name, extra, valid)), 422)
    return _error(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}", 422)
