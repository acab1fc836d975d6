"""BrowseComp-Plus run records: one `run_*.json` for each question."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from passagework.errors import InputError
from passagework.hashing import digest
from passagework.judgments.lines import read_lines
from passagework.parsing.cleaning import jsonable
from passagework.parsing.fields import as_id, as_text
from passagework.workspace.files import write_text

COMPLETED, SERVER_ERROR = "completed", "server_error"
# Other agents have their own names, such as `local_knowledge_base_retrieval`.
_SEARCH_TOOL = re.compile(r"search|retriev", re.I)

Id = Annotated[str, BeforeValidator(as_id)]


class Item(BaseModel):
    type: str
    tool_name: str | None = None
    arguments: Any = None
    output: Any = None


class Usage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None


class Record(BaseModel):
    metadata: dict[str, Any] | None = None
    query_id: Id
    tool_call_counts: dict[str, int] = {}
    usage: Usage | None = None
    status: str
    retrieved_docids: list[Id]
    result: list[Item]

    def response(self) -> str:
        """The agent's last words, if nothing came after them."""
        closing = self.result and self.result[-1].type == "output_text"
        return as_text(self.result[-1].output) if closing else ""

    def search_calls(self) -> int:
        """Some agents keep the counts but leave the calls out of `result`."""
        counts = [n for name, n in self.tool_call_counts.items() if _SEARCH_TOOL.search(name)]
        return sum(counts) if counts else len(self._searches())

    def queries(self) -> list[str]:
        found: list[Any] = []
        for item in self._searches():
            arguments = item.arguments
            if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
                arguments = None
                with suppress(ValueError):
                    arguments = jsonable(json.loads(item.arguments, strict=False))
            if isinstance(arguments, dict):
                arguments = next((v for name, v in arguments.items() if "quer" in name), None)
            found += arguments if isinstance(arguments, list) else [arguments]
        return [query for query in found if isinstance(query, str) and query.strip()]

    def _searches(self) -> list[Item]:
        calls = (item for item in self.result if item.type == "tool_call")
        return [item for item in calls if _SEARCH_TOOL.search(item.tool_name or "")]


def safe_name(text: str) -> str:
    """Readable, and distinct for distinct texts even where file names ignore case."""
    return f"{re.sub(r'[^A-Za-z0-9+_-]+', '_', text)[:60]}-{digest(text)[:12]}"


def record_path(folder: Path, query_id: str) -> Path:
    return folder / f"run_{safe_name(query_id)}.json"


def write_record(folder: Path, record: Record) -> None:
    write_text(record_path(folder, record.query_id), record.model_dump_json(indent=2) + "\n")


def read_record(path: Path) -> Record:
    try:
        return Record.model_validate(jsonable(json.loads("".join(read_lines(path)), strict=False)))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}"
    except ValueError as error:
        problem = f"not valid JSON: {error}"
    raise InputError(f"{path} is not a run record ({problem}). Fix or remove it.")
