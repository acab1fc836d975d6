"""Each model family against a direct computation of its formula, one text at a time."""

import logging

import numpy as np
import pytest
import tiny_models
import torch
import transformers as hf
from harness import ANIMALS
from peft import PeftModel
from safetensors.torch import load_file
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from passagework.errors import InputError
from passagework.models import colbert, doc2query, hub, rerankers
from passagework.models.embedder import TorchEmbedder, embedder_spec, load_embedder
from passagework.models.rewriter import load_rewriter, rewriting_prompt
from passagework.models.runtime import Runtime
from passagework.models.splade import Splade
from passagework.signals.dense_doubts import was_misread
from passagework.workspace.manifest import RewriterSpec

QUERY = "whales filter krill"
TEXTS = [ANIMALS["whale"], ANIMALS["owl"], "The fox."]
PAIRS = [(QUERY, text) for text in TEXTS]


@pytest.fixture
def runtime(tmp_path):
    with torch.no_grad():
        yield Runtime(tmp_path, "cpu")


def pinned(name, runtime):
    return hub.pin([str(name)], runtime.root)[str(name)]


def embed(folder, runtime, queries):
    spec = embedder_spec(pinned(folder, runtime))
    return load_embedder(spec, runtime).embed(TEXTS, queries=queries)[0]


def last_states(model, folder, texts):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    states = [model(tokenizer(t, return_tensors="pt").input_ids)[0][0, -1] for t in texts]
    return torch.nn.functional.normalize(torch.stack(states)).numpy()


@pytest.mark.parametrize(("queries", "prefix"), [(True, tiny_models.QWEN_PROMPT), (False, "")])
def test_qwen3_embedding(runtime, queries, prefix):
    folder = tiny_models.qwen3_embedding(runtime.root / "qwen")
    expected = last_states(
        hf.AutoModel.from_pretrained(folder), folder, [prefix + t for t in TEXTS]
    )
    assert embed(folder, runtime, queries) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("queries", "prefix"), [(True, "query"), (False, "passage")])
def test_repllama(runtime, queries, prefix):
    base = tiny_models.llama(runtime.root / "llama")
    folder = tiny_models.lora(runtime.root / "repllama-x", base, hf.AutoModel, "FEATURE_EXTRACTION")
    texts, plain = [f"{prefix}: {t}</s>" for t in TEXTS], hf.AutoModel.from_pretrained(base)
    unadapted = last_states(plain, base, texts)
    expected = last_states(PeftModel.from_pretrained(plain, folder), base, texts)
    assert embed(folder, runtime, queries) == pytest.approx(expected, abs=1e-4)
    assert np.abs(expected - unadapted).max() > 0.01


