"""Sampling from T5 on a CPU: many outputs for each of many texts, with no work done twice.

A row is one distinct beginning of an output, so a text's samples share a row until they differ,
and a sample that repeats another costs nothing. A finished row is dropped. All of a text's rows
attend to one copy of its keys and values.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from passagework.models.onnx_model import SETTINGS

ENCODER, DECODER = "encoder.onnx", "decoder.onnx"
QUERY_TOKENS = 48
TOP_K = 10
# Dropping finished texts copies the others' keys, so it waits until only this share is left.
_WORTH_DROPPING = 0.75


class Decoding:
    """The state of a batch."""

    def __init__(self, decoder: Any, encoded: list[list[np.ndarray]]) -> None:
        """`encoded` has each text's keys, values and their scales, layer by layer."""
        lengths = np.array([keys.shape[-1] for keys, *_ in encoded])
        padding = np.where(np.arange(lengths.max()) < lengths[:, None], 0, -np.inf)
        self._decoder, self._held = decoder, np.arange(len(encoded))
        self._texts = {"padding": padding.astype(np.float32)[:, None, None]}
        for place, arrays in enumerate(zip(*encoded, strict=True)):
            longest = arrays[lengths.argmax()]
            stacked = np.zeros((len(arrays), *longest.shape), longest.dtype)
            self._texts[f"text{place}"] = stacked
            for room, array in zip(stacked, arrays, strict=True):
                room[:, : array.shape[1], : array.shape[2]] = array
        heads, width, _ = encoded[0][0].shape
        self._past = [np.zeros((1, heads, 0, width), np.float32)] * (len(encoded[0]) // 2)

    def step(
        self, tokens: np.ndarray, parents: np.ndarray, texts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest next tokens, and their probabilities.

        A row adds one of `tokens` to one of the last step's rows, its parent, which at first is 0.
        `texts` says whose the rows are, and is sorted.
        """
        if len(live := np.unique(texts)) <= _WORTH_DROPPING * len(self._held):
            kept = np.searchsorted(self._held, live)
            self._held, self._texts = live, {name: one[kept] for name, one in self._texts.items()}
        # To attend to its text, a row takes a seat in a grid that has a line for each text.
        rows = np.arange(len(texts))
        lines, places = np.searchsorted(self._held, texts), rows - np.searchsorted(texts, texts)
        seated = np.zeros((len(self._held), places.max() + 1), np.int64)
        seated[lines, places] = rows
        feed = self._texts | {f"past{place}": one for place, one in enumerate(self._past)}
        feed |= {"tokens": tokens, "parents": parents, "step": np.array([self._past[0].shape[2]])}
        feed |= {"seated": seated, "seats": lines * seated.shape[1] + places}
        *self._past, likeliest, probabilities = self._decoder.run(None, feed)
        return likeliest, probabilities


class T5Sampler:
    """Threads may share it. Each uses one core."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a plan for every shape.
        self._encoder, self._decoder = (
            onnxruntime.InferenceSession(str(folder / name), options, ["CPUExecutionProvider"])
            for name in (ENCODER, DECODER)
        )
        settings = json.loads((folder / SETTINGS).read_bytes())
        self.start, self._end = settings["start"], settings["end"]

    def begin(self, texts: Sequence[list[int]]) -> Decoding:
        encoded = [self._encoder.run(None, {"tokens": np.array(text)}) for text in texts]
        return Decoding(self._decoder, encoded)

    def sample(
        self, texts: Sequence[list[int]], seeds: Sequence[int], count: int
    ) -> list[list[list[int]]]:
        """The tokens of `count` outputs for each text."""
        generators = map(np.random.default_rng, seeds)
        draws = np.vstack([one.random((count, QUERY_TOKENS)) for one in generators])
        written = np.full(draws.shape, self._end)
        decoding, owners = self.begin(texts), np.arange(len(texts))
        tokens, parents = np.full(len(texts), self.start), np.zeros(len(texts), np.int64)
        samples = np.arange(len(draws))
        rows = samples // count
        for step in range(QUERY_TOKENS):
            likeliest, probabilities = decoding.step(tokens, parents, owners)
            if not step:  # No output is empty.
                probabilities[likeliest == self._end] = 0
            bounds = probabilities.cumsum(axis=1)[rows]
            ranks = (bounds[:, :-1] <= draws[samples, step, None] * bounds[:, -1:]).sum(axis=1)
            written[samples, step] = likeliest[rows, ranks]
            going = written[samples, step] != self._end
            if not len(samples := samples[going]):
                break
            branches, rows = np.unique((rows * TOP_K + ranks)[going], return_inverse=True)
            parents, ranks = np.divmod(branches, TOP_K)
            tokens, owners = likeliest[parents, ranks], owners[parents]
        by_text = written.reshape(len(texts), count, QUERY_TOKENS)
        return [[one[one != self._end].tolist() for one in outputs] for outputs in by_text]
