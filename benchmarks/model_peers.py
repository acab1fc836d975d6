"""Other ways to run an embedder or a cross-encoder on a CPU.

This file runs in the peers' own environment, so it imports nothing of ours.

    python -m benchmarks.model_peers FUNCTION ARGUMENTS.json

The function's result is written over its arguments. Inputs are texts to embed, or pairs to score.
"""

import json
import os
import shutil
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

type Runner = Callable[[list[Any], int], Any]  # Of the inputs and the batch size.

TORCH, FASTEMBED = "sentence-transformers, float torch", "fastembed"
OPENVINO_INT8 = "sentence-transformers, OpenVINO int8"
_BACK_ENDS = {
    TORCH: ("torch", None),
    "sentence-transformers, ONNX int8": ("onnx", "onnx/model_int8.onnx"),
    "sentence-transformers, OpenVINO": ("openvino", "openvino/openvino_model.xml"),
    OPENVINO_INT8: ("openvino", "openvino/openvino_model_int8.xml"),
}
PEERS = [*_BACK_ENDS, FASTEMBED]
BATCH_SIZES = (1, 4, 16)
_FUSED = "onnx/model_fused.onnx"
_CORES = len(os.sched_getaffinity(0))


def _load(folder: Path, pairs: bool, backend: str, file: str | None = None) -> Any:
    import onnxruntime
    import sentence_transformers as st
    import torch

    options: dict[str, Any] = {"file_name": file} if file else {}
    if backend == "torch":
        options["dtype"] = torch.float32
    if backend == "onnx":
        options["session_options"] = onnxruntime.SessionOptions()
        options["session_options"].intra_op_num_threads = _CORES
    kind = st.CrossEncoder if pairs else st.SentenceTransformer
    return kind(str(folder), device="cpu", backend=backend, model_kwargs=options)


def convert(checkpoint: str, folder: str, calibration: list[Any]) -> None:
    """As sentence-transformers' manual says, for a processor with VNNI."""
    import sentence_transformers as st
    from optimum.intel import OVQuantizationConfig

    copy, pairs = Path(folder), not isinstance(calibration[0], str)
    shutil.copytree(checkpoint, copy, dirs_exist_ok=True)
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"torch_dtype": "float32"}))
    onnx = _load(copy, pairs, "onnx")
    st.export_optimized_onnx_model(onnx, "O2", str(copy), file_suffix="fused")
    st.export_dynamic_quantized_onnx_model(onnx, "avx512_vnni", str(copy), file_suffix="int8")
    openvino = _load(copy, pairs, "openvino")
    openvino.transformers_model.save_pretrained(copy)
    (texts := copy / "calibration").mkdir()
    (texts / "train.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in calibration))
    st.export_static_quantized_openvino_model(
        openvino,
        OVQuantizationConfig(num_samples=len(calibration)),
        str(copy),
        *(str(texts), "default", "train", "text"),
        file_suffix="int8",
    )


def sentence_transformers(folder: Path, pairs: bool, name: str) -> Runner:
    import torch

    model = _load(folder, pairs, *_BACK_ENDS[name])
    if pairs:
        return lambda x, size: model.predict(x, batch_size=size, activation_fn=torch.nn.Identity())
    return lambda texts, size: model.encode(texts, batch_size=size, normalize_embeddings=True)


def fastembed(folder: Path, pairs: bool) -> Runner:
    """On a fused float graph of the same checkpoint, which is the kind that it downloads."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from fastembed.rerank.cross_encoder import TextCrossEncoder

    name, files = folder.name, {"sources": ModelSource(hf=folder.name), "model_file": _FUSED}
    options = {"specific_model_path": str(folder), "threads": _CORES}
    if pairs:
        TextCrossEncoder.add_custom_model(name, **files)
        ranker = TextCrossEncoder(name, **options)
        return lambda x, size: list(ranker.rerank_pairs(map(tuple, x), batch_size=size))
    pooling = json.loads((folder / "1_Pooling" / "config.json").read_text())
    kind = PoolingType.CLS if pooling["pooling_mode_cls_token"] else PoolingType.MEAN
    width = pooling["word_embedding_dimension"]
    TextEmbedding.add_custom_model(name, kind, normalization=True, dim=width, **files)
    model = TextEmbedding(name, **options)
    window = json.loads((folder / "sentence_bert_config.json").read_text())["max_seq_length"]
    model.model.tokenizer.enable_truncation(window)
    return lambda texts, size: list(model.embed(texts, batch_size=size))


def _runner(folder: Path, inputs: list[Any], name: str) -> Runner:
    pairs = not isinstance(inputs[0], str)
    if name == FASTEMBED:
        return fastembed(folder, pairs)
    return sentence_transformers(folder, pairs, name)


def best_rate(work: Callable[[], object], count: int) -> float:
    """The better of two runs, since a runtime may compile for each shape that it first sees."""
    return count / min(timeit.repeat(work, timer=time.perf_counter, repeat=2, number=1))


def rates(folder: str, inputs: list[Any]) -> dict[str, tuple[float, int]]:
    """Each peer's inputs a second at its best batch size, and that size."""

    def best(run: Runner) -> tuple[float, int]:
        return max((best_rate(partial(run, inputs, n), len(inputs)), n) for n in BATCH_SIZES)

    return {name: best(_runner(Path(folder), inputs, name)) for name in PEERS}


def outputs(folder: str, inputs: list[Any], names: list[str], size: int) -> dict[str, Any]:
    order = np.argsort([len("".join(one)) for one in inputs])  # fastembed does not sort.
    ordered, back = [inputs[n] for n in order], np.argsort(order)
    return {
        name: np.asarray(_runner(Path(folder), inputs, name)(ordered, size))[back].tolist()
        for name in names
    }


if __name__ == "__main__":
    function, file = (
        {f.__name__: f for f in (convert, rates, outputs)}[sys.argv[1]],
        Path(sys.argv[2]),
    )
    file.write_text(json.dumps(function(**json.loads(file.read_text()))))
