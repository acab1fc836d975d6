"""The served tools as one question's agent sees them: on one system of one snapshot."""

import json
import uuid
from typing import Any

from passagework.agents.chat import Call
from passagework.errors import InputError
from passagework.parsing.fields import as_id
from passagework.serving.snapshots import Served
from passagework.serving.tools import Tools

_QUERY_CHARS = 10_000
_REASONING_CHARS = 20_000


def _tool(name: str, description: str, required: str, **optional: Any) -> dict[str, Any]:
    properties = {required: {"type": "string"}, **optional}
    parameters = {"type": "object", "properties": properties, "required": [required]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


SEARCH = _tool("search", "Search the corpus. Returns the 5 best passages with docids.", "query")
GET_DOCUMENT = _tool(
    "get_document",
    "Read the document with this docid. A long one comes in parts, numbered from 1.",
    "docid",
    part={"type": "integer"},
)


class _MisuseError(Exception):
    """The agent's own mistake, which it is told about. Any other failure stops the run."""


class Toolbox:
    def __init__(self, tools: Tools, served: Served, system: str, get_document: bool) -> None:
        self._tools, self._served, self._system = tools, served, system
        self._session = uuid.uuid4()
        self.definitions = [SEARCH, GET_DOCUMENT] if get_document else [SEARCH]
        self.retrieved: dict[str, None] = {}

    def run(self, call: Call, reasoning: str) -> str:
        names = [one["function"]["name"] for one in self.definitions]
        try:
            if call.name not in names:
                raise _MisuseError(f"There is no such tool. The tools are: {', '.join(names)}.")
            if call.arguments is None:
                raise _MisuseError("The arguments must be one JSON object.")
            if call.name == "search":
                output = self._search(call.arguments.get("query"), reasoning)
            else:
                output = self._read(as_id(call.arguments.get("docid")), call.arguments.get("part"))
        except _MisuseError as error:
            output = {"error": str(error)}
        return json.dumps(output, ensure_ascii=False)

    def _search(self, query: object, reasoning: str) -> Any:
        if not isinstance(query, str) or not query.strip() or len(query) > _QUERY_CHARS:
            raise _MisuseError(f"query must be a string of 1 to {_QUERY_CHARS:,} characters.")
        found = self._tools.find(
            query,
            system=self._system,
            reasoning=reasoning[-_REASONING_CHARS:] or None,
            session=self._session,
            served=self._served,
        )
        self.retrieved |= dict.fromkeys(hit["docid"] for hit in found.hits)
        return found.listed()

    def _read(self, docid: str, part: object) -> Any:
        if part is not None and not isinstance(part, int):
            raise _MisuseError("part must be a whole number.")
        try:
            document = self._tools.get_document(docid, part, served=self._served)
        except InputError as error:
            raise _MisuseError(error) from None
        if document is None:
            raise _MisuseError("No document has this docid.")
        return document
