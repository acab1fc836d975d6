"""Evaluation at the level of the answer, from the measures to whole builds."""

import json

import pytest
from decoding import files_yielding
from harness import ANIMALS, prose
from pdf_pages import Sheet

from passagework.evaluation.answers import Handed, answer_words, answered, page_recall
from passagework.hits import Hit


def hit(docid, snippet, table_header=None):
    unused = dict.fromkeys(("page", "heading", "url", "date", "explanation"))
    return Handed(
        Hit(
            docid=docid, snippet=snippet, table_header=table_header, passage_id="", score=0,
            title="title", start=0, end=0, metadata={}, links=[], stale=False, notes=[], **unused,
        )
    )  # fmt: skip


@pytest.mark.parametrize(
    ("answer", "hits", "expected"),
    [
        ("The one, TWO and ﬁve.", [("a", "five two one")], 1),
        ("one two three four five", [("a", "one two"), ("b", "x"), ("a", "three four")], 1),
        ("one two three four", [("a", "one two three"), ("b", "four")], 0),
        ("one", [("b", "x x x x x x x"), ("a", "one two")], 1),
        ("two", [("b", "x x x x x x x"), ("a", "one two")], 0),
        ("2018 1577", [("a", "capex 1577", "item 2018")], 1),
        ("1577", [("a", "capex 1577", "x x x x x x x")], 0),
        ("title", [("a", "text")], 0),
        ("136 次", [("a", "他有136次擒杀")], 1),
        ("北京", [("a", "京都以北")], 0),
        ("北京", [("a", "一二三四五六七北京")], 0),
        ("กรุงเทพ", [("a", "เมืองหลวงคือกรุงเทพมหานคร")], 1),
        ("서울", [("a", "서울에 있다")], 1),
        ("...", [("a", "...")], 0),
    ],
)
def test_answered_within_eight_words(answer, hits, expected):
    assert answered([hit(*one) for one in hits], {"a": [answer_words(answer)]}, 8) == expected


def test_page_recall_counts_ten_distinct_pages():
    hits = [*[("b", 1)] * 20, *(("a", page) for page in range(2, 12))]
    assert page_recall(hits, {("a", 1), ("a", 2), ("a", 10), ("a", 11)}) == 0.5


def ask(project, questions):
    """Writes the one file that is both the queries and the qrels, and returns the settings."""
    path = project.folder / "test.jsonl"
    rows = ({"id": query_id} | fields for query_id, fields in questions.items())
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return f"queries={path}", f"qrels={path}"


def scores(project, measure):
    query = """
        SELECT query_id, value FROM query_scores JOIN report_state USING (snapshot_id)
        WHERE system = 'bm25' AND measure = ?
    """
    return dict(project.sql(query, measure))


