"""The fields of the DAGs' forms."""

from typing import Any

from airflow.sdk import Param


def field(default: Any, kind: str, title: str, description: str, **limits: Any) -> Param:
    """One whose default is None may be left empty. An array is of lines of text."""
    limits |= {"items": {"type": "string"}} if kind == "array" else {}
    types = ["null", kind] if default is None else kind
    return Param(default, type=types, title=title, description=description, **limits)
