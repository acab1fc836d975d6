"""List what programs can rely on, one item to a line.

To record what a release adds: `python tests/promises/surface.py`, with `tests` on PYTHONPATH.
"""

import asyncio
import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

from harness import ANIMALS, Project

import passagework
from passagework.cli.main import _parser
from passagework.explore.tools import TOOLS
from passagework.parsing import plugin
from passagework.retrievers import langchain, llamaindex
from passagework.serving import http_front, mcp_front, service
from passagework.serving.tools import Tools
from passagework.workspace import recipe_file

RECORDED = Path(__file__).with_name("surface.txt")
# A value for each key that is otherwise empty or left out, so that the keys under it show.
FULL_RECIPE = {
    "sources": {"path": "documents"},
    "ingest": {"feed": True, "keep": "a", "drop": "b", "gitignore": False, "url_prefix": "c"}
    | {"formats": {"SUFFIX": "text"}},
    "gate": {"must_find": {"query": "fox", "docid": "fox", "words": "red"}},
    "fused_graphs": True,
    "expand": {"weight": 4, "prose_only": True},
    "airflow": {"on_failure": {"notifier": "some.Notifier"}},
    "systems": {
        "NAME": {
            "retrievers": [{"kind": "bm25", "reformulate": True}, "dense", "splade", "colbert"],
            "rerank": True,
        }
    },
}


def paths(value, prefix):
    """The dotted name of everything in a JSON value. A list's items go by their `kind`, if any."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{prefix}{key}"
            yield from paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for item in value:
            kind = isinstance(item, dict) and item.get("kind")
            yield from paths(item, f"{prefix}{kind}." if kind else prefix)


def commands():
    (subparsers,) = _parser()._subparsers._group_actions
    for name, command in subparsers.choices.items():
        positions = [action for action in command._actions if not action.option_strings]
        for action in command._actions:
            spellings = action.option_strings or [f"{positions.index(action)}:{action.dest}"]
            for spelling in spellings:
                yield f"command {name} {spelling}"
                yield from (f"command {name} {spelling} {one}" for one in action.choices or ())


def python(project):
    yield from (f"python {name}" for name in passagework.__all__ if getattr(passagework, name))
    for record in (passagework.Hit, passagework.Document):
        yield from (f"python {record.__name__}.{f.name}" for f in dataclasses.fields(record))
    for name in plugin.__all__:
        yield f"python plugin.{name}"
    for name in ("text", "lines", "content", "disk", "document", "reject"):
        yield from [f"python plugin.Item.{name}"] * hasattr(plugin.Item, name)
    for name in (
        "add",
        "add_heading",
        "add_list",
        "add_table",
        "add_code",
        "page",
        "slide",
        "sheet",
        "line",
    ):
        yield from [f"python plugin.Layout.{name}"] * hasattr(plugin.Layout(), name)
    corpus = passagework.open(project.root)
    methods = [getattr(corpus, name) for name in ("search", "get_document", "brief", *TOOLS)]
    yield from (
        f"python langchain.{name}"
        for name in langchain.PassageworkRetriever.__annotations__
        if name[0] != "_"
    )
    for function in (passagework.open, *methods, llamaindex.PassageworkRetriever):
        for place, one in enumerate(inspect.signature(function).parameters.values()):
            position = "" if one.kind is one.KEYWORD_ONLY else f"{place}:"
            yield f"python {function.__name__}({position}{one.name})"


def server(project):
    served = service.Service(Tools(project.root), 1000)
    app = http_front.http_api(served)
    yield from (f"route {method} {one.path}" for one in app.routes for method in one.methods)
    for name, schema in app.openapi()["components"]["schemas"].items():
        yield from (f"body {name}.{field}" for field in schema.get("properties", ()))
    for tool in asyncio.run(mcp_front.mcp_server(served, "stdio").list_tools()):
        yield from (f"tool {tool.name}({name})" for name in tool.input_schema["properties"])


def stored(project):
    columns = "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal"
    yield from (f"report {table}.{column}" for table, column in project.sql(columns))
    yield from paths(json.loads(project.run("search", "fox", "--json").out), "search --json ")
    yield from (f"status --json {key}" for key in project.status())
    project.run("purge", "owl")
    (receipt,) = (project.root / "purges" / "receipts").glob("*.json")
    yield from paths(json.loads(receipt.read_bytes()), "receipt ")


def surface(folder):
    project = Project(folder).write(ANIMALS).judge({"fox": ["fox"]})
    project.init().build()
    recipe = recipe_file.validate(FULL_RECIPE, "The recipe").model_dump(mode="json")
    return {*commands(), *paths(recipe, "recipe "), *python(project), *server(project)} | {
        *stored(project)
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = surface(Path(scratch)) | set(RECORDED.read_text().splitlines())
    RECORDED.write_text("".join(f"{line}\n" for line in sorted(lines)))
