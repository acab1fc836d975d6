"""A trained model's folder, `trained/PART-N`, and the record in it of what the model has seen."""

import json
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from passagework.errors import InputError
from passagework.hashing import digest
from passagework.workspace.manifest import Model, Stored

FOLDER = "trained"
RECORD = "training.json"
TRAINED_QUERIES = "trained_queries.json"  # In a snapshot.

type Part = Literal["doc2query", "reranker", "reformulator", "navigator"]


def query_key(query: str) -> str:
    """A query is known by its words, whatever set, id, case or punctuation it comes with."""
    return digest(re.findall(r"\w+", query.casefold()))


class Seen(Stored, frozen=True):
    query_set: str
    query_id: str
    key: str


class Record(Stored, frozen=True):
    part: Part
    created_at: datetime
    code_version: str
    snapshot_id: str
    base: Model | None
    """The checkpoint that was fine-tuned, or the embedder whose vectors a navigator reads."""
    options: dict[str, Any]
    trained_on: tuple[Seen, ...]
    """With those of the base, if that was trained here too."""
    held_out: tuple[Seen, ...]
    documents: tuple[str, ...]
    """The documents whose text went into the weights."""


def folders(root: Path) -> list[Path]:
    return sorted(path.parent for path in (root / FOLDER).glob(f"[!.]*/{RECORD}"))


def read_record(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError:
        raise InputError(f"{folder / RECORD} is damaged. Restore it, or train again.") from None


def record_of(model: Model | None, root: Path) -> Record | None:
    """None unless `passagework train` made the model."""
    return read_record(root / Path(model.name).expanduser()) if model and model.local else None


def trained_queries(models: Iterable[Model | None], root: Path) -> set[str]:
    """The `query_key` of every query that one of these models was trained on."""
    records = (record_of(model, root) for model in models)
    return {seen.key for record in records if record for seen in record.trained_on}


def unfit_queries(snapshot: Path) -> set[str]:
    """`trained_queries` of a snapshot's models. Their scores would flatter it."""
    path = snapshot / TRAINED_QUERIES
    return set(json.loads(path.read_bytes())) if path.exists() else set()
