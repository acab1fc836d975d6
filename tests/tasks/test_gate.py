import random
import re
import shutil
from dataclasses import replace

import pytest
from faults import during_the_gate
from harness import ANIMALS, Project, prose

from passagework.gating.findings import Findings
from passagework.gating.totals import Total, Totals
from passagework.gating.verdicts import judge
from passagework.indexes.lucene_index import LuceneIndex
from passagework.parsing import fidelity
from passagework.parsing.layout import paragraphs
from passagework.recipe import Gate
from passagework.tasks import ingest

DOCUMENTS = {f"d{n}": f"{prose(n)} topic{n} subject{n}" for n in range(40)}
JUDGMENTS = {f"topic{n} subject{n}": [f"d{n}"] for n in range(40)}


def some(count):
    return dict(list(DOCUMENTS.items())[:count])


def spoiled(numbers):
    return DOCUMENTS | {f"d{n}": prose(n) for n in numbers}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first")).write(DOCUMENTS).judge(JUDGMENTS)
    project.init("tune.enabled=false").build()
    return project, shutil.copytree(project.folder, tmp_path_factory.mktemp("kept") / "copy")


@pytest.fixture
def served(first):
    """Put back in the same place, since its recipe has absolute paths."""
    project, kept = first
    shutil.rmtree(project.folder)
    return Project(shutil.copytree(kept, project.folder))


def refused(project, *phrases):
    before = project.status()["snapshot_id"]
    message = project.build(expect=3).err
    ((status, reason),) = project.latest("snapshots", "status, reason")
    assert status == "refused"
    assert all(phrase in reason and phrase in message for phrase in phrases), reason
    assert project.status()["snapshot_id"] == before
    assert project.status()["refused"]["reason"] == reason
    assert project.found("topic39") == ["d39"]
    return message


def test_every_document_empty_is_refused_even_on_purpose(served):
    served.write(dict.fromkeys(DOCUMENTS, ""))
    refused(served, "at least one document")
    served.build("--publish-anyway", expect=3)
    assert served.run("publish").status == 2


def test_a_shrunken_source_is_refused_until_published_on_purpose(served):
    served.write(some(20))
    refused(served, "shrank from 40 to 20")
    assert served.run("publish").status == 0
    assert "already being served" in served.run("publish").err
    assert served.run("rollback").status == served.run("publish").status == 0
    assert served.status()["documents"] == 20
    assert served.latest("snapshots", "status, is_current") == [("published", True)]
    assert "Nothing changed" in served.build().out


def test_one_source_of_several_is_judged_by_itself(project):
    small = project.folder / "small.jsonl"
    project.write(ANIMALS).corpus.rename(small)
    project.write(DOCUMENTS).init(sources=[project.corpus, small]).build()
    small.write_text(small.read_text().splitlines()[0])
    refused(project, "small.jsonl shrank from 5 to 1")


def test_rising_rejects_are_refused(served):
    with served.corpus.open("a") as file:
        file.write("{broken\n" * 10)
    refused(served, "rose from 0% to 20%")
    assert "although rejects" in served.build("--publish-anyway").out


def test_a_worse_ranking_is_refused_and_the_report_says_which_queries_and_why(served):
    served.write(spoiled(range(10)))
    message = refused(served, "fell from 1.000", "to 0.750")
    assert "'topic0 subject0': 1.00 to 0.00, the document's text changed" in message
    assert "passagework publish" in message and "operate DAG" in message
    rows = served.latest("regressions", "query, docid, rank_before, rank_after, cause")
    assert len(rows) == 10
    assert rows[0] == ("topic0 subject0", "d0", 1, None, "the document's text changed")


def test_new_documents_that_outrank_the_evidence_are_named(served):
    served.write(DOCUMENTS | {f"spam{n}": f"topic{n} subject{n}" for n in range(30)})
    refused(served, "fell from")
    assert "such as spam0" in served.latest("regressions", "query, cause")[0][1]


def test_ordinary_edits_and_deleted_evidence_pass(served):
    edited = {docid: text for docid, text in spoiled([0]).items() if not docid.endswith("9")}
    served.write(edited | ANIMALS).build()
    assert served.latest("gate_tests", "queries, worse") == [(36, False)]
    verdict = served.status()["verdict"]
    assert verdict["outcome"] == "not known"
    assert re.search(r"About \d+ more judged queries would settle it", verdict["reason"])


def test_a_pinned_baseline_catches_slow_decline(served):
    baseline = served.status()["snapshot_id"]
    served.set(f"gate.baseline={baseline}", "retention.snapshots=1")
    for count in (1, 2):
        served.write(spoiled(range(count))).build()
    served.write(spoiled(range(4)))
    refused(served, f"fell from 1.000 in {baseline}")
    tests = served.latest("gate_tests", "baseline_id, worse")
    assert tests == [(baseline, True), (served.status()["snapshot_id"], False)]


