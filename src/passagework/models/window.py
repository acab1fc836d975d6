"""Fitting text into a model's window, and noticing when it does not fit."""

from collections.abc import Sequence
from typing import Any

from tokenizers import Encoding, Tokenizer

# Text past this many characters for each token of the window is cut off unread.
CHARS_PER_TOKEN = 40


class Window:
    def __init__(self, tokenizer_json: str, length: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(length)
        self.length = length

    @classmethod
    def of(cls, tokenizer: Any, length: int) -> "Window":
        """From a transformers tokenizer."""
        return cls(tokenizer.backend_tokenizer.to_str(), length)

    def clip(self, text: str) -> str:
        return text[: self.length * CHARS_PER_TOKEN]

    def encode(self, texts: Sequence[str]) -> tuple[list[Encoding], list[bool]]:
        """Each text's tokens, and whether it was truncated."""
        encodings = self.tokenizer.encode_batch([self.clip(text) for text in texts])
        return encodings, [
            bool(encoding.overflowing) or len(text) > self.length * CHARS_PER_TOKEN
            for encoding, text in zip(encodings, texts, strict=True)
        ]

    def encode_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        # The tokenizer keeps every pairing of what overflows, so a long query is cut harder.
        clipped = [(query[: self.length * 4], self.clip(text)) for query, text in pairs]
        return list(self.tokenizer.encode_batch(clipped))
