"""Grades from a language model on an OpenAI-compatible server."""

import json
import re
import threading
from importlib.resources import files
from pathlib import Path

import pyarrow as pa

from passagework import progress
from passagework.evaluation.judgments import FOLDER
from passagework.evaluation.pooling import Pair
from passagework.hashing import digest
from passagework.models import server
from passagework.models.replies import split_thinking
from passagework.schemas import titled
from passagework.workspace.cache import Cache, cache_name, drop_damaged
from passagework.workspace.manifest import Model
from passagework.workspace.tables import read_rows

# Not among the model caches, which builds prune of all that no snapshot uses.
ANSWERS = ".answers"
_SCHEMA = pa.schema({"key": pa.string(), "answer": pa.string()})
_GRADE_LINE = re.compile(r'[\s*#`"{]*(?:grade[\s*"]*:[\s*"]*)?([0-3])[\s*`"}.]*', re.IGNORECASE)


def answers(model: Model, pairs: list[Pair], root: Path) -> list[str]:
    """The model's answer for each pair. It is asked only about texts that it has not seen."""
    template = (files("passagework") / "include" / "prompts" / "judge.txt").read_text("utf-8")
    cache = Cache(root / FOLDER / ANSWERS / cache_name("judge", model, template), _SCHEMA)
    drop_damaged(cache.folder)
    known = {row["key"]: row["answer"] for part in cache.parts() for row in read_rows(part)}
    keys = [digest(pair.query, pair.title, pair.passage) for pair in pairs]
    pending = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
    progress.say(f"Asking {model.name} for {len(pending):,} of {len(pairs):,} grades.")
    lock = threading.Lock()

    def ask(key: str) -> None:
        pair = pending[key]

        def about(text: str) -> str:
            prompt = template.format(query=_quoted(pair.query), passage=_quoted(text))
            return "".join(server.chat(model, prompt, temperature=0)[:1])

        answer = server.fitted(about, titled(pair.title, pair.passage))[0]
        answer = split_thinking(answer)[1]
        # Kept here, so that a request that fails does not lose those in flight beside it.
        with lock:
            known[key] = answer
            if answer:
                writer.add({"key": key, "answer": answer})

    with cache.open_writer() as writer, progress.bar("judge", len(pending), "grades") as bar:
        for _ in server.concurrently(ask, pending):
            bar.update()
    return [known[key] for key in keys]


def grade_in(answer: str) -> int | None:
    """The grade that stands on a line of its own, unless there is none or they disagree."""
    found = {int(m[1]) for line in answer.splitlines() if (m := _GRADE_LINE.fullmatch(line))}
    return found.pop() if len(found) == 1 else None


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
