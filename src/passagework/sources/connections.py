"""Credentials: Airflow Connections, which reach a step as JSON in its environment."""

import json
import os
from typing import Any

from pydantic import BaseModel, ValidationError

from passagework.errors import InputError

CONNECTIONS = "PASSAGEWORK_CONNECTIONS"
_SWITCHES = {"true": True, "false": False}


class Connection(BaseModel, coerce_numbers_to_str=True):
    login: str | None = None
    password: str | None = None
    host: str | None = None
    port: int | None = None
    extra: dict[str, Any] | None = None

    def option(self, *names: str) -> Any:
        """The first of these keys that is set in the Connection's Extra."""
        found = ((self.extra or {}).get(name) for name in names)
        return next((value for value in found if value not in (None, "")), None)

    @property
    def verify(self) -> bool | str | None:
        """Whether to check a server's certificate, or the file of authorities to check it with."""
        value = self.option("verify")
        return _SWITCHES.get(str(value).lower(), value)


def connection(name: str | None) -> Connection:
    """An empty one if it was not given, which leaves the machine's own credentials in use."""
    if name is None:
        return Connection()
    try:
        return Connection(**json.loads(os.environ.get(CONNECTIONS) or "{}").get(name) or {})
    except ValidationError as error:  # Its own text could quote a password.
        raise InputError(f"Connection {name}: {error.errors()[0]['loc'][0]} is not valid") from None
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"{CONNECTIONS} must be a JSON object, keyed by connection id") from None
