import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from harness import Project
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import model_server

import passagework
from passagework.ranking.syntax import parse

DOCUMENTS = {
    "boa": {
        "text": "The Bank of America opened.",
        "url": "https://www.news.example/biz/1",
        "year": 1998,
    },
    "bia": {"text": "A bank in America. Banks of America too.", "url": "https://eu.news.example/x"},
    "aob": {
        "text": "America of bank notes.",
        "url": "https://fakenews.example/",
        "tags": ["a", "b"],
    },
    "ham": {"text": "To be or not to be.", "date": "2024-05-31", "year": 1603},
    "long": {"text": "Bank one is here. Bank two is here. Then the river floods.", "year": 998},
    "river": "River bank.",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("queries")).write(DOCUMENTS)
    with model_server() as server:
        server.answer = lambda body: (
            "only generated words" if body["seed"] % 2 else "bank of america"
        )
        served = ("expand.model=writer", "embed.model=embedder", "rerank.enabled=false")
        project.judge({"notes": ["aob"]}).init(
            server.setting, *served, "chunk.max_words=9", preset="cpu"
        )
        project.build()
        project.opened = passagework.open(project.root)
        project.server = server
        yield project


def found(built, query, system="bm25", **options):
    return sorted({hit.docid for hit in built.opened.search(query, 20, system, **options)})


@pytest.mark.parametrize(
    ("query", "text", "required", "excluded"),
    [
        ('“a b” c -d -"e f" site:x.org', "a b c", ['"a b"', "site:x.org"], ["d", '"e f"']),
        ('("a b" OR "c d") e OR f', "(a b c d ) e f", ['"a b" OR "c d"'], []),
        ("site:a.org site:b.org -SITE:c.a.org", "", ["site:a.org OR site:b.org"], ["site:c.a.org"]),
        ('covid-19 at -5 - a 3.5" or 5" disk', "covid-19 at -5 - a 3.5 or 5 disk", [], []),
        ('OR "open end', "OR open end", [], []),
    ],
)
def test_parsing(query, text, required, excluded):
    explained = parse(query).explain()
    assert explained["text"].replace("( ", "(") == text
    assert (explained["required"], explained["excluded"]) == (required, excluded)


@pytest.mark.parametrize("system", ["bm25", "bm25+doc2query", "dense", "hybrid"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"bank of america"', ["boa"]),
        ('"to be or not to be"', ["ham"]),
        ('"bank of america" OR "river bank"', ["boa", "river"]),
        ('"bank" -flooding -"in america" -site:fakenews.example', ["boa", "river"]),
        ("bank site:news.example", ["bia", "boa"]),
        ("site:https://news.example/biz", ["boa"]),
    ],
)
def test_operators_hold_in_every_system(built, system, query, expected):
    assert found(built, query, system) == expected
    assert built.opened.search(query, 1, system)[0].notes == []


@pytest.mark.parametrize(
    ("query", "expected", "note"),
    [
        ('"river bank" "bank notes"', ["aob", "river"], "some of the phrases"),
        ('"notes opened" -the', ["aob"], "quotes were ignored"),
        ("notes site:nowhere.example", ["aob"], "site: was ignored"),
    ],
)
def test_a_query_that_matches_nothing_is_relaxed_and_says_so(built, query, expected, note):
    assert found(built, query) == expected
    assert note in built.run("search", query, "--system", "bm25").out.splitlines()[0]


def test_a_phrase_never_matches_generated_text(built):
    hit = built.opened.search('"only generated words"', 1, "bm25+doc2query")[0]
    assert "quotes were ignored" in hit.notes[0]


def test_neural_stages_get_the_query_without_operators(built):
    found(built, 'old "river bank" -notes site:x.example', "dense")
    assert built.server.requests[-1][1]["input"] == ["old river bank"]


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["year=1998"], ["boa"]),
        (["year=1998", "year=998"], ["boa", "long"]),
        (["year>1000", "year<=1603"], ["ham"]),
        (["tags=b"], ["aob"]),
        (["date<=2024-05", "date>=2024"], ["ham"]),
        (["docid!=boa", "year>=998"], ["ham", "long"]),
        (["x') OR 1=1--=1"], []),
    ],
)
def test_filters(built, conditions, expected):
    flags = [part for condition in conditions for part in ("--filter", condition)]
    hits = json.loads(built.run("search", "bank", "--json", "--system", "dense", *flags).out)
    assert sorted({hit["docid"] for hit in hits}) == expected


def test_passages_per_document(built):
    assert built.found("bank two floods", 3, "bm25")[:2] == ["long", "long"]
    assert built.found("bank two floods", 3, "bm25", per_document=1).count("long") == 1
    assert len(built.found("bank two floods", 3, "bm25", per_document=1)) == 3


def test_explain_shows_the_parse_and_each_stage(built):
    shown = built.run("search", '"river bank" -notes', "--explain", "--system", "hybrid").out
    assert 'required: "river bank"\nexcluded: notes' in shown
    for stage in (
        "lexical(k1 1.2, b 0.75, doc2query 4)",
        "document",
        "dense(embedder)",
        "fusion(scores)",
    ):
        assert f"{stage}: rank 1, score" in shown


def test_extreme_queries(built):
    many = " ".join(f"word{n}" for n in range(2000))
    assert found(built, f"{many} notes") == found(built, f'"{many} notes"') == ["aob"]
    assert found(built, "the of and") == []
    assert found(built, '"notes') == found(built, "notes \ud800\0") == ["aob"]
    assert (
        "Operators after" in built.opened.search('"a" -x ' * 500 + "notes", 1, "bm25")[0].notes[0]
    )


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(['"', "-", " ", " OR ", "site:", "(", "bank", "[", "\\"])
        | st.text(max_size=3)
    )
)
def test_no_string_raises(built, pieces):
    assert set(found(built, "".join(pieces), "bm25+doc2query")) <= set(DOCUMENTS)


def test_every_agent_query_runs(project, data):
    project.init("tune.enabled=false", sources=[data / "xquad-en" / "corpus.jsonl.gz"]).build()
    corpus = passagework.open(project.root)
    lines = (data / "agent-queries" / "queries.jsonl").read_text().splitlines()
    answered = [bool(corpus.search(json.loads(line)["text"], 5)) for line in lines]
    assert len(answered) == 791 and sum(answered) > 600


def test_the_only_passage_that_passes_a_filter_is_found_from_rank_500(project):
    documents = {f"d{n}": "fox fox" for n in range(499)} | {
        "z": {"text": "a fox here", "keep": True}
    }
    project.write(documents).judge({"fox": ["z"]}).init().build()
    assert project.found("fox", 500)[-1] == "z"
    assert project.found("fox", filters={"keep": True}) == ["z"]


def test_doc2query_minus_keeps_the_best_scored_share(project):
    with model_server() as server:
        server.answer = lambda body: "river bank" if body["seed"] % 2 else "zebra"
        served = "expand={model: writer, keep: 0.4, filter_model: scorer, enabled: true}"
        project.write({"a": "A river bank here.", "b": "The river bank there."})
        project.judge({"here": ["a"]}).init(server.setting, served).build()
    assert project.sql("SELECT DISTINCT generated_queries FROM passages") == [(["river bank"] * 5,)]
    assert project.found("zebra", system="bm25+doc2query") == []


def test_many_threads_get_the_hits_that_one_does(built):
    queries = ["bank", "river -notes", '"bank of america"', "america notes", "floods"] * 40
    search = partial(built.opened.search, k=5, system="bm25+doc2query")
    expected, interval = list(map(search, queries)), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(search, queries)) == expected
    finally:
        sys.setswitchinterval(interval)
