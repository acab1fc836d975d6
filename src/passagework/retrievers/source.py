"""Where a retriever's hits come from: a workspace on this machine, or a server."""

import logging
import os
import re
from typing import Any

import httpx

from passagework.errors import InputError, PassageworkError, first_line

_SECONDS = 60
_log = logging.getLogger("passagework")


class Source:
    """Both kinds give the same hits, as the tool `search` does."""

    def __init__(self, location: str | os.PathLike[str], token: str | None) -> None:
        self._client = None
        if re.match(r"https?://", address := os.fspath(location)):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            base = address.rstrip("/").removesuffix("/mcp")
            self._client = httpx.Client(base_url=base, headers=headers, timeout=_SECONDS)
        elif token:
            raise InputError("A token is for a server. Give its URL, or leave the token out.")
        else:
            from passagework.serving.tools import Tools

            self._tools = Tools(location)

    def search(self, query: str, **arguments: Any) -> list[tuple[str, dict[str, Any]]]:
        """Each hit's text, and the rest of it. Notes on the query are logged as warnings."""
        if self._client:
            hits, notes = self._posted(self._client, {"query": query, **arguments})
        else:
            found = self._tools.find(query, **arguments)
            hits, notes = found.hits, found.notes
        for note in notes:
            _log.warning(note)
        texts = ([hit.pop("table_header", None), hit.pop("snippet")] for hit in hits)
        return list(zip(["\n".join(filter(None, parts)) for parts in texts], hits, strict=True))

    @staticmethod
    def _posted(client: httpx.Client, body: dict[str, Any]) -> tuple[list[Any], list[str]]:
        try:
            response = client.post("/search", json=body)
            reply = response.json()
        except (httpx.HTTPError, ValueError) as error:
            raise PassageworkError(
                f"No Passagework server answered at {client.base_url.host}: {first_line(error)}"
            ) from None
        if response.is_error:
            may_pass = response.is_server_error or response.status_code == 429
            raise (PassageworkError if may_pass else InputError)(reply.get("error", str(reply)))
        return reply["hits"], reply["notes"]
