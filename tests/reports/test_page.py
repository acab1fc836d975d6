import re

import lxml.html
import pytest
from harness import ANIMALS

from passagework.reports.geometry import Axis, spread
from passagework.reports.page import render
from passagework.reports.subject import Subject

LOW, HIGH = [0.1, 0.2, 0.3, 0.2, 0.1], [0.8, 0.8, 1, 0.9, 0.7]
ACTIVE = "//script | //img | //iframe | //link | //@src | //@*[starts-with(name(), 'on')]"


def page_of(facts):
    return lxml.html.document_fromstring(render(Subject(facts.db), "name"))


def text(page, element_id):
    return " ".join(page.get_element_by_id(element_id).text_content().split())


@pytest.mark.parametrize(
    ("scores", "sentence"),
    [
        ({}, "The index is published, but its quality was not measured."),
        (
            {"best": HIGH, "hybrid": HIGH, "bm25": LOW},
            "Use “best”, the default: it scores 0.840 nDCG@10 on the 5 queries of “test”, as does "
            "“hybrid”, and is 0.660 ahead of “bm25”, a real difference (p < 0.001).",
        ),
        (
            {"best": [1, 0, 0], "bm25": [0, 1, 1]},
            "Use “best”, the default: it scores 0.333 nDCG@10 on the 3 queries of “test”, and is "
            "0.333 behind “bm25”, which could be chance (p = 0.67).",
        ),
        (
            {"best": LOW, "bm25": HIGH},
            "Use “bm25”: it scores 0.840 nDCG@10 on the 5 queries of “test”, and is 0.660 ahead of "
            "“best”, a real difference (p < 0.001).",
        ),
        (
            {"best": [1], "bm25": [0]},
            "Use “best”, the default: it scores 1.000 nDCG@10 on the 1 query of “test”, and is "
            "1.000 ahead of “bm25”, which one query cannot confirm.",
        ),
    ],
)
def test_the_verdict(facts, scores, sentence):
    facts.scores(scores)
    assert text(page_of(facts), "verdict") == sentence


def test_losing_to_bm25_on_generated_queries_is_explained(facts):
    facts.scores({"best": [0, 0.5], "bm25": [1, 1]}, "synthetic")
    facts.add("query_sets", query_set="synthetic", model_labelled=True)
    assert text(page_of(facts), "verdict").endswith("so that is no reason to switch.")


def test_model_labelled_queries_are_marked_wherever_they_show(facts):
    labelled = {"query_set": "synthetic"}
    facts.scores({"best": [0, 1], "bm25": [0, 1]}, "synthetic")
    facts.add("query_sets", **labelled, model_labelled=True)
    verdict = text(page_of(facts), "verdict")
    assert verdict.startswith("Quality was measured only on model-labelled queries")

    facts.add("tuning", **labelled, queries=2, reason="Too few.")
    facts.add("tuning_trials", step="bm25", k1=1, b=0.5, value=0.5)
    facts.add("systems", system="best", latency_ms=0)
    facts.snapshot("00002", parent_id="00001", reason="nDCG@10 on 'synthetic' fell")
    refused = labelled | {"snapshot_id": "00002"}
    facts.add("query_sets", **refused, model_labelled=True)
    facts.add("gate_tests", **refused, baseline_id="00001", worse=True)
    facts.add("query_changes", **refused, baseline_id="00001", before=1, after=0)
    shown = " ".join(page_of(facts).body.text_content().split())
    mentions = re.findall("synthetic(.{20})", shown)
    assert mentions and [after for after in mentions if "model-labelled" not in after] == []


