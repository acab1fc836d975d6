"""A generated line of context for each passage, which the lexical and dense signals index."""

from collections.abc import Mapping
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa

from passagework.build.context import Build
from passagework.build.job import Encoder, Job
from passagework.build.job_stages import model_stage
from passagework.build.signal import Signal
from passagework.errors import InputError
from passagework.models import roles, server
from passagework.models.context_writer import write_line
from passagework.models.degenerate import Watch
from passagework.models.runtime import Runtime
from passagework.recipe import Recipe
from passagework.settings import Key, Name, Settings
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.manifest import Model, Setup, Tier
from passagework.workspace.tables import Row


class Context(Settings):
    model: Name | None = None


NAME = "context"
SETTINGS = Key(NAME, Context, Context())
_ROLE = roles.Role("context.model")
_READERS = ("lexical", "embed")
_LINES = keyed(NAME, line=pa.string())
# The document's opening is left out, or a new date there would redo every line of a long document.
_KEY = "md5(to_json([docid, text_hash]))"


def _in_their_documents(build: Build, db: tables.Database, passages: str) -> str:
    build.stored("documents").view(db)
    return f"SELECT * REPLACE ({_KEY} AS text_hash) FROM {passages}"


def writing(recipe: Recipe, setup: Setup) -> list[Job]:
    if not (model := setup.context_writer):
        return []

    def write(row: Row) -> Row:
        about = row.get("name", ""), row["title"], row.get("opening", "")
        return {"line": write_line(model, *about, row["text"])}

    def load(runtime: Runtime, _: ExitStack) -> Encoder:
        watch = Watch(
            model, "line", lambda texts: [write_line(model, "", "", "", t) for t in texts]
        )
        return lambda rows: watch.passed(server.concurrently(write, rows), itemgetter("line"))

    job = Job(_LINES, (model,), model, load, tables.sql_file("checks/contexts"), NAME)
    own: Row = {"sees": _in_their_documents, "pending": "stages/pending_contexts"}
    own |= {"tier": Tier.EMBEDDINGS, "title": "lines of context", "off": "context.model: null"}
    return [job._replace(min_shard=400, suite="contexts", **own)]


def view_lines(build: Build, db: tables.Database, passages: str = "passages") -> None:
    """Make the table `contexts`: the `written_context` of each `passage_id` that has one."""
    build.cache(_LINES, build.setup.context_writer).view(db, "written")
    db.execute(
        "CREATE OR REPLACE TABLE contexts AS SELECT passage_id, written.line AS written_context "
        f"FROM {passages} JOIN written ON key = {_KEY} WHERE written.line != ''"
    )


def _with_lines(build: Build, db: tables.Database, passages: str) -> str:
    """A passage that has no line yet keeps its key, and so its earlier outputs."""
    view_lines(build, db, passages)
    return tables.sql_file("stages/passages_in_context").format(passages=passages)


def reading(job: Job, recipe: Recipe, setup: Setup) -> Job:
    """The job, given each passage's line too. Its stage must need this one."""
    first = writing(recipe, setup)
    return job._replace(sees=_with_lines, waits_for=first[0]) if first else job


STAGE = model_stage(NAME, "Generate a line of context for new passages.", writing)


class _Context(Signal):
    settings, stages, stores = (SETTINGS,), (STAGE,), (_LINES,)

    def models(self, recipe: Recipe) -> dict[roles.Role, list[str]]:
        if not (name := SETTINGS.of(recipe).model):
            return {}
        if name not in recipe.servers:
            raise InputError(
                f"context.model must be an LLM on a server. Add {name} to servers, with its URL."
            )
        if not any(getattr(recipe, section).enabled for section in _READERS):
            raise InputError(
                "Nothing would read the lines of context.model. "
                "Set lexical.enabled or embed.enabled to true."
            )
        return {_ROLE: [name]}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        return {"context_writer": models.get(SETTINGS.of(recipe).model or "")}


SIGNAL = _Context()
