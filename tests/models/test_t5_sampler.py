"""Batched sampling, against torch on small models with random weights."""

from collections import Counter

import pytest
import tiny_models
import torch
import transformers as hf
from harness import ANIMALS

from passagework.models import doc2query, hub, t5_export
from passagework.models.runtime import Runtime
from passagework.models.t5_sampler import QUERY_TOKENS, TOP_K, T5Sampler
from passagework.models.window import Window

START, END, UNKNOWN = 3, 2, 0


@pytest.mark.parametrize("feed_forward", ["relu", "gated-gelu"])
def test_samples_follow_the_model_whatever_else_is_in_the_batch(tmp_path, feed_forward):
    tokenizer = tiny_models.word_tokenizer("$A </s>", "$A </s> $B </s>")
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4}
    ends = {"pad_token_id": START, "decoder_start_token_id": START, "eos_token_id": END}
    config = hf.T5Config(vocab_size=len(tokenizer), **sizes, **ends, feed_forward_proj=feed_forward)
    torch.manual_seed(0)
    model = hf.T5ForConditionalGeneration(config).eval().requires_grad_(False)
    model.shared.weight[END] *= 2  # So that outputs end at many lengths.
    model.save_pretrained(tmp_path / "t5")
    window = Window.of(tokenizer, 64)
    assert t5_export.export(tmp_path / "t5", window, UNKNOWN, tmp_path)
    sampler = T5Sampler(tmp_path)

    def next_tokens(text, written):
        given = torch.tensor([[START, *written]])
        logits = model(torch.tensor([text]), decoder_input_ids=given).logits[0]
        logits[:, UNKNOWN] = -torch.inf
        return logits

    texts = [one.ids for one in window.encode([*ANIMALS.values(), "fox", "owl " * 80])[0]]
    outputs = sampler.sample(texts, range(len(texts)), 6)
    lengths = {len(output) for some in outputs for output in some}
    assert min(lengths) > 0 and max(lengths) <= QUERY_TOKENS and len(lengths) > 5
    for text, some in zip(texts, outputs, strict=True):
        for output in some:
            logits = next_tokens(text, output[:-1])
            chosen = logits[range(len(output)), output]
            assert (chosen >= logits.topk(TOP_K).values[:, -1] - 0.1).all()
    alone = [sampler.sample([text], [seed], 6)[0] for seed, text in enumerate(texts)]
    assert sum(ours == theirs for ours, theirs in zip(alone, outputs, strict=True)) >= 5

    # Samples that share a row still draw on their own.
    (many,) = sampler.sample(texts[:1], [0], 1000)
    likeliest = next_tokens(texts[0], [])[0].topk(TOP_K)
    shares = likeliest.values.softmax(0) * (likeliest.indices != END)
    firsts = Counter(output[0] for output in many)
    found = [firsts[token] / len(many) for token in likeliest.indices.tolist()]
    assert found == pytest.approx((shares / shares.sum()).tolist(), abs=0.05)


def test_another_architecture_runs_through_ctranslate2(tmp_path):
    folder = str(tiny_models.bart(tmp_path / "bart"))
    model = hub.pin([folder], tmp_path)[folder]
    spec = doc2query.GeneratorSpec(model=model, prompt="", queries=3, seed=0)
    generator = doc2query.load_generator(spec, Runtime(tmp_path, "cpu"))
    try:
        (expansion,) = generator.generate([ANIMALS["fox"]])
    finally:
        generator.close()
    assert isinstance(generator, doc2query.Ct2Generator) and len(expansion.queries) == 3