def test_every_chart_is_drawn_from_its_facts(facts):
    facts.scores({"best": [1, 0.5, 0.5, 0.2], "bm25": [0.5, 0.499, 0.5, 0.4]})
    facts.snapshot("00002", parent_id="00001")
    facts.add("systems", system="best", latency_ms=120)
    facts.add("tuning", query_set="test", queries=4, reason="It helped.")
    for k1, weight, value in [(0.9, 0, 0.3), (0.9, 1, 0.35), (2, 0, 0.4)]:
        facts.add("tuning_trials", step="bm25", k1=k1, b=0.4, doc2query=weight, value=value)
    facts.db.execute("INSERT INTO passages (words) SELECT 1 + range // 2 FROM range(200)")
    facts.db.execute("INSERT INTO passages (words) VALUES (9000)")
    page = page_of(facts)
    assert "2 better, 1 worse, 1 the same" in text(page, "systems")
    assert set(page.xpath("//svg//title/text()")) >= {
        "0.550, 95% interval 0.022 to 1.000",
        "best: 0.550, 120 ms",
        "k1 0.9, b 0.4: 0.350",
        "00001, published: 0.55",
        "1 to 5 words: 10",
        "101 to 9000 words: 1",
    }


def test_axes_end_on_round_numbers_and_labels_keep_apart():
    axis = Axis([0.33, None, 0.47], 0, 100)
    assert (axis.ticks, axis(0.4), axis(9)) == ([0.3, 0.35, 0.4, 0.45, 0.5], 50, 100)
    assert Axis([3, 250], 0, 1, log=True).ticks == [1, 10, 100, 1000]
    assert Axis([0], 0, 1, least_step=1).ticks == [0, 1]
    assert spread([0, 1, 99, 100], gap=10, limit=100) == [0, 10, 90, 100]


def test_chromium_shows_the_hostile_text_of_a_real_build_as_text(nights, hostile, browse):
    outcome = nights.run("report")
    assert outcome == (0, f"{nights.root / 'report.html'}\n", "")
    page = browse(nights.root / "report.html")
    assert page.xpath(ACTIVE) == []
    assert all(link.startswith("#") for link in page.xpath("//@href"))
    assert "default-src 'none'" in page.xpath("//meta[@http-equiv]/@content")[0]
    assert text(page, "verdict").startswith("The latest candidate was refused, and 00001-")
    assert page.xpath("//section/@id")[0] == "changes"
    assert "the document's text changed" in text(page, "changes")
    for section, prefixes in {
        "changes": ["zebras,graze,", "id:"],
        "failures": ["unicorn,"],
        "corpus": ["empty:", "copy:"],
    }.items():
        assert [one for one in prefixes if one + hostile not in text(page, section)] == []
    assert "<b>folder" in text(page, "corpus")


def test_chromium_shows_hostile_titles_and_names_as_text(facts, hostile, browse, tmp_path):
    query = {"query_set": hostile, "query_id": "0"}
    facts.scores({"best": [0, 1], hostile: [1, 0.5]}, hostile)
    facts.db.execute("INSERT INTO documents (docid, title) VALUES ('d', ?)", [f"title:{hostile}"])
    facts.add("evidence_ranks", **query, docid="d", step="retrieve")
    facts.add("systems", system=hostile, description=f"system:{hostile}", latency_ms=3)
    facts.add("tuning", query_set=hostile, queries=2, reason=f"tuning:{hostile}")
    facts.add("warnings", message=f"warning:{hostile}")
    facts.add("checks", success=False, observed=f"check:{hostile}")
    facts.add("rejects", source=f"file:{hostile}")
    path = tmp_path / "report.html"
    path.write_text(render(Subject(facts.db), f"name:{hostile}"), "utf-8")
    page = browse(path)
    assert page.xpath(ACTIVE) == []
    prefixes = ["title:", "system:", "tuning:", "warning:", "check:", "file:", "name:"]
    assert [one for one in prefixes if one + hostile not in page.body.text_content()] == []
    assert hostile in text(page, "verdict")


def test_before_any_build_and_after_a_refused_first_one(project):
    project.write(ANIMALS).init("gate.must_find={query: fox, docid: wolf}")
    outcome = project.run("report")
    assert (outcome.status, outcome.err[:20]) == (2, "Nothing is built yet")
    project.build(expect=3)
    page = lxml.html.parse(project.run("report").out.strip()).getroot()
    assert "nothing is published: the query 'fox' must find 'wolf'" in text(page, "verdict")
    assert page.xpath("//section/@id") == ["corpus", "time"]
