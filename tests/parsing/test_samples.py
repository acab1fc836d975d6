"""The readers on public files."""

import re

from sample_phrases import PHRASES, SCANNED

from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import read_queries


def test_every_sample_gives_its_phrase(read, data):
    result = read(data / "samples", exclude="SOURCE.md")
    documents = {document.path: document for document in result.documents}
    assert set(documents) == {file for file, _, _ in PHRASES} | {SCANNED}
    for file, phrase, page in PHRASES:
        document = documents[file]
        found = re.search(r"\s+".join(map(re.escape, phrase.split())), document.text)
        assert found, file
        pages = [section.page for section in document.sections if section.start <= found.start()]
        assert (pages[-1] if pages else None) == page, file
    assert [scan.page for scan in documents[SCANNED].scans] == [1]

    wikipedia = documents["html/wikipedia.html"]
    assert "Founder | Netscape Communications Corporation" in wikipedia.text
    assert "Random article" not in wikipedia.text
    assert "https://en.wikipedia.org/wiki/Firefox" in wikipedia.links
    crawled = documents["warc/whirlwind.warc.gz"]
    assert crawled.docid == "warc/whirlwind.warc.gz#1"
    assert crawled.url == "https://an.wikipedia.org/wiki/Escopete"
    assert crawled.date == "2024-05-18T01:58:10+00:00"


def test_cacm_archive_gives_the_words_of_its_jsonl(read, data):
    raw = read(data / "cacm/raw/cacm.tar.gz", id_from_stem=True).texts
    clean = read(data / "cacm/corpus.jsonl.gz").texts
    assert len(raw) == 3204
    assert [docid for docid in clean if raw[docid].split() != clean[docid].split()] == []


def test_cranfield_sgml_gives_the_fields_of_its_jsonl(read, data):
    raw = read(data / "cranfield/raw/cran.all.1400.xml.gz")
    clean = read(data / "cranfield/corpus.jsonl.gz")
    assert (len(raw.documents), len(raw.rejects)) == (1398, 2)
    pairs = list(zip(raw.documents, clean.documents, strict=True))
    assert all((a.docid, a.title) == (b.docid, b.title) for a, b in pairs)
    # These three have stray field markers, which the two copies treat differently.
    assert [a.docid for a, b in pairs if a.text.split() != b.text.split()] == ["240", "576", "578"]
    assert raw.documents[0].metadata == clean.documents[0].metadata


def test_raw_topics_and_qrels(data):
    assert read_queries(data / "cacm/raw/topics.cacm.txt") == read_queries(
        data / "cacm/queries.jsonl"
    )
    topics = read_queries(data / "cranfield/raw/cran.qry.xml")
    assert list(topics)[:3] == ["1", "2", "4"]
    assert list(topics.values()) == list(read_queries(data / "cranfield/queries.jsonl").values())
    assert len(read_queries(data / "scifact/raw/topics.beir-v1.0.0-scifact.test.tsv.gz")) == 300
    assert read_qrels(data / "scifact/raw/qrels.beir-v1.0.0-scifact.test.txt") == read_qrels(
        data / "scifact/qrels/test.tsv"
    )
    assert sum(map(len, read_qrels(data / "cranfield/raw/cranqrel.trec.txt").values())) == 1837
