import json
import random

import pytest
from harness import ANIMALS, Project, prose
from model_server import model_server

from passagework.corpus import open_snapshot
from passagework.evaluation.judgments import Judged
from passagework.evaluation.measures import Scorer
from passagework.models.memo import Memos
from passagework.ranking.request import Request
from passagework.signals import bm25, lexical
from passagework.signals.bm25 import Bm25
from passagework.signals.dense import Dense
from passagework.signals.document import ByDocument
from passagework.signals.lexical import Lexical
from passagework.systems import Reranking, System
from passagework.tuning.choice import fold_of
from passagework.tuning.trials import Trials
from passagework.workspace.root import Workspace

SERVED = ("expand.model=writer", "embed.model=embedder", "rerank.model=scorer", "expand.queries=2")
PLAIN = ("lexical.enabled=false", "document.enabled=false")


def corpus(numbers, long_is_relevant=True):
    """Each topic has a long document that repeats its word, and a short one that names it once."""
    documents, judgments = {}, {}
    for n in numbers:
        documents[f"long{n}"] = f"topic{n} " * 3 + prose(n, 120)
        documents[f"short{n}"] = f"topic{n} {prose(-n, 5)}"
        judgments[f"topic{n}"] = [f"{'long' if long_is_relevant else 'short'}{n}"]
    return documents, judgments


def choice(project):
    return json.loads((project.snapshot() / "tuning.json").read_text())


def test_tuning_finds_what_the_default_misses_and_serves_it(project):
    documents, judgments = corpus(range(60), long_is_relevant=False)
    project.write(documents).judge(judgments).init(*PLAIN).build()
    assert project.score("bm25") < 0.7 and project.score("best") == 1
    assert project.found("topic7") == ["short7", "long7"]
    assert project.latest("tuning", "query_set, queries, tuned") == [("test", 60, True)]
    assert len(project.latest("tuning_trials", "DISTINCT k1, b")) > 50


def test_tuning_starts_from_lexical_where_that_is_on(project):
    documents, judgments = corpus(range(60))
    project.write(documents).judge(judgments).init().build()
    assert project.score("lexical") < 0.7 and project.score("best") == 1
    assert choice(project)["system"]["retrievers"][0]["kind"] == "lexical"


def test_with_too_few_queries_the_default_stays(project):
    documents, judgments = corpus(range(20))
    assert "too few" in project.write(documents).judge(judgments).init().build().err
    assert project.score("best") == project.score("lexical") < 1
    assert project.sql("SELECT query_set FROM leaderboard WHERE tuned_on") == []


def test_a_separate_set_is_tuned_on_and_the_test_set_never(project):
    documents, train = corpus(range(60), long_is_relevant=False)
    more, test = corpus(range(60, 160))
    project.write(documents | more).judge(train, "train").judge(test).init().build()
    assert project.latest("tuning", "query_set") == [("train",)]
    assert project.sql("SELECT DISTINCT query_set FROM leaderboard WHERE tuned_on") == [("train",)]
    assert project.score("best", query_set="train") == 1
    assert project.score("best") < project.score("bm25") == 1


def test_the_reported_score_is_out_of_fold(project):
    """Only one fold's queries gain from other settings, and the rest of them cannot tell."""
    documents, judgments = corpus(range(100), long_is_relevant=False)
    for query, (docid,) in judgments.items():
        if fold_of(query):
            del documents[docid.replace("short", "long")]
    project.write(documents | corpus(range(100, 200))[0]).judge(judgments).init(*PLAIN).build()
    assert choice(project)["system"] != choice(project)["folds"][0]
    assert project.score("best") == project.score("bm25") < 1


def test_the_choice_is_reused_until_its_evidence_changes(project):
    documents, judgments = corpus(range(60), long_is_relevant=False)
    project.write(documents).judge(judgments).init().build()
    first = choice(project)["system"]
    project.write(documents | ANIMALS).build()
    assert project.computed()["tune"] == 0
    project.write(documents | corpus(range(60, 90))[0]).build()
    assert project.computed()["tune"] > 0 and choice(project)["system"] == first

    project.judge(
        {query: [docid.replace("short", "long")] for query, (docid,) in judgments.items()}
    )
    project.build()
    assert project.found("topic7") == ["long7", "short7"]


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    rng = random.Random(0)
    documents = {f"d{n}": prose(n, rng.randint(10, 90)) for n in range(80)}
    judgments = {" ".join(rng.sample(text.split(), 3)): [d] for d, text in documents.items()}
    with model_server() as server:
        server.answer = lambda body: prose(body["seed"], 4)
        project = Project(tmp_path_factory.mktemp("hybrid")).write(documents).judge(judgments)
        project.init(server.setting, *SERVED, "chunk.max_words=40", preset="cpu").build()
        yield project, server, judgments


def test_trials_score_as_the_served_ranking_does(hybrid):
    project, _, judgments = hybrid
    workspace = Workspace(project.root)
    searcher = open_snapshot(workspace, workspace.snapshot(project.snapshot().name), Memos())
    judged = [Judged("t", query, query, dict.fromkeys(d, 1)) for query, d in judgments.items()]
    trials = Trials(searcher, judged, project.folder)
    grid = bm25.SIGNAL.tried_alone(trials, Bm25(), workspace.recipe())
    typed = lexical.SIGNAL.tried_alone(trials, Lexical(), workspace.recipe())

    legs = (Bm25(rm3=True), Dense(model="embedder", weight=2, rocchio=True))
    rerank = Reranking(model="scorer", depth=10, blend=0.25)
    for method, system, tolerance in (
        (lambda _: grid, System(retrievers=Bm25(k1=3, b=0.87)), 1e-9),
        (lambda _: grid, System(retrievers=Bm25(k1=2.2, doc2query=0.3)), 0.01),
        (lambda _: typed, System(retrievers=Lexical(k1=3.8, b=0.2, doc2query=2)), 1e-9),
        (trials.fused, System(retrievers=(Lexical(), ByDocument(weight=0.5))), 1e-9),
        (trials.fused, System(retrievers=legs), 1e-9),
        (trials.reranked, System(retrievers=legs, rerank=rerank), 1e-9),
    ):
        served = [
            Scorer(j.qrels)(Request(searcher, j.query).documents(system, 10)[0]) for j in judged
        ]
        expected = sum(scores["nDCG@10"] for scores in served) / len(served)
        assert method([system])[system].mean() == pytest.approx(expected, abs=tolerance)


def test_every_step_is_tried_and_every_stage_is_reported(hybrid):
    project, _, _ = hybrid
    assert project.latest("tuning_trials", "DISTINCT step") == [
        (step,) for step in ("feedback", "fusion", "lexical", "rerank")
    ]
    assert all(latency > 0 for (latency,) in project.latest("systems", "latency_ms"))
    assert project.latest("evidence_ranks", "count(DISTINCT query_id)") == [(80,)]


def test_a_latency_budget_rules_out_slow_parts(project):
    documents, judgments = corpus(range(50))
    with model_server() as server:
        project.write(documents).judge(judgments)
        project.init(
            server.setting, "embed.enabled=true", "embed.model=embedder", "tune.latency_ms=100"
        )
        server.delay = 0.12
        project.build()
    assert [leg["kind"] for leg in choice(project)["system"]["retrievers"]] == ["lexical"]
