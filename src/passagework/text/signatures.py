"""MinHash signatures of a text's three-word sequences, for finding near duplicates."""

import zlib
from functools import cache
from itertools import batched, islice, tee
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from passagework.schemas import titled
from passagework.startup import deferred
from passagework.words import WORD

PERMUTATIONS = 128
_SHINGLE = 3


@cache
def _blank() -> Any:
    with deferred("datasketch"):  # The rest of it imports much of SciPy, and Redis.
        from datasketch.minhash import MinHash

    return MinHash(num_perm=PERMUTATIONS, hashfunc=zlib.crc32)


def signature(text: str) -> np.ndarray:
    words = map(str.encode, map(itemgetter(0), WORD.finditer(text.lower())))
    shifted = (islice(copy, shift, None) for shift, copy in enumerate(tee(words, _SHINGLE)))
    minhash = _blank()
    minhash.clear()
    for shingles in batched(zip(*shifted, strict=False), 10_000):
        minhash.update_batch(map(b" ".join, shingles))
    if minhash.is_empty():
        minhash.update(" ".join(text.lower().split()).encode())
    return np.array(minhash.hashvalues, dtype=np.uint32)


def signed(documents: pa.RecordBatch) -> list[dict[str, Any]]:
    return [
        {"key": row["text_hash"], "minhash": signature(titled(row["title"], row["text"]))}
        for row in documents.to_pylist()
    ]
