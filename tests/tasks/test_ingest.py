import gzip
import json
import os

import pytest
from harness import ANIMALS, prose
from sample_phrases import PHRASES, SCANNED

import passagework
from passagework.parsing.files import FileReader

ODD_IDS = ["007", "7", "a.b", "a b", "a#1", "a_1", "a", "NA", "null", "ünï😀", "x'); DROP--"]


def test_odd_ids_stay_distinct_and_judgments_resolve(project):
    project.write({docid: f"marker{n} text" for n, docid in enumerate(ODD_IDS)})
    project.judge({f"marker{n}": [docid] for n, docid in enumerate(ODD_IDS)}).init().build()
    assert [project.found(f"marker{n}") for n in range(len(ODD_IDS))] == [[d] for d in ODD_IDS]
    assert project.score("bm25") == 1
    run = (project.snapshot() / "runs" / "test" / "bm25.trec").read_text().splitlines()
    assert {len(line.split()) for line in run} == {6}


def test_the_first_of_two_records_with_one_id_is_kept_and_both_are_named(project):
    other = project.folder / "other.jsonl"
    other.write_text('{"id": "cat", "contents": "purr"}\n{"id": "fox", "contents": "impostor"}\n')
    project.write(ANIMALS).init(sources=[project.corpus, other]).build()
    ((source, reason),) = project.latest("rejects", "source, reason")
    assert source == "other.jsonl#2"
    assert "corpus.jsonl#1" in reason
    assert (project.found("impostor"), project.found("purr")) == ([], ["cat"])


def test_every_record_is_a_document_or_a_reject(project):
    bodies = {"empty": "", "blank": " \n", "null": {"text": None}, "stop": "the and of"}
    project.write(ANIMALS | bodies | {"nul": "good\0text \ud800 here"})
    with project.corpus.open("a") as file:
        file.write('{"_id": "cut", "text": "no end\n')
    project.init().build()
    assert project.latest("source_counts", "read, documents, rejected") == [(11, 7, 4)]
    assert all(source and reason for source, reason in project.latest("rejects", "source, reason"))
    assert project.found("good text") == ["nul"]


@pytest.mark.long
def test_extreme_texts_give_bounded_passages_and_the_last_word_is_found(project):
    project.write(
        {
            "endless": "lorem ipsum dolor " * 230_000 + "zebra",
            "token": "x" * 50_000 + " quagga",
            "marks": "!" * 50_000 + " okapi",
            "cjk": "字" * 20_000 + "龙",
        }
    ).init().build()
    assert [project.found(word) for word in ("zebra", "quagga", "okapi", "龙")] == [
        ["endless"],
        ["token"],
        ["marks"],
        ["cjk"],
    ]
    assert project.sql("SELECT max(words), max(length(text)) < 10251 FROM passages") == [
        (250, True)
    ]


def test_offsets_slice_the_document(project):
    text = "Same line 😀 here.\r\n" * 30
    folder = project.folder / "notes"
    folder.mkdir()
    (folder / "a.txt").write_bytes(text.encode())
    project.init("chunk.max_words=12", sources=[folder]).build()
    hits = project.search("line", k=50)
    assert [hit.passage_id for hit in hits] == [f"a.txt#{n}" for n in range(10)]
    assert all(text[hit.start : hit.end] == hit.snippet for hit in hits)
    assert passagework.open(project.root).get_document("a.txt").text == text


def test_hits_carry_what_a_citation_needs(project):
    fields = {"title": "Foxes", "url": "https://a.example/f", "date": "2024-05-01", "shelf": 3}
    project.write({"fox": fields | {"text": "It hunts.", "links": ["owl"]}}).init().build()
    (hit,) = json.loads(project.run("search", "foxes", "--json").out)
    assert hit["snippet"] == "It hunts."
    assert (hit["title"], hit["url"], hit["date"]) == tuple(fields.values())[:3]
    assert (hit["metadata"], hit["links"]) == ({"shelf": 3}, ["owl"])


def test_every_sample_is_found_by_a_phrase_on_the_right_page(project, data):
    project.init("ocr.enabled=false", sources=[data / "samples"]).build()
    for path, phrase, page in PHRASES:
        hits = [hit for hit in project.search(phrase, k=30) if hit.docid.startswith(path)]
        pages = [hit.page for hit in hits if phrase in " ".join(hit.snippet.split())]
        assert page in pages, (path, phrase)
    assert project.latest("unread_pages", "DISTINCT docid, state") == [(SCANNED, "off")]


