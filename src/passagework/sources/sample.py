"""A quick look at some of a recipe's documents, before anything is built."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from passagework.errors import PassageworkError
from passagework.parsing.files import FileReader
from passagework.parsing.records import Document
from passagework.parsing.registry import FORMATS
from passagework.recipe import Ingest, Recipe, Source
from passagework.sources import datasets
from passagework.sources.listing import SourceFile, list_files

_LISTED, _FILES, _RECORDS, _SECONDS = 20_000, 40, 100, 5
# These formats are parsed whole before they give any text, so only their smaller files are read.
_READ_WHOLE = tuple(suffix for one in FORMATS if one.isolated for suffix in one.suffixes.split())
_MAX_BYTES = 5 << 20


def sample_texts(recipe: Recipe, root: Path) -> Iterator[tuple[str, float]]:
    """Documents from files drawn at random, each with about how many documents it stands for.

    Only local sources are read. What cannot be read is passed over: the build reports it.
    """
    sources = [source for source in recipe.sources if _is_local(source)]
    for source in sources:
        with suppress(PassageworkError, OSError):
            yield from _of_source(
                source, recipe.ingest_options(source), root, _SECONDS / len(sources)
            )


def _of_source(
    source: Source, options: Ingest, root: Path, seconds: float
) -> list[tuple[str, float]]:
    listed = islice(list_files(source, options, root), _LISTED)
    files = [one for one in listed if isinstance(one, SourceFile) and _is_quick(one)]
    texts: list[str] = []
    opened, deadline = 0, time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as scratch, FileReader(options, Path(scratch)) as reader:
        for file in random.Random(0).sample(files, min(_FILES, len(files))):
            opened += 1
            with closing(reader.read(Path(file.location), file)) as records:  # type: ignore[type-var]
                for record in islice(records, _RECORDS):
                    texts += [record.text] if isinstance(record, Document) else []
                    if time.monotonic() > deadline:
                        break
            if time.monotonic() > deadline:
                break
    return [(text, len(files) / opened) for text in texts]


def _is_local(source: Source) -> bool:
    path = source.path.removeprefix("file://")
    return "://" not in path and not path.startswith(datasets.PREFIXES)


def _is_quick(file: SourceFile) -> bool:
    if file.location.startswith(datasets.PREFIXES):
        return False
    return file.size <= _MAX_BYTES or not file.name.lower().endswith(_READ_WHOLE)
