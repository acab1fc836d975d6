"""The fused graphs' other branches, on small random models. test_runtimes has the real ones."""

import numpy as np
import pytest
import tiny_models
import torch
import transformers as hf
from harness import ANIMALS

from passagework.models import cross_encoder, embedder
from passagework.models.onnx_model import OnnxModel

TEXTS = [*ANIMALS.values(), " ".join(ANIMALS.values())]
SIZES = tiny_models.SIZES | {"initializer_range": 0.15, "pad_token_id": 3}


def converted(tmp_path, convert, model_class, config):
    checkpoint = tiny_models.untrained(tmp_path / "model", model_class, config, (), "<s> $A </s>")
    (folder := tmp_path / "converted").mkdir()
    convert(True, checkpoint, folder)
    return checkpoint, OnnxModel(folder)


def test_a_roberta_cross_encoder(tmp_path):
    config = hf.XLMRobertaConfig(**SIZES, num_labels=2, type_vocab_size=1)
    kind = hf.XLMRobertaForSequenceClassification
    checkpoint, ours = converted(tmp_path, cross_encoder._convert, kind, config)
    pairs = ours.window.encode_pairs([("whales", text) for text in TEXTS])
    network = kind.from_pretrained(checkpoint)
    expected = np.array([network(torch.tensor([p.ids])).logits[0].tolist() for p in pairs])
    assert ours.settings["fused"]
    assert np.abs(ours.run(pairs) - expected).mean() < 0.2 * expected.std(axis=0).mean()


@pytest.mark.parametrize(("activation", "fused"), [("silu", True), ("relu", False)])
def test_a_modernbert_is_traced_if_no_fused_graph_fits(tmp_path, activation, fused):
    special = dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 1)
    biases = dict.fromkeys(("attention_bias", "mlp_bias", "norm_bias"), True)
    options = {"hidden_activation": activation, "local_attention": 8}
    config = hf.ModernBertConfig(**SIZES | special | biases | options)
    checkpoint, ours = converted(tmp_path, embedder._convert, hf.ModernBertModel, config)
    encodings, network = ours.window.encode(TEXTS)[0], hf.AutoModel.from_pretrained(checkpoint)
    expected = [network(torch.tensor([e.ids]))[0][0].mean(0).tolist() for e in encodings]
    assert ours.settings.get("fused", False) == fused
    assert np.array(ours.run(encodings)) == pytest.approx(np.array(expected), abs=0.02)
