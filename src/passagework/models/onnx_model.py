"""Running an exported encoder through ONNX Runtime."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Encoding

from passagework.machine import cores
from passagework.models.window import Window

GRAPH = "graph/model.onnx"
TOKENIZER = "tokenizer.json"
SETTINGS = "settings.json"
EXPECTED = "expected.npz"
PROBES = (
    "Tides rise and fall twice a day because the moon pulls on the oceans.",
    "The committee met on Tuesday, read the report on the bridge, and asked for new drawings. " * 6,
    "index",
)


class Tokens(NamedTuple):
    """A graph's two inputs. A tokenizer's Encoding serves as well."""

    ids: list[int]
    type_ids: list[int]


class OnnxModel:
    """Runs one text on each core at a time.

    That wastes nothing on padding. And since int8 scales are taken over a whole batch, it is
    what makes a text's output independent of the texts that come with it.
    """

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        self.settings: dict[str, Any] = json.loads((folder / SETTINGS).read_bytes())
        self.window = Window((folder / TOKENIZER).read_text("utf-8"), self.settings["length"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if self.settings.get("fused"):  # The runtime's own fusions would only slow it.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(
            str(folder / GRAPH), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._pool = ThreadPoolExecutor(cores())

    def run(self, encodings: Sequence[Encoding | Tokens]) -> list[np.ndarray]:
        # With the longest first, the cores finish together.
        order = sorted(range(len(encodings)), key=lambda n: -len(encodings[n].ids))
        outputs = self._pool.map(self._run_one, [encodings[n] for n in order])
        placed = dict(zip(order, outputs, strict=True))
        return [placed[n] for n in range(len(encodings))]

    def _run_one(self, encoding: Encoding | Tokens) -> np.ndarray:
        given = {"input_ids": encoding.ids, "token_type_ids": encoding.type_ids}
        feed = {name: np.array([given[name]], dtype=np.int64) for name in self._inputs}
        return np.asarray(self._session.run(None, feed)[0][0])


def agrees(folder: Path) -> bool:
    """Whether the graph, on this processor, gives what torch gave for the probes."""
    model = OnnxModel(folder)
    with np.load(folder / EXPECTED) as stored:
        expected, least = [stored[f"arr_{n}"] for n in range(len(PROBES))], stored["min_cosine"]
    cosines = [
        np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs))
        for ours, theirs in zip(model.run(model.window.encode(PROBES)[0]), expected, strict=True)
    ]
    return bool(np.mean(cosines) >= least)
