"""A file on a web server."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from passagework.errors import InputError, first_line
from passagework.sources.connections import Connection

SCHEMES = ("http://", "https://")
# A download may take any time, so long as bytes keep coming.
STALL_SECONDS = 120
_VERSIONS = ("ETag", "Content-MD5", "Digest", "Last-Modified")


def info(url: str, connection: Connection) -> dict[str, Any]:
    """As fsspec describes a file. Asked with GET, since a signed URL allows only one method."""
    with _get(url, connection) as response:
        headers = response.headers
        is_plain = headers.get("Content-Encoding", "identity") == "identity"
        size = int(headers.get("Content-Length", 0)) if is_plain else 0
        return {"size": size} | {name: headers[name] for name in _VERSIONS if name in headers}


def download(url: str, connection: Connection, target: Path) -> None:
    with _get(url, connection) as response, target.open("wb") as file:
        file.writelines(response.iter_bytes())


def _trust(verify: bool | str | None) -> ssl.SSLContext | bool:
    """The machine's own authorities, where a company keeps its own. httpx would bring others."""
    try:
        own = verify if isinstance(verify, str) else None
        return verify is not False and ssl.create_default_context(cafile=own)
    except OSError as error:
        raise InputError(f"The Connection's `verify`, {verify}: {error.strerror}") from None


@contextmanager
def _get(url: str, connection: Connection) -> Iterator[Any]:
    """No error quotes the URL, which may hold a secret."""
    import httpx

    try:
        with httpx.stream(
            "GET",
            url,
            auth=(connection.login, connection.password or "") if connection.login else None,
            headers={"Accept-Encoding": "identity"},
            follow_redirects=True,
            timeout=STALL_SECONDS,
            verify=_trust(connection.verify),
        ) as response:
            if not response.is_success:
                kind = FileNotFoundError if response.status_code in (404, 410) else OSError
                raise kind(f"HTTP {response.status_code} {response.reason_phrase}")
            yield response
    except httpx.TimeoutException:
        raise TimeoutError(f"nothing came for {STALL_SECONDS} seconds") from None
    except httpx.HTTPError as error:
        raise OSError(first_line(error)) from None
    except httpx.InvalidURL as error:
        raise InputError(f"a web source's URL is not valid: {first_line(error)}") from None