@pytest.mark.parametrize(("collapse", "indexed"), [("none", 5), ("exact", 3), ("near", 2)])
def test_duplicates_are_reported_and_a_collapsed_id_resolves(project, collapse, indexed):
    text = prose(1, words=200) + " needle"
    near = text + " postscript"
    project.write({"a": text, "b": text, "c": near, "d": near, "e": prose(2, words=200)})
    project.judge({"needle": ["d"]}).init(f"duplicates.collapse={collapse}").build()
    assert project.latest("duplicates", "docid, duplicate_of, kind") == [
        ("b", "a", "exact"),
        ("c", "a", "near"),
        ("d", "a", "near") if collapse == "near" else ("d", "c", "exact"),
    ]
    assert project.latest("source_counts", "read, documents, rejected") == [
        (5, indexed, 5 - indexed)
    ]
    kept = {"none": "d", "exact": "c", "near": "a"}[collapse]
    assert passagework.open(project.root).get_document("d").docid == kept
    assert project.score("bm25", "R@100") == 1


def test_a_missing_source_is_an_error_and_deletes_nothing(project):
    project.write(ANIMALS).init().build()
    project.corpus.unlink()
    assert "does not exist" in project.build(expect=2).err
    assert project.found("fox") == ["fox"]


def test_an_unreadable_file_keeps_its_last_good_version_until_it_is_mended(project):
    folder = project.folder / "drive"
    folder.mkdir()
    (folder / "other.txt").write_text("Something else.")
    packed = folder / "animals.jsonl.gz"
    whole = gzip.compress(project.write(ANIMALS).corpus.read_bytes())
    packed.write_bytes(whole)
    project.init(sources=[folder]).build()

    packed.write_bytes(whole[:20])
    assert "keep their last version" in project.build().err
    assert [(hit.docid, hit.stale) for hit in project.search("owl")] == [("owl", True)]
    assert project.status()["stale"] == 5
    assert "Nothing changed" in project.build().out

    packed.write_bytes(whole)
    project.build()
    assert [hit.stale for hit in project.search("owl")] == [False]


def test_files_with_the_same_size_and_time_are_not_read_unless_too_recent(project):
    def swap(old, new):
        before = project.corpus.stat()
        project.corpus.write_text(project.corpus.read_text().replace(old, new))
        os.utime(project.corpus, ns=(before.st_atime_ns, before.st_mtime_ns))

    project.write(ANIMALS).init()
    os.utime(project.corpus, (2e9 * 2, 2e9 * 2))  # Its time has not yet passed.
    project.build()
    swap("red", "tan")
    project.build()
    assert project.found("tan") == ["fox"]

    os.utime(project.corpus, (1e9, 1e9))
    assert "Nothing changed" in project.build().out
    swap("tan", "big")
    assert "Nothing changed" in project.build().out
    project.build("--full")
    assert project.found("big") == ["fox"]


def test_many_shards_give_the_same_corpus_as_one(project, monkeypatch):
    monkeypatch.setattr("passagework.tasks.scan._MIN_SHARD_BYTES", 50_000)
    monkeypatch.setattr("passagework.tasks.chunk._MIN_SHARD_CHARS", 1500)
    folder = project.folder / "it's [a] folder*"
    folder.mkdir()
    for n in range(12):
        (folder / f"{n}.txt").write_text(prose(n) + f" only{n}")
    project.root = project.folder / "a [work]space's folder*"
    project.init(sources=[folder]).build()
    shards = [stage for (stage,) in project.latest("stage_runs", "stage")]
    assert shards.count("ingest") > 1 and shards.count("chunk") > 1
    assert [project.found(f"only{n}") for n in range(12)] == [[f"{n}.txt"] for n in range(12)]


def test_a_file_that_is_rewritten_during_its_reading_is_read_again(project, monkeypatch):
    original = FileReader.read

    def rewrite_first(*arguments):
        project.write({"fox": "Half written."})
        return original(*arguments)

    project.write(ANIMALS).init()
    with monkeypatch.context() as patch:
        patch.setattr(FileReader, "read", rewrite_first)
        assert "changed while it was being read" in project.build().err
    project.write(ANIMALS).build()
    assert (project.found("owl"), project.status()["rejected"]) == (["owl"], 0)
