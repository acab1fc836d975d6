"""What one request asks of models. It asks each thing once, and goes through the model caches."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from passagework.errors import PassageworkError
from passagework.hashing import digest
from passagework.models.memo import RERANKED, REWRITTEN
from passagework.models.rerankers import Reranker, load_reranker, prompt_mark
from passagework.models.rewriter import load_rewriter, rewriting_prompt
from passagework.ranking.searcher import Searcher
from passagework.workspace.cache import Store


class QueryModels:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self.setup = searcher, searcher.setup
        self._known: dict[tuple[str, Any, str], Any] = {}
        self.rewriting_failed = False
        self.model_seconds = 0.0
        """What the models took to answer, now or when the answers were cached."""
        self.waited_seconds = 0.0
        """What this request really spent on them, loading included."""

    def relevance(self, reranker: str, query: str, rows: np.ndarray) -> np.ndarray:
        model, texts = self.setup.rerankers[reranker], self._searcher.lucene.contents(rows)

        def score(scorer: Reranker, passages: list[str]) -> list[float]:
            return scorer.score([(query, passage) for passage in passages])

        scores = self.ask(RERANKED, load_reranker, model, texts, score, query, *prompt_mark(model))
        return np.array(scores, dtype=np.float32).astype(np.float64)

    def question(self, query: str, reasoning: str | None) -> tuple[str, str | None]:
        """The query as a question or, with the reason, the query itself if that fails."""
        spec, prompt = self.setup.rewriter, rewriting_prompt(query, reasoning)
        try:
            (question,) = self.ask(REWRITTEN, load_rewriter, spec, [prompt], lambda m, t: [m(*t)])
        except PassageworkError as error:
            self.rewriting_failed = True
            return query, f"The query was not rewritten: {error}"
        return question, None

    def ask(
        self,
        store: Store,
        load: Callable[..., Any],
        spec: Any,
        texts: list[str],
        run: Callable[[Any, list[str]], Sequence[Any]],
        *context: str,
    ) -> list[Any]:
        """What `run` makes of each text with the model that `load` gives for `spec`."""

        def compute(keys: list[str]) -> list[tuple[Any, float]]:
            model = self._searcher.model(load, spec)
            began = time.perf_counter()
            values = run(model, [text_of[key] for key in keys])
            return [(value, (time.perf_counter() - began) / len(keys)) for value in values]

        began = time.perf_counter()
        keys = [digest(*context, text) for text in texts]
        text_of = dict(zip(keys, texts, strict=True))
        new = [key for key in text_of if (store.kind, spec, key) not in self._known]
        for key, (value, seconds) in zip(
            new, self._searcher.memos.get(store, spec, new, compute), strict=True
        ):
            self._known[store.kind, spec, key] = value
            self.model_seconds += seconds
        self.waited_seconds += time.perf_counter() - began
        return [self._known[store.kind, spec, key] for key in keys]
