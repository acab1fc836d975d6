"""Servers' tokens. Each is a file that is named for the token's hash and says what it may see."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passagework.errors import InputError
from passagework.workspace.files import sync, write_text

FOLDER = "tokens"


class Access(BaseModel, frozen=True, extra="forbid"):
    name: str
    filters: dict[str, dict[str, Any]]
    """What a document must pass to be seen. If empty, all do."""
    reports: bool
    created_at: datetime | None = None


EVERYTHING = Access(name="", filters={}, reports=True)


class Tokens:
    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER

    def are_required(self) -> bool:
        """From the first token on, so that revoking the last does not open the server to all."""
        return self._folder.exists()

    def access(self, token: bytes) -> Access | None:
        """Read at each request, so a revoked token fails at once. A damaged file grants nothing."""
        try:
            return Access.model_validate_json(self._path(token).read_bytes())
        except (OSError, ValueError):
            return None

    def add(self, name: str, filters: dict[str, dict[str, Any]], *, reports: bool) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise InputError(f"{name!r} cannot name a token. Use up to 64 letters, digits or . - _")
        if any(access.name == name for access in self.listed().values()):
            raise InputError(f"There is a token named {name}. Revoke it, or choose another name.")
        # With 256 random bits there is nothing to guess, so a plain hash is enough.
        token = f"pw_{secrets.token_urlsafe(32)}"
        access = Access(name=name, filters=filters, reports=reports, created_at=datetime.now(UTC))
        write_text(self._path(token.encode()), access.model_dump_json(indent=2) + "\n")
        return token

    def revoke(self, name: str) -> None:
        listed = self.listed()
        if not (paths := [path for path, access in listed.items() if access.name == name]):
            known = ", ".join(sorted(access.name for access in listed.values())) or "none"
            raise InputError(f"There is no token named {name!r}. There are: {known}.")
        for path in paths:
            path.unlink()
        sync(self._folder)

    def listed(self) -> dict[Path, Access]:
        found = {}
        for path in self._folder.glob("*.json"):
            try:
                found[path] = Access.model_validate_json(path.read_bytes())
            except ValueError:
                raise InputError(f"{path} is damaged, and grants nothing. Delete it.") from None
        return found

    def _path(self, token: bytes) -> Path:
        return self._folder / f"{hashlib.sha256(token).hexdigest()}.json"
