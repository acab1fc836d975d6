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
from passagework.workers import cores

# Raise this when the fields change, so that no index mixes two layouts.
VERSION = 1

CONTENTS = "contents"
EXPANSION = "expansion"
WORDS = "words"
TERMS = "terms"
HEADING = "heading"
# include/java/Batches.java adds these two.
KEY = "key"
LANGUAGE = "language"
_WEIGHT_MARK = "\x01"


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


def open_directory(folder: Path) -> Any:
    """Without Lucene's file lock: the lease keeps writers apart, and it also works on NFS."""
    path = java("java.io.File")(str(folder)).toPath()
    return lucene("store.FSDirectory").open(path, lucene("store.NoLockFactory").INSTANCE)


def key_query(keys: np.ndarray) -> Any:
    return lucene("document.NumericDocValuesField").newSlowSetQuery(KEY, *keys.tolist())


class LuceneWriter:
    """Creates an index, or changes the one in `folder`. Lucene never edits a file in place."""

    @in_turn
    def __init__(self, folder: Path, fields: Sequence[Field], passages: int) -> None:
        """`passages` is the size that it will have."""
        self._fields, by_field = fields, java("java.util.HashMap")()
        for name, chosen in [(one.name, one.analyzer()) for one in fields if one.analyzer]:
            by_field.put(name, chosen)
        policy = lucene("index.TieredMergePolicy")()
        policy.setForceMergeDeletesPctAllowed(0.0)
        # A deletion rewrites its whole segment. With several, that is less work, and parallel.
        policy.setMaxMergedSegmentMB(max(64.0, passages / 10_000))
        merges = lucene("index.ConcurrentMergeScheduler")()
        merges.setMaxMergesAndThreads(cores() + 5, cores())
        merges.disableAutoIOThrottle()
        config = lucene("index.IndexWriterConfig")(
            lucene("analysis.miscellaneous.PerFieldAnalyzerWrapper")(analyzer("en"), by_field)
        )
        config.setMergePolicy(policy)
        config.setMergeScheduler(merges)
        config.setRAMBufferSizeMB(256.0)
        config.setUseCompoundFile(False)
        config.setCommitOnClose(False)
        self._writer = lucene("index.IndexWriter")(open_directory(folder), config)
        self._batches = java("passagework.Batches")(self._writer, cores())
        for name, _, own, *options in fields:
            self._batches.column(name, *options, own is None)

    def __enter__(self) -> Self:
        return self

    @in_turn
    def __exit__(self, *_: object) -> None:
        self._batches.close()
        self._writer.close()

    @in_turn
    def delete(self, keys: np.ndarray) -> None:
        for start in range(0, len(keys), 100_000):
            self._writer.deleteDocuments(key_query(keys[start : start + 100_000]))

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
    def commit(self) -> np.ndarray:
        """Return the key of each Lucene document, in Lucene's order."""
        self._batches.drain(0)
        self._writer.commit()
        # Deleted documents would still count in BM25's statistics.
        while self._writer.hasDeletions():
            self._writer.forceMergeDeletes(True)
            self._writer.commit()
        self._writer.commit()  # A merge in the background may be what removed the last of them.
        return np.frombuffer(self._batches.keys().tostring(), np.int64)
