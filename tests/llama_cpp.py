"""A real llama.cpp server on loopback, with hub checkpoints rewritten as GGUF files."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import gguf
import httpx
import pytest
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from scheduler.running_airflow import free_port

from benchmarks.small_agent import gguf_file

needs_llama_cpp = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")


def bert(name, path):
    """An embedder that takes the mean, or a cross-encoder if the checkpoint has a head."""
    folder = Path(snapshot_download(name, allow_patterns=["config.json", "vocab.txt", "model.s*"]))
    config = json.loads((folder / "config.json").read_bytes())
    weights = load_file(folder / "model.safetensors")
    ranks = "classifier.weight" in weights
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    head = {"pooler.dense": "cls", "classifier": "cls.output"} if ranks else {}
    with gguf_file(path, "bert", config) as writer:
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.RANK if ranks else gguf.PoolingType.MEAN)
        _add_word_pieces(writer, (folder / "vocab.txt").read_text("utf-8").splitlines())
        for key, array in weights.items():
            layer, _, part = key.removeprefix("bert.").rpartition(".")
            if target := head.get(layer) or names.get_name(layer):
                writer.add_tensor(f"{target}.{part}", array)
    return path


def _add_word_pieces(writer, pieces):
    def marked(piece):  # llama.cpp marks where a word starts, not where it goes on.
        return piece if piece[0] + piece[-1] == "[]" else f"▁{piece}".removeprefix("▁##")

    writer.add_tokenizer_model("bert")
    writer.add_token_list([marked(piece) for piece in pieces])
    writer.add_token_type_count(2)


@contextmanager
def llama_server(path, alias, *options):
    """Yields its URL."""
    port = free_port()
    url, log = f"http://127.0.0.1:{port}/v1", path.with_suffix(".log")
    line = ["llama-server", "-m", path, "--alias", alias, "--port", port, "-t", 1, *options]
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, line)), stdout=output, stderr=output) as process,
    ):
        try:
            while not _is_up(url):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield url
        finally:
            process.kill()


def _is_up(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False
