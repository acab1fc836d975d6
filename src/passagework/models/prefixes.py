"""The words that an embedder wants before a query or a passage, if only its card says so."""

import re
from pathlib import Path, PurePath

from passagework.workspace.manifest import Model

type Prefixes = tuple[str | None, str | None]  # For a query and a passage. None: the checkpoint's.

CARD = "README.md"
_REPRESENT = "Represent this sentence for searching relevant passages: "
_INSTRUCT = (
    "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery:"
)
_ON_CARDS: dict[str, Prefixes] = {
    r"e5-(large|mistral-7b)-instruct": (f"{_INSTRUCT} ", None),
    r"e5-(small|base|large)|repllama": ("query: ", "passage: "),
    r"^bge-(small|base|large)-en(-v1\.5)?$": (_REPRESENT, ""),
    r"bge-(small|base|large)-zh": ("为这个句子生成表示以用于检索相关文章：", None),
    r"arctic-embed(-\w-v2|2)": ("query: ", None),
    r"bge-(small|base|large)(-en|:|$)|mxbai-embed-large|uae-large|arctic-embed": (_REPRESENT, None),
    r"nomic-embed-text|modernbert-embed": ("search_query: ", "search_document: "),
}
# These checkpoints declare their prefixes, but a server does not apply them.
_IF_SERVED: dict[str, Prefixes] = {
    r"qwen3-embedding": (_INSTRUCT, None),
    r"gte-qwen|sfr-embedding|linq-embed": (f"{_INSTRUCT} ", None),
    r"embeddinggemma": ("task: search result | query: ", "title: none | text: "),
}
_IN_A_CARD = re.compile(
    r"""["'`](query: |search_query: |Instruct: |Represent this [\w ]+: )""", re.IGNORECASE
)


def known(model: Model) -> Prefixes:
    """By the name, which a server may have added to, as in nomic-embed-text:latest."""
    label = PurePath(model.name.partition("@")[0]).name
    families = _ON_CARDS | _IF_SERVED if model.endpoint else _ON_CARDS
    found = (one for name, one in families.items() if re.search(name, label, re.IGNORECASE))
    return next(found, (None, None))


def on_card(checkpoint: Path) -> str | None:
    """A query prefix that the card quotes, although the checkpoint declares none."""
    card, settings = checkpoint / CARD, checkpoint / "config_sentence_transformers.json"
    if not card.exists() or (
        settings.exists() and re.search(rb'"query": *"[^"]', settings.read_bytes())
    ):
        return None
    found = _IN_A_CARD.search(card.read_text("utf-8", errors="replace"))
    return found[1] if found else None
