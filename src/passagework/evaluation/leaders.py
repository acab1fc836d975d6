"""Each query's first documents, kept in a snapshot so that the gate need not search again."""

import json
from pathlib import Path

from passagework.code_digest import code_digest
from passagework.evaluation.judgments import Judged
from passagework.hashing import digest
from passagework.systems import System
from passagework.workspace.files import write_text

FILE = "leaders.json"
DEPTH = 100


class Leaders:
    def __init__(self, path: Path | None = None) -> None:
        self._docids: dict[str, list[str]] = json.loads(path.read_bytes()) if path else {}

    def of(self, judged: Judged, system: System) -> list[str] | None:
        return self._docids.get(_key(judged, system))

    def add(self, judged: Judged, system: System, docids: list[str]) -> None:
        self._docids[_key(judged, system)] = docids[:DEPTH]

    def save(self, snapshot: Path) -> None:
        write_text(snapshot / FILE, json.dumps(self._docids))


def _key(judged: Judged, system: System) -> str:
    """After an upgrade, the gate must rank both sides as today's code does."""
    return digest(judged.query_id, judged.query, system.model_dump(mode="json"), code_digest())
