import faiss
import numpy as np
import pytest

from passagework.indexes.allowed import Allowed
from passagework.indexes.faiss_index import FaissIndex
from passagework.indexes.faiss_writer import join, write_partition
from passagework.indexes.token_index import TokenIndex, write_token_index


def clustered(count, width=32, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(9).normal(size=(60, width))
    vectors = (centres[rng.integers(60, size=count)] + rng.normal(size=(count, width))).astype("f4")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def write(folder, vectors, keys, kind):
    """A key is a position in `vectors`."""
    folder.mkdir()
    batches = ((some, list(map(str, some)), vectors[some]) for some in np.array_split(keys, 3))
    write_partition(folder, batches, len(keys), kind)
    return folder


def assert_recall(index, vectors, masks):
    for mask in masks:
        recalls, rows = [], np.flatnonzero(mask)
        for query in clustered(20, seed=1):
            exact = rows[np.argsort(-vectors[mask] @ query)[:10]]
            found, scores = index.search(query, 10, Allowed(mask))
            assert mask[found].all() and len(found) == len(exact)
            assert scores == pytest.approx(vectors[found] @ query, abs=1e-5)
            recalls.append(np.isin(exact, found).mean())
        assert np.mean(recalls) >= 0.95


@pytest.mark.parametrize(
    ("kind", "layout"),
    [("flat", "IndexFlat"), ("hnsw", "IndexHNSWFlat"), ("ivfpq", "IndexRefineFlat")],
)
def test_each_kind_reaches_its_recall_and_honours_filters(tmp_path, kind, layout):
    vectors, rows = clustered(8000), np.arange(8000)
    join(tmp_path, [write(tmp_path / "own", vectors, rows[::-1], kind)], lambda keys: keys)
    assert type(faiss.read_index(str(tmp_path / "index"))).__name__.startswith(layout)

    index = FaissIndex(tmp_path)
    assert index.recall() >= 0.95
    assert_recall(index, vectors, (rows >= 0, rows % 4 > 0, rows % 10 == 0, rows % 1000 == 0))
    assert len(index.search(vectors[0], 9000).rows) == 8000


@pytest.mark.parametrize("kind", ["flat", "hnsw", "ivfpq"])
def test_partitions_are_searched_as_one_without_what_is_gone(tmp_path, kind):
    """Each has subjects of its own, so a query's best are all in one of them."""
    vectors = clustered(7000)
    parts = np.split(np.argsort(vectors[:, 0]), [3000, 6500])
    folders = [write(tmp_path / str(n), vectors, keys, kind) for n, keys in enumerate(parts)]
    join(tmp_path, folders, lambda keys: np.where(keys < 6000, keys, -1))
    index, rows = FaissIndex(tmp_path), np.arange(6000)
    assert len(index) == 6000 and np.array_equal(index.vectors(rows)[0], vectors[:6000])
    assert_recall(index, vectors[:6000], (rows >= 0, rows % 10 == 0, rows % 1000 == 0))
    lopsided = np.eye(32, dtype="f4")[0]
    exact = np.argsort(-vectors[:6000, 0])[:400]
    assert np.isin(exact, index.search(lopsided, 400).rows).mean() >= 0.95
    assert sorted(index.search(lopsided, 9000).rows) == rows.tolist()


def test_python_frees_a_written_partitions_vectors(tmp_path, monkeypatch):
    made, flat = [], faiss.IndexFlatIP.__init__
    monkeypatch.setattr(faiss.IndexFlatIP, "__init__", lambda *a: made.append(a[0]) or flat(*a))
    write(tmp_path / "own", clustered(2000), np.arange(2000), "ivfpq")
    assert made and all(one.thisown for one in made)


def test_late_interaction_compresses_and_rescores_only_candidates(tmp_path, monkeypatch):
    passages = clustered(12_000).reshape(1200, 10, 32)
    write_token_index(tmp_path, lambda: reversed(list(enumerate(passages))), len(passages))
    assert (tmp_path / "index").stat().st_size < passages.nbytes / 4

    index, rescored = TokenIndex(tmp_path), []
    original = index._max_sim
    monkeypatch.setattr(index, "_max_sim", lambda q, p: rescored.append(len(p)) or original(q, p))
    for row in range(0, 1200, 100):
        rows, scores = index.search(passages[row, :4], 10)
        assert rows[0] == row and scores[0] == pytest.approx(4, abs=0.5)
    assert set(rescored) == {256}
    odd = Allowed(np.arange(1200) % 2 == 1)
    assert (index.search(passages[0, :4], 50, odd).rows % 2 == 1).sum() == 50
