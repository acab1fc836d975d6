"""Figures on public data that need no neural model."""

import pytest
from harness import Project

WHOLE = "chunk.unit=document"
RM3 = "systems.rm3.retrievers={kind: bm25, rm3: true}"
BM25_ALONE = [f"{key}.enabled=false" for key in ("tune", "lexical", "document", "exact")]


def build(folder, source, queries, qrels, *settings):
    project = Project(folder)
    assignments = [part for setting in (*settings, *BM25_ALONE) for part in ("--set", setting)]
    judged = ["--queries", queries, "--qrels", qrels]
    assert (
        project.run("init", "--source", source, *judged, "--preset", "lexical", *assignments)[0]
        == 0
    )
    project.log = project.build().err
    return project


def beir(folder, data, *settings):
    files = (data / name for name in ("corpus.jsonl.gz", "queries.jsonl", "qrels/test.tsv"))
    return build(folder, *files, *settings)


def test_scifact_matches_anserini(tmp_path, data):
    project = beir(tmp_path, data / "scifact", WHOLE)
    assert project.score("bm25") == pytest.approx(0.6789, abs=0.002)
    assert project.score("bm25", "R@100") == pytest.approx(0.9253, abs=0.002)


@pytest.mark.long
def test_passages_beat_whole_documents_on_covid_qa(tmp_path, data):
    passages = beir(tmp_path / "passages", data / "covid-qa")
    whole = beir(tmp_path / "whole", data / "covid-qa", WHOLE)
    assert passages.score("bm25") - whole.score("bm25") >= 0.08


@pytest.mark.long
def test_raw_cacm_matches_anserini(tmp_path, data):
    raw = data / "cacm" / "raw"
    files = (raw / name for name in ("cacm.tar.gz", "topics.cacm.txt", "qrels.cacm.txt"))
    project = build(tmp_path, *files, WHOLE, "ingest.id_from_stem=true")
    assert project.score("bm25", "AP", "qrels.cacm") == pytest.approx(0.3123, abs=0.005)
    assert len(project.latest("missing_judgments")) == 55

    project.set(RM3, "query_syntax=plain").build()  # Anserini reads quotes as punctuation.
    assert project.score("bm25", "AP", "qrels.cacm") == pytest.approx(0.3123, abs=0.0005)
    assert project.score("rm3", "AP", "qrels.cacm") == pytest.approx(0.3648, abs=0.0005)


@pytest.mark.long
def test_raw_cranfield_matches_its_jsonl_and_misnumbered_topics_get_a_warning(tmp_path, data):
    folder = data / "cranfield"
    documents = folder / "raw" / "cran.all.1400.xml.gz"
    raw = build(tmp_path / "raw", documents, folder / "queries.jsonl", folder / "qrels/test.tsv")
    assert raw.score("bm25") == pytest.approx(beir(tmp_path, folder).score("bm25"), abs=0.01)
    assert "number their queries differently" not in raw.log

    raw.set(f"queries={folder}/raw/cran.qry.xml", f"qrels={folder}/raw/cranqrel.trec.txt")
    assert "number their queries differently" in raw.build().err
    assert "number their queries differently" in raw.run("status").out


@pytest.mark.parametrize("language", ["en", "de", "zh"])
def test_xquad(tmp_path, data, language):
    project = beir(tmp_path, data / f"xquad-{language}", f"language={language}")
    assert project.score("bm25") >= 0.93
