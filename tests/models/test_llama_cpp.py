"""Served models, against the real llama.cpp server with its default limits."""

import numpy as np
import pytest
from harness import ANIMALS
from llama_cpp import bert, llama_server, needs_llama_cpp

from benchmarks.small_agent import converted
from passagework.errors import InputError
from passagework.models import doc2query, hub, server
from passagework.models.embedder import embedder_spec, load_embedder
from passagework.models.rerankers import load_reranker
from passagework.recipe import Server

pytestmark = needs_llama_cpp
TEXTS = [ANIMALS["owl"], ANIMALS["whale"], "Bread needs flour, water and salt. " * 100]


def served(url):
    server.check(model := hub.served("ours", Server(url=url)))
    return model


def test_a_long_passage_is_embedded_in_part(tmp_path):
    path = bert("sentence-transformers/all-MiniLM-L6-v2", tmp_path / "model.gguf")
    with llama_server(path, "ours", "--embeddings") as url:
        embedder = load_embedder(embedder_spec(served(url)), None)
        vectors, truncated = embedder.embed(TEXTS, queries=False)
        queries, _ = embedder.embed(["night bird", "sea mammal", "baking"], queries=True)
        with pytest.raises(InputError, match="Start it with `--reranking`"):
            load_reranker(served(url), None).score([("a", "b")])
    assert truncated == [False, False, True]
    assert list((queries @ vectors.T).argmax(1)) == [0, 1, 2]


def test_long_passages_and_queries_are_reranked(tmp_path):
    path = bert("cross-encoder/ms-marco-MiniLM-L6-v2", tmp_path / "model.gguf")
    with llama_server(path, "ours", "--reranking") as url:
        reranker = load_reranker(served(url), None)
        owl, whale, long = reranker.score([("what do blue whales eat", t) for t in TEXTS])
        assert whale > owl and np.isfinite(long)
        assert np.isfinite(reranker.score([("中文" * 400, TEXTS[0])])).all()


def test_a_chat_model_writes_more_queries_than_the_server_has_slots(tmp_path):
    with llama_server(converted(tmp_path), "ours", "--ctx-size", 256, "--parallel", 1) as url:
        prompt = doc2query.default_prompt(model := served(url))
        spec = doc2query.GeneratorSpec(model=model, prompt=prompt, queries=3, seed=0)
        generate = doc2query.watched(doc2query.load_generator(spec, None), model)
        whale, bread = generate([TEXTS[1], TEXTS[2]])
    assert (whale.truncated, bread.truncated) == (False, True)
    assert "whale" in " ".join(whale.queries).lower() and len(whale.queries) > 1