def test_a_query_that_must_find_a_document(served):
    served.set("gate.must_find=[{query: topic3, docid: d3, k: 1}]").write(spoiled([3]))
    refused(served, "'topic3' must find 'd3'")


def test_a_search_is_saved_as_a_check_on_the_words_handed_over(served):
    assert "find 'd3' and hand over 'subject3 topic3'" in served.run("check", "topic3 subject3").out
    assert "fails today" in served.run("check", "topic4", "--words", "subject5").err
    assert served.run("check", "topic5", "--words", "Subject5!").status == 0
    edits = {f"d{n}": f"{prose(n)} topic{n}" for n in (3, 5)}
    served.write(DOCUMENTS | edits)
    refused(served, "words 'subject3' from 'd3'", "'topic5' must hand over the words 'subject5'")


@pytest.mark.parametrize(
    ("gains", "query_set", "lasting", "verdict", "grounds"),
    [
        ([0] * 30, "test", False, "no worse", ""),
        ([0] * 5, "test", False, "not known", "About 25 more judged"),
        ([-1, 0, 0], "test", False, "worse", "gate.max_loss"),
        ([-0.3, 0.3] * 20, "test", False, "not known", "About 2,458 more judged"),
        ([-0.04, -0.02] * 20, "test", False, "worse", "gate.margin (p"),
        ([-0.16] * 10 + [0] * 90, "test", False, "not known", "more judged"),
        ([-0.16] * 10 + [0] * 90, "test", True, "worse", "1.5 times gate.margin"),
        ([-1] * 3 + [0] * 3, "synthetic", True, "not known", "add judgments"),
        ([-1] * 4 + [0] * 3, "synthetic", True, "worse", "gate.max_loss"),
    ],
)
def test_three_verdicts(gains, query_set, lasting, verdict, grounds):
    test = judge(gains, query_set, Gate(), lasting=lasting)
    assert test.verdict == verdict and grounds in test.grounds


def test_a_wide_margin_is_not_overruled():
    assert judge([-1, 0, 0], "test", Gate(margin=0.5)).verdict == "not known"


def test_what_is_not_known_is_published_or_held_as_the_recipe_says(project):
    project.write(DOCUMENTS).judge({"topic1": ["d1"]}).init("gate.if_unknown=hold").build()
    project.write(DOCUMENTS | ANIMALS)
    refused(project, "not known to be no worse", "29 more judged queries")
    assert "Verdict: not known. nDCG@10" in project.set("gate.if_unknown=publish").build().out
    assert [row[0] for row in project.sql("SELECT verdict FROM verdicts ORDER BY snapshot_id")] == [
        "first",
        "not known",
        "not known",
    ]
    assert "29 more judged queries" in (project.root / "report.html").read_text()


def test_slow_decline_is_caught_with_no_baseline_kept_and_forgiven_on_purpose(served):
    first = served.set("retention.snapshots=1").status()["snapshot_id"]
    for count in (1, 2):
        served.write(spoiled(range(count))).build()
    served.write(spoiled(range(3)))
    refused(served, f"has lost 0.075 in all since {first}")
    assert served.run("publish").status == 0
    assert "Verdict: no worse" in served.write(spoiled(range(3)) | ANIMALS).build().out


def test_renamed_documents_are_followed_by_their_content(served):
    def moved(documents, folder):
        return {f"{folder}/{docid}": text for docid, text in documents.items()}

    assert "fell from 1.000" in served.write(moved(spoiled(range(12)), "a")).build(expect=3).err
    assert "Verdict: no worse" in served.write(moved(DOCUMENTS, "a")).build().out
    assert "fell from 1.000" in served.write(moved(spoiled(range(12)), "a")).build(expect=3).err
    others = {f"new{n}": prose(f"other{n}", vocabulary=9000) for n in range(40)}
    assert "gave way to others" in served.write(others).build().out


@pytest.mark.parametrize(
    ("judged", "broken"), [(True, "manifest.json"), (False, "catalog/passages.arrow")]
)
def test_a_damaged_snapshot_is_compared_by_its_stored_scores(project, judged, broken):
    (project.judge(JUDGMENTS) if judged else project).write(DOCUMENTS).init(
        "tune.enabled=false", "synthetic.passages=40"
    ).build()
    (project.snapshot() / broken).write_text("Damaged.")
    others = {docid: prose(f"other {docid}") for docid in list(DOCUMENTS)[:20]}
    message = project.write(DOCUMENTS | others).build(expect=3).err
    assert "stored scores" in message and "fell from" in message
    assert "Verdict: no worse" in project.write(DOCUMENTS).build().out


