"""Writing a Lucene index that stock Pyserini can open."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from passagework.indexes import matching
from passagework.indexes.analysis import analyzer, words_analyzer
from passagework.indexes.java import in_turn, java, lucene
from passagework.machine import cores

# Raise this when the fields change, so that no index mixes two layouts.
VERSION = 2

CONTENTS = "contents"
EXPANSION = "expansion"
WORDS = "words"
TERMS = "terms"
HEADING = "heading"
# include/java/Batches.java adds this, the `key`, and the length of each field that has norms.
LANGUAGE = "language"
_WEIGHT_MARK = "\x01"
_BUFFER_MB = 256.0


def impact_text(impacts: Mapping[str, int]) -> str:
    """The `contents` of an entry in an impact index."""
    return " ".join(f"{term}{_WEIGHT_MARK}{weight}" for term, weight in impacts.items())


def parse_impacts(text: str) -> dict[str, int]:
    pairs = (pair.split(_WEIGHT_MARK) for pair in text.split())
    return {term: int(weight) for term, weight in pairs}


class Field(NamedTuple):
    name: str
    column: str
    """Of the entries."""
    analyzer: Callable[[], Any] | None = None
    """By default, the one for typed words in each entry's `language`."""
    positions: bool = False
    stored: bool = False
    norms: bool = True
    raw: bool = False
    """Its text is kept uncompressed, to be read fast, and its terms are not counted."""


def text_fields(language: str, *, typed: bool) -> list[Field]:
    """Anserini's fields. With `typed`, also those in which words match as people type them."""
    usual = partial(analyzer, language)
    phrases = matching.phrase_analyzer if typed else partial(words_analyzer, language)
    return [
        Field(CONTENTS, CONTENTS, usual, positions=True, stored=True),
        Field(WORDS, CONTENTS, phrases, positions=True),
        Field(EXPANSION, EXPANSION, usual),
        *[Field(TERMS, TERMS, positions=True), Field(HEADING, HEADING, positions=True)] * typed,
    ]


def _impact_analyzer() -> Any:
    """Reads each weight as the term's frequency."""
    options = java("java.util.HashMap")()
    options.put("delimiter", _WEIGHT_MARK)
    builder = lucene("analysis.custom.CustomAnalyzer").builder()
    builder.withTokenizer("whitespace", java("java.util.HashMap")())
    return builder.addTokenFilter("delimitedTermFrequency", options).build()


IMPACT_FIELDS = [Field(CONTENTS, CONTENTS, _impact_analyzer, norms=False)]


class LuceneWriter:
    """Creates an index, or changes the one in `folder`. Lucene never edits a file in place."""

    @in_turn
    def __init__(self, folder: Path, fields: Sequence[Field]) -> None:
        self._fields, by_field = fields, java("java.util.HashMap")()
        for name, chosen in [(one.name, one.analyzer()) for one in fields if one.analyzer]:
            by_field.put(name, chosen)
        usual = lucene("analysis.miscellaneous.PerFieldAnalyzerWrapper")(analyzer("en"), by_field)
        self._batches = java("passagework.Batches")(str(folder), usual, cores(), _BUFFER_MB)
        for name, _, own, *options in fields:
            self._batches.column(name, *options, own is None)

    def __enter__(self) -> Self:
        return self

    @in_turn
    def __exit__(self, *_: object) -> None:
        self._batches.close()

    @in_turn
    def delete(self, keys: np.ndarray) -> None:
        if len(keys):
            self._batches.delete(keys.astype(np.int64).tobytes(), pass_by_reference=False)

    @in_turn
    def adopt(self, folder: Path) -> None:
        """Add all that another index holds, without copying it."""
        self._batches.adopt(str(folder))

    @in_turn
    def add(self, entries: pa.RecordBatch) -> None:
        """An entry's `key` changes whenever its `passage_id`, its language or a field does."""
        languages = pa.repeat("", entries.num_rows)
        if not all(field.analyzer for field in self._fields):
            languages = entries[LANGUAGE]
            for code in languages.unique().to_pylist():
                self._batches.language(code, matching.terms_analyzer(code))
        columns = [entries["passage_id"], languages, *(entries[f.column] for f in self._fields)]
        _, offsets, text = pa.concat_arrays(columns).buffers()
        buffers = entries["key"].to_numpy(), offsets, text
        self._batches.add(*(memoryview(one).tobytes() for one in buffers), pass_by_reference=False)

    @in_turn
    def commit(self, *, keeps_deletions: bool = False) -> np.ndarray:
        """Return the key of each Lucene document, in Lucene's order. A deleted one has -1.

        Deletions that are kept save writing their segments again, but skew stock tools' scores.
        """
        return np.frombuffer(self._batches.commit(keeps_deletions).tostring(), np.int64)
