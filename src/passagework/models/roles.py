"""The uses that a recipe has for a model, and which models suit each."""

from pathlib import Path
from typing import NamedTuple

from passagework.workspace.manifest import Model

# Their cards list more languages, or none, but their vocabulary and training are English.
_ENGLISH_FAMILIES = ("flan-t5", "doc2query-t5", "monot5", "all-minilm", "ms-marco-minilm")
# From this share of a corpus in other languages, English-only models are a poor choice.
MUCH_NOT_ENGLISH = 0.25


def _is_english_only(model: Model) -> bool:
    name = Path(model.name).name.lower()
    return model.languages == ("en",) or name.startswith(_ENGLISH_FAMILIES)


class Role(NamedTuple):
    key: str
    """In the recipe."""
    multilingual: str = ""
    """A model to suggest for a corpus that is not English."""
    part: str | None = None
    """What `passagework train` makes for it."""
    servable: bool = True
    """Whether the OpenAI API has a route for it."""

    def language_warning(self, model: Model, language: str) -> str | None:
        return None if language == "en" else self.english_warning(model, f"language is {language}")

    def english_warning(self, model: Model, but: str) -> str | None:
        if not _is_english_only(model):
            return None
        return (
            f"{model.name} is an English-only model, but {but}. Set {self.key} "
            f"to a multilingual one such as {self.multilingual}, or turn that stage off."
        )


RERANK = Role("rerank.model", "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "reranker")
REWRITE = Role("rewrite.model", "Qwen/Qwen3-0.6B")
REFORMULATE = Role("reformulate.model", part="reformulator")
NAVIGATE = Role("navigate.model", part="navigator")
