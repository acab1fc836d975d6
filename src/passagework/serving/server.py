"""Running the fronts: on stdio, or on a socket."""

import contextlib
import os
import socket
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from typing import Any

import uvicorn
from fastapi import FastAPI
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings

from passagework.errors import InputError, first_line
from passagework.progress import say
from passagework.serving.guard import TOKEN_VARIABLE, Guard, is_loopback
from passagework.serving.http_front import http_api
from passagework.serving.mcp_front import mcp_server
from passagework.serving.service import Service

MAX_BODY_BYTES = 2 << 20


def run_on_stdio(service: Service) -> None:
    @contextlib.asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        # By now the SDK has pointed stdout at stderr, so what Java prints misses the protocol.
        # Clients wait only seconds for a first answer, so the models load meanwhile.
        threading.Thread(target=_warm, args=[service], daemon=True).start()
        yield

    ended: Future[None] = Future()

    def run() -> None:
        try:
            ended.set_result(mcp_server(service, "stdio", lifespan=lifespan).run("stdio"))
        except BaseException as error:
            ended.set_exception(error)
        finally:
            os.dup2(2, 1)

    # A read from stdin cannot be interrupted, so the main thread stays free to take signals.
    threading.Thread(target=run, daemon=True).start()
    ended.result()


def listen(host: str, port: int, has_tokens: bool) -> socket.socket:
    if not has_tokens and not is_loopback(host):
        raise InputError(
            f"{host!r} is not a loopback address. Give clients tokens with `passagework token "
            f"add`, or set {TOKEN_VARIABLE} to a secret for all of them, or leave out --host."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {first_line(error)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_app(service: Service, transport: str) -> FastAPI:
    """The HTTP API, with MCP at /mcp."""
    server = mcp_server(service, transport)
    # `Guard` makes these checks for every route.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    if transport == "sse":
        mcp = server.sse_app(sse_path="/mcp", transport_security=unchecked)
    else:
        mcp = server.streamable_http_app(json_response=True, transport_security=unchecked)
    app = http_api(service, lifespan=lambda _: mcp.router.lifespan_context(mcp))
    app.router.routes += mcp.routes
    return app


def run_on_socket(
    service: Service, app: FastAPI, listener: socket.socket, token: str | None
) -> None:
    _warm(service)
    config = uvicorn.Config(
        Guard(
            RequestBodyLimitMiddleware(app, MAX_BODY_BYTES), token, service.tools.workspace.tokens
        ),
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    say(f"Serving snapshot {service.tools.snapshots.current().id}: MCP at /mcp, the API at /docs.")
    print(url, flush=True)
    uvicorn.Server(config).run([listener])


def _warm(service: Service) -> None:
    try:
        service.tools.snapshots.current().warm()
    except Exception as error:  # Other systems and tools may work, and a model's server come back.
        say(f"The system best cannot answer for now: {first_line(error)}")
