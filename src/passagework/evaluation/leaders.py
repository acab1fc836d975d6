"""Each query's first documents, kept in a snapshot so that the gate need not search again."""

import json
from functools import cache
from pathlib import Path

from passagework.hashing import digest, file_digest
from passagework.systems import System
from passagework.workspace.files import write_text

FILE = "leaders.json"
DEPTH = 100


class Leaders:
    def __init__(self, path: Path | None = None) -> None:
        self._docids: dict[str, list[str]] = json.loads(path.read_bytes()) if path else {}

    def of(self, query: str, system: System) -> list[str] | None:
        return self._docids.get(_key(query, system))

    def add(self, query: str, system: System, docids: list[str]) -> None:
        self._docids[_key(query, system)] = docids[:DEPTH]

    def save(self, snapshot: Path) -> None:
        write_text(snapshot / FILE, json.dumps(self._docids))


def _key(query: str, system: System) -> str:
    return digest(query, system.model_dump(mode="json"), _code())


@cache
def _code() -> str:
    """After an upgrade, the gate must rank both sides as today's code does."""
    return digest([file_digest(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
