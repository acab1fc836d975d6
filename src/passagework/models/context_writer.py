"""Asking a served LLM for a line that places a passage in its document."""

import json
from functools import cache
from importlib.resources import files

from passagework.models import server
from passagework.models.replies import split_thinking
from passagework.workspace.manifest import Model

_TOKENS, _CHARACTERS = 150, 600


@cache
def _template() -> str:
    return (files("passagework") / "include" / "prompts" / "context.txt").read_text("utf-8").strip()


def write_line(model: Model, name: str, title: str, opening: str, passage: str) -> str:
    """The passage comes last in the prompt, so that a server can reuse its work on the rest."""

    def ask(allowed: str) -> str:
        parts = {"name": name, "title": title, "opening": opening, "passage": passage}
        quoted = {k: json.dumps(v[: len(allowed)], ensure_ascii=False) for k, v in parts.items()}
        prompt = _template().format(**quoted)
        return server.chat(model, prompt, temperature=0, max_tokens=_TOKENS)[0]

    reply, _ = server.fitted(ask, max(name, title, opening, passage, key=len))
    # A model may put a preamble on a line of its own, so every line is kept.
    return " ".join(split_thinking(reply)[1].split())[:_CHARACTERS]
