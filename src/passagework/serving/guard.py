"""Who may reach the server: checked before any route, MCP's included."""

import base64
import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from passagework.workspace.tokens import EVERYTHING, Access, Tokens

TOKEN_VARIABLE = "PASSAGEWORK_TOKEN"
_ACCESS = "passagework.access"
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="passagework", Bearer'}


def is_loopback(host: str) -> bool:
    """No name is looked up, since its owner could point it anywhere."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _offered(authorization: str) -> bytes:
    """A bearer token or, from a browser or a client that takes only a URL, a Basic password."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def access_of(request: Request) -> Access:
    """A request that has not passed the guard has none, and fails here."""
    access: Access = request.scope[_ACCESS]
    return access


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, tokens: Tokens) -> None:
        """`token` is the server's own, which may see everything."""
        self._app, self._tokens = app, tokens
        # Digests are of one length, so comparing them does not give the token's away.
        self._digest = hashlib.sha256(token.encode()).digest() if token else None
        self._closed = bool(token) or tokens.are_required()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._admit(scope)
        await (refusal or self._app)(scope, receive, send)

    def _access(self, offered: bytes) -> Access | None:
        if self._digest and hmac.compare_digest(hashlib.sha256(offered).digest(), self._digest):
            return EVERYTHING
        return self._tokens.access(offered)

    def _admit(self, scope: Scope) -> JSONResponse | None:
        """Returns the refusal, if there is one."""
        headers = Headers(scope=scope)
        host = _host_of(f"//{headers.get('host', '')}")
        # Once closed it stays so, whatever happens to the folder of tokens.
        self._closed = self._closed or self._tokens.are_required()
        offered = _offered(headers.get("authorization", ""))
        scope[_ACCESS] = self._access(offered) if self._closed else EVERYTHING
        if scope[_ACCESS] is None:
            return JSONResponse({"error": "The token is missing or wrong."}, 401, _CHALLENGE)
        if not self._closed and not is_loopback(host):
            # A web page can point its own name at loopback, but cannot learn the token.
            return JSONResponse({"error": "Use localhost or 127.0.0.1 as the host name."}, 421)
        if (origin := headers.get("origin")) is not None:
            source = _host_of(origin)
            if not (is_loopback(source) or (source and source == host)):
                return JSONResponse({"error": "Pages of other sites may not call this."}, 403)
        return None