def test_text_that_is_read_wrongly_is_refused_though_it_ranks_as_well(served):
    def shuffled(text):
        return " ".join(random.Random(0).sample(text.split(), len(text.split())))

    letters = str.maketrans("0123456789", "abcdefghij")
    faults = {
        "out of order": shuffled,
        "decoded wrongly": lambda text: (
            text.replace(".", " “é”").encode().decode("cp1252", "replace")
        ),
        "cut to under half": lambda text: " ".join(text.split()[-5:]),
        "garbled": lambda text: re.sub(r"w\d+x", lambda word: word[0].translate(letters), text),
    }
    for fault, change in faults.items():
        served.write(DOCUMENTS | {f"d{n}": change(DOCUMENTS[f"d{n}"]) for n in range(6)})
        assert "fell" not in refused(served, "6 documents looks damaged", fault)


def test_fewer_answers_handed_over_are_refused_though_the_documents_are_found(project):
    texts = {f"d{n}": f"topic{n} is here. {prose(n, 60)} It costs price{n}." for n in range(40)}
    questions = project.folder / "questions.csv"
    questions.write_text(
        "id,text,docid,answer\n" + "".join(f"{n},topic{n},d{n},price{n}\n" for n in range(40))
    )
    options = "--source", project.write(texts).corpus, "--queries", questions, "--preset", "lexical"
    assert project.run("init", *options, "--set", "tune.enabled=false").status == 0
    project.build()
    refused(project.set("chunk.max_words=20"), "Answered on 'questions' fell from 1.000")
    assert project.latest("gate_tests", "measure, worse") == [
        ("Answered", True),
        ("nDCG@10", False),
    ]


def test_a_drop_in_fidelity_is_refused(project, monkeypatch):
    def write(version):
        for n in range(8):
            (pages / f"{n}.html").write_text(f"<p>{prose(n, 500)} {version}</p>")

    def careless(document):
        """As if a reader left out the last sentences."""
        text = document.text[: -len(document.text) // 10]
        lost = fidelity.measure(document.text, text)
        return content(replace(document, text=text, blocks=paragraphs(text), fidelity=lost))

    (pages := project.folder / "pages").mkdir()
    write("first")
    project.init("tune.enabled=false", "synthetic.passages=0", sources=[pages]).build()
    content = ingest.content
    monkeypatch.setattr(ingest, "content", careless)
    write("second")
    assert re.search(r"reading loses (9|10)\.\d% more", project.build(expect=3).err)


def test_a_refusal_lapses_once_the_sources_are_put_back(served):
    served.write(some(20))
    refused(served, "shrank")
    page, candidate = served.root / "report.html", served.status()["refused"]["snapshot_id"]
    shown = page.read_text()
    assert re.search(
        f"(?s)Serving 00001.*<dd>40</dd>.*was refused.*publish DIR {candidate}.*operate", shown
    )
    docs = served.root / "snapshots" / candidate / "data_docs" / "index.html"
    assert re.search("The gate objected.*shrank", docs.read_text())

    assert "Nothing changed" in served.write(DOCUMENTS).build().out
    assert served.status()["refused"] is None and 'id="verdict" class="good"' in page.read_text()
    assert served.sql("SELECT max(ci_high) FROM system_scores") == [(1,)]


def test_what_ordinary_edits_lose_must_be_proven_before_it_is_refused():
    wandering = dict(enumerate([-0.16] * 6 + [0] * 34))
    for gains, unexcused, grounds in (
        (wandering, wandering, "1.5 times"),
        (wandering, dict.fromkeys(wandering, 0), None),
        (dict(enumerate([-0.16] * 16 + [0] * 24)), dict.fromkeys(wandering, 0), "more than gate."),
    ):
        findings = Findings(Gate())
        findings.weigh_total(
            "test", Total.model_construct(since="1", gains=gains, unexcused=unexcused)
        )
        assert [grounds in harm for harm in findings.harms] == [True] * bool(grounds)


def test_an_edit_that_keeps_the_querys_words_is_left_out_of_the_stricter_total(served):
    rivals = {
        f"d{n + 20}": f"{DOCUMENTS[f'd{n + 20}']}{f' topic{n} subject{n}' * 3}" for n in (0, 1)
    }
    served.write(DOCUMENTS | rivals).build()
    total = Totals.read(served.snapshot() / "totals.json").sets["test"]
    assert sum(total.gains.values()) == pytest.approx(2 * (0.631 - 1), abs=0.01)
    assert not any(total.unexcused.values())


def test_the_gate_searches_only_for_what_no_evaluation_has_ranked(served, monkeypatch):
    searches, search = [], LuceneIndex.search

    def counted(*arguments, **options):
        searches.append(1)
        return search(*arguments, **options)

    during_the_gate(monkeypatch, searches.clear)
    monkeypatch.setattr(LuceneIndex, "search", counted)
    served.write(spoiled(range(10)))
    served.build(expect=3)
    recalled = served.latest("regressions", "query, docid, rank_before, rank_after, cause")
    assert not searches and len(recalled) == 10

    (served.snapshot() / "leaders.json").write_text("Damaged.")
    served.build(expect=3)
    assert len(searches) >= len(JUDGMENTS)
    assert served.latest("regressions", "query, docid, rank_before, rank_after, cause") == recalled
