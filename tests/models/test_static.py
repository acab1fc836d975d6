"""Static embedders in each layout that their makers publish, against sentence-transformers."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tiny_models
import torch
from harness import ANIMALS
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer

from passagework.errors import InputError
from passagework.models import hub
from passagework.models.embedder import embedder_spec, load_embedder
from passagework.models.runtime import Runtime

TEXTS = [*ANIMALS.values(), "The fox, the fox, the fox.", " ".join(ANIMALS.values()) * 40]
NAME = "sentence_transformers.models."


def static(folder, place, tensors, *later, limit=None, **settings):
    """`tensors` makes the weights from the number of tokens."""
    tokenizer = tiny_models.word_tokenizer("<s> $A </s>", "$A $B").backend_tokenizer
    if limit:
        tokenizer.enable_truncation(limit)
    (folder / place).mkdir(parents=True)
    tokenizer.save(str(folder / place / "tokenizer.json"))
    torch.manual_seed(0)
    save_file(tensors(tokenizer.get_vocab_size()), folder / place / "model.safetensors")
    modules = [(place, "StaticEmbedding"), *((f"1_{kind}", kind) for kind in later)]
    listed = [
        {"idx": n, "name": str(n), "path": path, "type": NAME + kind}
        for n, (path, kind) in enumerate(modules)
    ]
    (folder / "modules.json").write_text(json.dumps(listed))
    if settings:
        (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))
    return folder


def plain(tokens):
    return {"embedding.weight": torch.randn(tokens, 64).bfloat16()}


def shared_rows(tokens):
    mapping, weights = torch.randint(20, (tokens,)), torch.rand(tokens)
    return {"embeddings": torch.randn(20, 64).half(), "mapping": mapping, "weights": weights}


def load(folder):
    (model,) = hub.pin([str(folder)], folder.parent).values()
    return load_embedder(embedder_spec(model), Runtime(folder.parent))


@pytest.mark.parametrize("maker", ["sentence-transformers", "model2vec"])
def test_vectors_are_those_of_sentence_transformers(tmp_path, maker):
    folder = tmp_path / "static"
    if maker == "model2vec":
        static(folder, ".", shared_rows, "Normalize", limit=512)
    else:
        prompts = {"query": "find query: ", "document": "passage: "}
        static(folder, "0_StaticEmbedding", plain, prompts=prompts, truncate_dim=48)
    ours, stock = load(folder), SentenceTransformer(str(folder), device="cpu").float()
    for queries, encode in ((True, stock.encode_query), (False, stock.encode_document)):
        vectors, truncated = ours.embed(TEXTS, queries=queries)
        assert vectors == pytest.approx(encode(TEXTS, normalize_embeddings=True), abs=1e-4)
        assert truncated == [False] * 6 + [maker == "model2vec"]
    assert np.linalg.norm(ours.embed([" "], queries=True)[0]) == pytest.approx(1)


def test_a_module_that_would_be_left_out_is_named(tmp_path):
    with pytest.raises(InputError, match="cannot be followed by Dense"):
        load(static(tmp_path / "static", ".", plain, "Dense"))


def test_a_workspace_is_built_and_searched_without_torch(project, tmp_path):
    folder = static(tmp_path / "static", ".", plain)
    (folder / "modules.json").unlink()
    (folder / "config.json").write_text('{"model_type": "model2vec"}')
    project.write(ANIMALS).init("embed.enabled=true", f"embed.model={folder}").build()
    script = (
        "import sys, passagework;"
        f"(hit,) = passagework.open({str(project.root)!r}).search(sys.argv[1], 1, system='dense');"
        "print(hit.docid, 'torch' in sys.modules)"
    )
    line = [sys.executable, "-c", script, ANIMALS["owl"]]
    assert subprocess.check_output(line, text=True).split() == ["owl", "False"]
