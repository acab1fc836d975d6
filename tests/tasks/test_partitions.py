"""A corpus that is large by its recipe. Nights share its parts, and it ranks as any other."""

import json
import os
import random
import shutil

import numpy as np
import pytest
from decoding import files_yielding
from harness import Project, prose
from model_server import model_server

import passagework
from passagework.parsing import pieces
from passagework.tasks import scan
from passagework.workspace import cache, checksums

SYSTEMS = "bm25", "lexical", "dense"
QUERIES = [*(prose(f"query{n}", 4) for n in range(12)), '"w1x w0x"', "w2x -w0x", "w1x*", "zebra"]
SECRET = "zebra"


def record(seed, words=40):
    return {"text": prose(seed, words), "team": f"t{random.Random(seed).randrange(3)}"}


def everything(project):
    corpus = passagework.open(project.root)
    filtered = [
        [(hit.passage_id, hit.score) for hit in corpus.search(query, 20, "lexical", filters=some)]
        for some in ({"team": "t1"}, {"team": {"not": "t1"}})
        for query in QUERIES
    ]
    names = "SELECT * EXCLUDE (source) FROM documents", "FROM passages"
    tables = [project.sql(f"{name} ORDER BY ALL") for name in names]
    texts = [corpus.get_document(row[0]).text for row in tables[0]]
    return project.rankings(QUERIES, SYSTEMS), filtered, tables, texts, corpus.grep("w7x w")


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitions")
    documents = {f"d{n:03}": record(n) for n in range(120)}
    documents["d007"]["text"] += f" {SECRET}"
    with pytest.MonkeyPatch.context() as patch, model_server() as server:
        settings = ["chunk.max_words=20", "tune.enabled=false", "synthetic.passages=0"]
        settings += ["embed.enabled=true", "embed.model=embedder", server.setting]
        patch.setattr(checksums, "_LARGE", 1)
        patch.setattr(cache, "_SMALL_BYTES", 1)
        large = Project(folder / "large").write(documents).init(*settings, "partitions.passages=90")
        large.build()
        large.first = large.snapshot()
        for night in range(2):
            del documents[f"d{50 + night:03}"]
            documents |= {
                f"d{n:03}": record(f"{night} {n}", 30) for n in (7, 60 + night, 200 + night)
            }
            documents["d100"] = documents["d100"] | {"team": f"new{night}"}
            large.write(documents).build()
        small = Project(folder / "small").write(documents).init(*settings)
        small.build()
        yield large, small


@pytest.fixture
def large(nights, tmp_path):
    shutil.copytree(nights[0].folder, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path)


def test_it_ranks_and_reads_as_a_clean_small_build_does(nights):
    large, small = nights
    assert list((large.snapshot() / "lucene").glob("*.liv"))
    assert everything(large) == everything(small)
    assert not [*small.snapshot().glob("*.parts"), *small.snapshot().glob("faiss/*/partitions")]


def test_a_first_build_is_in_partitions_and_a_night_shares_them(nights):
    large, _ = nights
    shards = large.sql(
        "SELECT stage, list(shards ORDER BY snapshot_id) FROM stage_totals GROUP BY 1"
    )
    for stage in ("lucene", "document_index", "exact_index", "faiss"):
        assert dict(shards)[stage] == [5, 1, 1], stage
    now = {path.stat().st_ino for path in large.snapshot().rglob("*")}
    for pattern in ("documents.*", "passages.*/*", "*/*.tim", "faiss/*/*/*/index"):
        files = [path for path in large.first.glob(pattern) if path.is_file()]
        assert files and all(path.stat().st_ino in now for path in files), pattern
    assert (large.computed()["lucene"], large.computed()["faiss"]) == (6, 6)
    checked = (
        "SELECT observed FROM checks WHERE expectation LIKE 'Records read%' ORDER BY snapshot_id"
    )
    assert large.sql(checked) == [("found 120",), ("found 5",), ("found 5",)]


def test_parts_are_written_again_once_much_of_them_is_gone(large, nights):
    kept = nights[1].corpus.read_text().splitlines(keepends=True)[::2]
    large.corpus.write_text("".join(kept))
    large.set(f"sources=[{large.corpus}]").build("--publish-anyway")
    assert not list(large.snapshot().glob("*/gone.parquet"))
    assert (np.load(next(large.snapshot().glob("faiss/*/rows.npy"))) >= 0).all()
    assert (np.load(large.snapshot() / "lucene.rows.npy") >= 0).mean() >= 0.8


def test_a_purge_erases_what_shared_parts_still_store(large):
    assert not large.found(SECRET, system="bm25") and files_yielding(large.snapshot(), [SECRET])
    assert large.run("purge", "d007").status == 0
    assert files_yielding(large.root, [SECRET]) == set()


def test_verify_finds_decay_that_a_build_does_not_look_for(large):
    large.set(f"sources=[{large.corpus}]").build()
    assert "match their checksums" in large.run("verify").out
    path = max((large.snapshot() / "lucene").glob("*.pos"), key=lambda one: one.stat().st_size)
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Nothing changed" in large.build().out
    outcome = large.run("verify")
    assert outcome.status == 1 and f"lucene/{path.name}" in outcome.err
    assert "Rebuilding it" in large.build().err
    assert path.read_bytes() not in [one.read_bytes() for one in large.snapshot().glob("lucene/*")]


def test_a_large_file_is_read_in_pieces_and_only_its_new_end_again(project, tmp_path, monkeypatch):
    lines = [json.dumps({"text": f"{prose(n)} é"}) for n in range(30)]
    lines[9:9] = ["", "{broken", "\u00a0"]
    project.corpus.write_text("\ufeff" + "\r\n".join(lines) + "\r\n")
    settings = "tune.enabled=false", "synthetic.passages=0"
    whole = Project(tmp_path / "whole").init(*settings, sources=[project.corpus])
    whole.build()
    monkeypatch.setattr(pieces, "SIZE", 1000)
    monkeypatch.setattr(scan, "_MIN_SHARD_BYTES", 50_000)
    project.init(*settings).build()
    for query in ("FROM documents", "FROM passages", "SELECT source, reason FROM rejects"):
        assert project.sql(f"{query} ORDER BY ALL") == whole.sql(f"{query} ORDER BY ALL")
    assert project.computed()["ingest"] == 5
    with project.corpus.open("a") as file:
        file.write('{"text": "A yak."}\n')
    project.build()
    assert project.computed()["ingest"] == 1 and project.found("yak") == ["corpus.jsonl#32"]