def test_rankllama(runtime):
    base, head = tiny_models.llama(runtime.root / "llama"), hf.AutoModelForSequenceClassification
    folder = tiny_models.lora(runtime.root / "RankLLaMA-x", base, head, "SEQ_CLS", num_labels=1)
    model = PeftModel.from_pretrained(head.from_pretrained(base, num_labels=1), folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(base)
    inputs = [tokenizer(f"query: {QUERY}", f"document: {t}", return_tensors="pt") for t in TEXTS]
    expected = [model(one.input_ids).logits.item() for one in inputs]
    ours = rerankers.load_reranker(pinned(folder, runtime), runtime)
    assert ours.score(PAIRS) == pytest.approx(expected, abs=1e-3)


def test_rank1(runtime, monkeypatch):
    monkeypatch.setattr(rerankers, "RANK1_REASONING_TOKENS", 5)
    folder = tiny_models.llama(runtime.root / "rank1-x" / "checkpoint-500")
    model = hf.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    true, false = tokenizer.convert_tokens_to_ids(["true", "false"])

    def direct(passage):
        prompt = rerankers.rank1_prompt(QUERY, passage)
        ids = tokenizer(prompt).input_ids
        while len(ids) < len(tokenizer(prompt).input_ids) + 5 and ids[-1] != tokenizer.eos_token_id:
            ids.append(model(torch.tensor([ids])).logits[0, -1].argmax().item())
        thought = tokenizer.decode(
            ids[len(tokenizer(prompt).input_ids) :], skip_special_tokens=True
        )
        closed = tokenizer(f"{prompt}{thought}</think>", return_tensors="pt").input_ids
        logits = model(closed).logits[0, -1]
        return (logits[true] - logits[false]).item()

    ours = rerankers.load_reranker(pinned(folder, runtime), runtime)
    assert ours.score(PAIRS) == pytest.approx([direct(text) for text in TEXTS], abs=1e-3)


def test_qwen3_reranker_is_asked_in_its_own_words(runtime):
    folder = tiny_models.qwen3_reranker(runtime.root / "Qwen3-Reranker-0.6B")
    model = hf.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    yes, no = tokenizer.convert_tokens_to_ids(["yes", "no"])

    def direct(passage):
        prompt = tiny_models.QWEN_RERANKING.format(query=QUERY, passage=f"{passage} ")
        logits = model(tokenizer(prompt, return_tensors="pt").input_ids).logits[0, -1]
        return (logits[yes] - logits[no]).item()

    expected = pytest.approx(list(map(direct, TEXTS)), abs=1e-3)
    assert rerankers.load_reranker(pinned(folder, runtime), runtime).score(PAIRS) == expected

    # Under any name, if it is saved for sentence-transformers with the prompt as its template.
    roles = {"query": "{{ messages[-2].content }}", "passage": "{{ messages[-1].content }} "}
    tokenizer.chat_template = tiny_models.QWEN_RERANKING.format(**roles)
    tokenizer.save_pretrained(folder)
    CrossEncoder(str(folder), device="cpu").save(str(other := runtime.root / "a" / "ours"))
    assert rerankers.load_reranker(pinned(other, runtime), runtime).score(PAIRS) == expected


def test_a_language_model_whose_prompt_is_unknown_is_refused(runtime):
    folder = tiny_models.llama(runtime.root / "org" / "reranker-v2-gemma")
    with pytest.raises(InputError, match="prompt is not known"):
        rerankers.load_reranker(pinned(folder, runtime), runtime)


@pytest.mark.parametrize("kind", ["towers", "prompt left out"])
def test_an_embedder_with_two_sides_equals_sentence_transformers(runtime, kind):
    def tower(seed):
        words = modules.Transformer(str(tiny_models.bert(runtime.root / str(seed), seed)))
        return [words, modules.Pooling(32, include_prompt=kind == "towers")]

    parts = (
        [modules.Router.for_query_document(tower(0), tower(1))] if kind == "towers" else tower(0)
    )
    prompts = {"query": "find query : ", "document": "passage : "}
    stock = SentenceTransformer(modules=parts, prompts=prompts, device="cpu")
    stock.save(str(folder := runtime.root / "sides"), create_model_card=False)
    ours = load_embedder(embedder_spec(pinned(folder, runtime)), runtime)
    texts = [*TEXTS, "fox " * 200]
    for queries, encode in ((True, stock.encode_query), (False, stock.encode_document)):
        vectors, truncated = ours.embed(texts, queries=queries)
        assert vectors == pytest.approx(encode(texts, normalize_embeddings=True), abs=1e-4)
        assert truncated == [False, False, False, True]
    assert was_misread(folder) and not was_misread(runtime.root / "0")


@pytest.mark.parametrize("role", ["generator", "reranker", "embedder"])
def test_a_folder_without_tokenizer_files_is_refused(runtime, role):
    folder = runtime.root / "bare"
    tiny_models.bert(folder, 0) if role == "embedder" else tiny_models.t5(folder, [])
    for path in folder.glob("tokenizer*"):
        path.unlink()
    model = pinned(folder, runtime)
    with pytest.raises(InputError, match="has no tokenizer files"):
        {
            "generator": lambda: doc2query._convert(folder, runtime.root),
            "reranker": lambda: rerankers.load_reranker(model, runtime),
            "embedder": lambda: TorchEmbedder(embedder_spec(model), runtime, "cpu"),
        }[role]()


def test_monot5(runtime):
    pin = pinned("google/flan-t5-small", runtime)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(runtime.checkpoint(pin))
    tokenizer = hf.AutoTokenizer.from_pretrained(runtime.checkpoint(pin))
    answers = tokenizer.convert_tokens_to_ids(["▁true", "▁false"])

    def chance_of_true(passage):
        ids = tokenizer(f"Query: {QUERY} Document: {passage} Relevant:", return_tensors="pt")
        logits = model(ids.input_ids, decoder_input_ids=torch.tensor([[0]])).logits[0, 0]
        return logits[answers].softmax(0)[0].item()

    scores = torch.tensor(rerankers.load_reranker(pin, runtime).score(PAIRS))
    assert scores.sigmoid().tolist() == pytest.approx(list(map(chance_of_true, TEXTS)), abs=1e-3)


def test_splade(runtime):
    folder = tiny_models.splade(runtime.root / "splade")
    model = hf.AutoModelForMaskedLM.from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    encoded, _ = Splade(pinned(folder, runtime), runtime).encode(TEXTS, queries=False)
    for text, impacts in zip(TEXTS, encoded, strict=True):
        logits = model(tokenizer(text, return_tensors="pt").input_ids).logits[0]
        expected = 100 * logits.relu().log1p().max(0).values
        terms = tokenizer.convert_ids_to_tokens(range(len(expected)))
        assert [impacts.get(term, 0) for term in terms] == pytest.approx(
            expected.tolist(), abs=0.51
        )


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_colbert(runtime, engine):
    pin = pinned("colbert-ir/colbertv2.0", runtime)
    folder = runtime.checkpoint(pin)
    bert, tokenizer = hf.BertModel.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    linear = load_file(folder / "model.safetensors")["linear.weight"]

    def direct(text, marker, length=0):
        first, *rest = tokenizer(text).input_ids
        ids = [first, tokenizer.convert_tokens_to_ids(marker), *rest]
        masks = max(0, length - len(ids))
        attention = torch.tensor([[1] * len(ids) + [0] * masks])
        states = bert(torch.tensor([ids + [tokenizer.mask_token_id] * masks]), attention)[0][0]
        return torch.nn.functional.normalize(states @ linear.T).numpy()

    agreement = 0.95 if engine == "onnx" else 0.999
    if engine == "onnx":
        ours = colbert.load_colbert(pin, runtime)
    else:
        ours = colbert.TorchColbert(pin, runtime, "cpu")
    assert (ours.encode_query(QUERY) * direct(QUERY, "[unused0]", 32)).sum(1).mean() > agreement
    short, long = ours.encode_passages(["The fox.", "word " * 400])
    without_full_stop = np.delete(direct("The fox.", "[unused1]"), -2, axis=0)
    assert (colbert.unpack(short["vectors"], 5) * without_full_stop).sum(1).mean() > agreement
    assert (short["truncated"], long["truncated"], long["tokens"]) == (False, True, 300)


def test_a_local_model_rewrites_a_query(runtime):
    spec = RewriterSpec(model=pinned("google/flan-t5-small", runtime), timeout=600)
    assert "whale" in load_rewriter(spec, runtime)(rewriting_prompt("blue whale diet", None))


def test_converting_a_model_leaves_the_callers_logging_on(runtime, monkeypatch, caplog):
    monkeypatch.setenv("PASSAGEWORK_CACHE", str(cache := runtime.root / "cache"))
    tiny_models.cross_encoder(folder := runtime.root / "scorer", QUERY.split(), 0)
    rerankers.load_reranker(pinned(folder, runtime), runtime)
    logging.getLogger("caller").warning("Still heard.")
    assert list(cache.rglob("*.onnx")) and "Still heard." in caplog.text
