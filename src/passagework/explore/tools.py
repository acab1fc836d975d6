"""The tools that MCP, HTTP, Python and the command line all offer from this one list."""

from collections.abc import Callable
from typing import Any, NamedTuple

from passagework.explore.arguments import Arguments, Browse, Grep, Read
from passagework.explore.browse import browse
from passagework.explore.grep import grep
from passagework.explore.reading import read
from passagework.ranking.searcher import Searcher


class Tool(NamedTuple):
    arguments: type[Arguments]
    run: Callable[[Searcher, Any], dict[str, Any]]
    description: str


TOOLS = {
    "read": Tool(
        Read, read, "Read around a hit, or a document's outline, section, pages or lines."
    ),
    "grep": Tool(
        Grep, grep, "Find exact text, symbols or a regular expression. Returns lines and a count."
    ),
    "browse": Tool(
        Browse, browse, "List folders and documents, with their types and fields' common values."
    ),
}
