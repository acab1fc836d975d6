"""The hub models that `passagework prepare` has fetched, for which nobody asks the hub again."""

from pathlib import Path

from pydantic import ValidationError

from passagework.errors import InputError
from passagework.hashing import digest
from passagework.workspace.files import user_cache, write_text
from passagework.workspace.manifest import Model


def _path(name: str) -> Path:
    return user_cache() / "prepared" / f"{digest(name)}.json"


def add(name: str, model: Model) -> None:
    """`name` is what the recipe calls it."""
    for key in (name, f"{model.name}@{model.revision}"):
        write_text(_path(key), model.model_dump_json())
    if model.base and not model.base.local:
        add(model.base.name, model.base)


def named(name: str) -> Model | None:
    try:
        return Model.model_validate_json(_path(name).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InputError(f"{_path(name)} is damaged. Delete it, and prepare again.") from None


def has(model: Model) -> bool:
    return _path(f"{model.name}@{model.revision}").exists()