def test_each_kind_of_judgment_is_scored_and_purged(project):
    filing = project.folder / "filing.pdf"
    pages = "Revenue was 120 million.", "Costs were 80 million.", "Staff numbered 500."
    sheet = Sheet()
    for text in pages:
        sheet.text(text).turn()
    filing.write_bytes(sheet.pdf())
    two = "Otters hold hands while they sleep. Their fur is the densest known."
    secret = "The vault opens to zorblax quixotry. Guards change at noon daily."
    project.write(ANIMALS | {"otter": two, "secret": secret, "secret#7": "Ravens solve puzzles."})
    pdf = {"text": "revenue", "docid": "filing.pdf"}
    questions = {
        "answer": {"text": "otters", "docid": "otter", "answer": ["paws", "hold hands"]},
        "missed": {"text": "otters", "docid": "otter", "answer": "densest fur"},
        "absent": {"text": "otters", "docid": "otter", "answer": "shellfish"},
        "span": {"text": "fur", "docid": "otter", "start": two.index("Their"), "end": len(two)},
        "id": {"text": "fur", "docid": "otter#1"},
        "other id": {"text": "fur", "docid": "otter#0"},
        "own id": {"text": "ravens", "docid": "secret#7", "answer": "puzzles"},
        "calculated": pdf | {"answer": "40", "pages": [1, 2]},
        "evidence": pdf | {"answer": "0.12 billion", "pages": [1], "evidence": [pages[0]]},
        "no page": pdf | {"pages": [9]},
        "shared": {"text": "fox", "docid": ["fox", "secret"], "answer": "zorblax"},
        "in passage": {"text": "opens", "docid": "secret#0", "answer": "quixotry"},
        "fox": {"text": "desert", "docid": "camel"},
    }
    ask(project, questions)
    given = "--source", project.corpus, filing, "--queries", project.folder / "test.jsonl"
    project.run("init", *given, "--preset", "lexical", "--set", "chunk.max_words=6")
    warnings = project.build().err

    handed = dict.fromkeys(("answer", "span", "id", "own id", "evidence", "in passage"), 1)
    lacking = dict.fromkeys(("missed", "absent", "other id", "shared"), 0)
    assert scores(project, "Answered") == handed | lacking
    assert scores(project, "PageR@10") == {"calculated": 0.5, "evidence": 1, "no page": 0}
    assert scores(project, "Success@1") == dict.fromkeys(questions, 1)
    for warning in (
        "2 of the 13 queries in 'test', such as 'absent', have an answer or passage that is not",
        "'calculated', has an answer that is not on its pages",
        "'evidence', has an answer that is not where the judgment says",
        "'no page', has a page that no passage",
    ):
        assert warning in warnings
    assert "not in the corpus" not in warnings and "identical_ids" not in warnings
    assert "Answered  PageR@10" in project.run("status").out
    page = (project.root / "report.html").read_text()
    assert "the share of 10 queries whose answer is in the first 1,250 words" in page

    assert "query sets: test" in project.run("purge", "secret").out
    assert not files_yielding(project.root, ["zorblax", "quixotry"])
    rebuilt = project.set("chunk.max_words=50").build().err
    assert not files_yielding(project.root, ["zorblax", "quixotry"])
    assert "such as 'id', have a judged passage id, which may name other text" in rebuilt
    now = scores(project, "Answered")
    assert now["missed"] == now["span"] == now["own id"] == 1 and "in passage" not in now


def test_tuning_compare_and_the_gate_go_by_the_measure_and_ignore_the_query_itself(project):
    """Each answer is in a short passage, which by default ranks below a long one without it."""
    documents, questions = {}, {}
    for n in range(50):
        long = f"topic{n} " * 3 + "and more " + prose(n, 120).split(" ", 5)[-1]
        query = f"topic{n} asked{n}"
        documents |= {f"d{n}": f"{long} Topic{n} means code{n}.", f"q{n}": query}
        judgment = {"docid": f"d{n}", "answer": f"code{n}"} if n % 2 else {"docid": f"d{n}#1"}
        questions[f"q{n}"] = {"text": query} | judgment
    documents |= {f"other{n}": prose(-n, 120) for n in range(1, 50)}
    settings = "chunk.max_words=120", "chunk.structure=false", "evaluate.words=3"
    project.write(documents).init(*ask(project, questions), *settings, "tune.enabled=false")
    assert "50 of the 50 queries in 'test', such as 'q0', have a document" in project.build().err
    assert project.score("bm25") == pytest.approx(0.63, abs=0.005)

    project.set("evaluate.ignore_identical_ids=true", "tune.enabled=true", "tune.measure=Answered")
    assert "Warning" not in project.build().err
    assert project.score("bm25") == project.score("bm25", "Success@1") == 1
    assert (project.score("bm25", "Answered"), project.score("best", "Answered")) == (0, 1)
    assert project.latest("tuning", "measure") == [("Answered",)]
    assert project.latest("tuning_trials", "max(value)") == [(1,)]
    assert project.latest("gate_tests", "measure, after") == [("Answered", 1)]
    assert " Q0 q" not in (project.snapshot() / "runs/test/bm25.trec").read_text()
    assert "q7" in project.found("topic7")

    assert "Answered" in project.run("compare", "--try", "chunk.max_words=500").out
    ranking = project.sql("SELECT variant, measure, value, queries FROM variant_ranking")
    assert ranking == [("baseline", "Answered", 1, 50), ("chunk.max_words=500", "Answered", 0, 50)]
    project.set("chunk.max_words=500", "tune.enabled=false")
    assert "Answered on 'test' fell" in project.build(expect=3).err
    assert "PageR@10 needs judgments" in project.set("tune.measure=PageR@10").build(expect=2).err
