"""The fast CPU paths, and the torch paths that CUDA uses, against the stock libraries."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from harness import ANIMALS
from sentence_transformers import CrossEncoder, SentenceTransformer

from passagework.errors import InputError
from passagework.models import cross_encoder, doc2query, embedder, hub
from passagework.models.runtime import Runtime, in_batches

TEXTS = list(ANIMALS.values())
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
)


@pytest.fixture
def runtime(tmp_path):
    return Runtime(tmp_path, "cpu")


def pinned(name, runtime):
    return hub.pin([name], runtime.root)[name]


@pytest.mark.parametrize("device", ["onnx", "fused", "cpu", CUDA])
def test_e5_embeddings_use_its_prefixes_and_pooling(runtime, device):
    name = "intfloat/e5-small-v2"
    spec = embedder.embedder_spec(pinned(name, runtime))
    if device in ("onnx", "fused"):
        ours = embedder.OnnxEmbedder(spec, replace(runtime, fused=device == "fused"))
    else:
        ours = embedder.TorchEmbedder(spec, runtime, device)
    stock = SentenceTransformer(str(runtime.checkpoint(spec.model)), device="cpu")
    for queries, prefix in ((True, "query: "), (False, "passage: ")):
        vectors, truncated = ours.embed([*TEXTS, "word " * 600], queries=queries)
        right, bare = (np.sum(vectors[:5] * stock.encode(TEXTS, prompt=p), 1) for p in (prefix, ""))
        assert right.min() > 0.98 and right.mean() > bare.mean()
        assert truncated == [False] * 5 + [True]


@pytest.mark.parametrize("fused", [False, True])
def test_granite_in_int8_is_close_to_torch_beyond_its_sliding_window(runtime, fused):
    spec = embedder.embedder_spec(pinned("ibm-granite/granite-embedding-small-english-r2", runtime))
    ours = embedder.OnnxEmbedder(spec, replace(runtime, fused=fused))
    assert ours._model.settings.get("fused", False) == fused
    stock = SentenceTransformer(
        str(runtime.checkpoint(spec.model)), device="cpu", model_kwargs={"dtype": torch.float32}
    )
    texts = [TEXTS[0], " ".join(TEXTS * 4)]
    assert len(stock.tokenizer(texts[1]).input_ids) > 200
    vectors, truncated = ours.embed([*texts, "word " * 2100], queries=False)
    # With one int8 scale for all of a text's tokens, this is about 0.99.
    assert np.sum(vectors[:2] * stock.encode(texts, normalize_embeddings=True), 1).min() > 0.997
    assert truncated == [False, False, True]


@pytest.mark.parametrize("device", ["onnx", "fused", "cpu", CUDA])
def test_cross_encoder_scores(runtime, device):
    model = pinned("cross-encoder/ms-marco-MiniLM-L6-v2", runtime)
    if device in ("onnx", "fused"):
        ours = cross_encoder.OnnxCrossEncoder(model, replace(runtime, fused=device == "fused"))
        assert ours._model.settings.get("fused", False) == (device == "fused")
    else:
        ours = cross_encoder.TorchCrossEncoder(model, runtime, device)
    stock = CrossEncoder(str(runtime.checkpoint(model)), device="cpu")
    query = "what do whales eat"
    expected = stock.predict([(query, text) for text in TEXTS], activation_fn=torch.nn.Identity())
    assert ours.score([(query, text) for text in TEXTS]) == pytest.approx(
        expected.tolist(), abs=0.5
    )
    assert np.isfinite(ours.score([("long query " * 5000, "long text " * 50_000)])).all()


@pytest.mark.parametrize("device", ["onnx", "cpu", CUDA])
def test_doc2query_is_seeded_and_on_topic(runtime, device):
    def generate(seed):
        name = "google/flan-t5-small"
        prompt = doc2query.default_prompt(pinned(name, runtime))
        spec = doc2query.GeneratorSpec(
            model=pinned(name, runtime), prompt=prompt, queries=4, seed=seed
        )
        if device == "onnx":
            generator = doc2query.load_generator(spec, runtime)
            assert isinstance(generator, doc2query.T5Generator)
        else:
            generator = doc2query.TorchGenerator(spec, runtime, device)
        try:
            return [expansion.queries for expansion in generator.generate(TEXTS[2:4])]
        finally:
            generator.close()

    whale, bee = first = generate(0)
    assert len(whale) == len(bee) == 4
    assert "whale" in " ".join(whale).lower() and "bee" in " ".join(bee).lower()
    assert first == generate(0) != generate(1)


def test_a_batch_is_halved_when_memory_runs_out():
    def run(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return batch

    assert in_batches(run, list(range(9)), 8) == list(range(9))


def test_a_pinned_revision_is_never_asked_for_again(runtime, monkeypatch):
    first = pinned("google/flan-t5-small", runtime)
    monkeypatch.setattr("huggingface_hub.model_info", None)
    assert pinned("google/flan-t5-small", runtime) == first
    assert len(first.revision) == 40


def test_a_model_of_the_wrong_kind_is_named(runtime):
    model = pinned("sentence-transformers/all-MiniLM-L6-v2", runtime)
    with pytest.raises(InputError, match="no trained classification head"):
        cross_encoder.OnnxCrossEncoder(model, runtime)
