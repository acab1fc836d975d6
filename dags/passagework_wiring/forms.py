"""The fields of the DAGs' forms. Each says in whole sentences what it is for, with an example."""

from typing import Any

from airflow.sdk import Param


def field(default: Any, kind: str, title: str, description: str, **limits: Any) -> Param:
    """One whose default is None may be left empty. An array is of lines of text."""
    limits |= {"items": {"type": "string"}} if kind == "array" else {}
    types = ["null", kind] if default is None else kind
    return Param(default, type=types, title=title, description=description, **limits)


def required(title: str, description: str) -> Param:
    return Param(type="string", minLength=1, title=title, description=description)


def choice(choices: dict[str, str], title: str, description: str) -> Param:
    """The first is the default. The values are what the form shows."""
    shown = {"enum": list(choices), "values_display": choices}
    return field(next(iter(choices)), "string", title, description, **shown)
