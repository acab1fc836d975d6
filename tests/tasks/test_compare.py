import re
from pathlib import Path

import pytest
from harness import ANIMALS, Project, prose
from model_server import model_server
from scipy import stats

from passagework.evaluation.paired import against_baseline
from passagework.workflows import step
from passagework.workspace.lease import Lease

# A query's two words are far apart in its document, and each is repeated in a decoy. So
# under plain BM25, short passages lose.
DOCUMENTS = {f"d{n}": f"left{n}x. {prose(n, words=20)} right{n}x." for n in range(6)}
DOCUMENTS |= {f"{w}{n}": f"{w}{n}x {w}{n}x." for n in range(6) for w in ("left", "right")}
JUDGMENTS = {f"left{n}x,right{n}x": [f"d{n}"] for n in range(6)}


def files(project):
    paths = [*project.root.glob("snapshots/*"), *project.root.glob("pointer/*")]
    return paths, (project.root / "cache" / "files.parquet").read_bytes()


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("compared"))
    project.write(DOCUMENTS).judge(JUDGMENTS)
    project.init("chunk.max_words=10", "lexical.enabled=false", "document.enabled=false").build()
    before = files(project)
    tries = ["--try", "chunk.max_words=10", "--try", "chunk.max_words=50", "chunk.overlap=2"]
    outcome = project.run("compare", *tries)
    assert outcome.status == 0, outcome.err
    assert files(project) == before
    return project, outcome


def test_variants_are_ranked_against_the_recipe(compared):
    project, outcome = compared
    columns = "variant, value, wins, significant, model_labelled, passages"
    winner, baseline = project.sql(f"SELECT {columns} FROM variant_ranking")
    assert winner == ("chunk.max_words=50 chunk.overlap=2", 1, 6, True, False, 18)
    assert baseline[:2] == ("baseline", pytest.approx(project.score("best")))
    assert baseline[-1] == project.status()["passages"]
    assert re.search(r"^1 +chunk.max_words=50 chunk.overlap=2 +1.000 +\+0.500", outcome.out, re.M)
    assert "  chunk.max_words: 50\n  chunk.overlap: 2\n" in outcome.out
    assert "same as baseline" in outcome.err
    assert "chunk.overlap=2 ranks first" in (project.root / "report.html").read_text()
    cookbook = (Path(__file__).parents[2] / "docs" / "cookbook.md").read_text()
    query = re.search(r"```sql\n([^`]*variant_ranking[^`]*)```", cookbook)[1]
    assert [row[1] for row in project.sql(query)] == [winner[0], "baseline", "served now"]


def test_builds_do_not_notice(compared):
    project, _ = compared
    assert len(project.sql("FROM snapshots")) == 1
    assert "Nothing changed" in project.build().out


def test_a_running_build_keeps_a_comparison_out(compared):
    project, _ = compared
    (lease := Lease(project.root / "lease", "nightly")).acquire(whole_build=True)
    outcome = project.run("compare", "--try", "chunk.unit=document")
    lease.release()
    assert outcome.status == 1 and "nightly" in outcome.err


def test_variants_share_generated_queries_and_caches_that_outlive_a_build(project):
    with model_server() as server:
        project.write(ANIMALS).init(server.setting).build()
        assert project.run("rollback", project.status()["snapshot_id"]).status == 0
        dense = "embed.enabled=true 'embed.model=[embedder]'"
        params = {"variants": [dense, "", f"{dense} embed.index=hnsw"]}
        request = {"workspace": project.root, "step": "compare", "params": params}
        assert "'synthetic' (model-labelled)" in step.run_step(request)["message"]
        asked = [text for _, body, _ in server.requests for text in body["input"]]
        assert [asked.count(text) for text in ANIMALS.values()] == [1] * 5
        columns = "queries, model_labelled, model_passages, model_passages_computed"
        costs = project.sql(f"SELECT {columns} FROM variant_ranking ORDER BY len(settings)")
        assert costs == [(5, True, 0, 0), (5, True, 5, 5), (5, True, 5, 0)]

        project.run("release")
        project.write(ANIMALS | {"cat": "Cats purr."}).build()
        project.set("embed.enabled=true", "embed.model=embedder").build()
        assert project.computed()["embed"] == 1


def test_a_question_that_a_variant_indexes_counts_for_none(project):
    with model_server() as server:
        settings = "expand.enabled=true", "expand.model=writer", "expand.queries=1"
        # The baseline indexes one of the 7 questions that the server knows; the variant has all.
        project.write(ANIMALS).init(server.setting, *settings)
        outcome = project.run("compare", "--try", "expand.queries=60")
    assert outcome.status == 0, outcome.err
    assert project.sql("SELECT queries FROM variant_ranking") == [(5,), (5,)]
    assert project.sql("FROM snapshots") == []


@pytest.mark.parametrize(
    ("tries", "message"),
    [
        ([["chunk.max_word=9"]], "did you mean chunk.max_words"),
        ([["chunk.max_words=9"], ["chunk.max_words=0"]], "chunk.max_words=0: chunk.max_words"),
        ([["chunk.max_words"]], "write KEY=VALUE"),
        ([["chunk.max_words=9", "chunk.max_words=8"]], "set twice"),
        ([["chunk.max_words=250"]], "differs from the recipe"),
        ([["ingest.id_prefix=x"]], "all variants share ingest"),
        ([["embed.enabled=true", "embed.model=./absent"]], "does not exist"),
        ([[f"chunk.max_words={n}"] for n in range(1, 14)], "up to 12"),
    ],
)
def test_a_bad_variant_stops_all_before_any_work(project, tries, message):
    project.write(ANIMALS).init()
    outcome = project.run("compare", *(part for one in tries for part in ("--try", *one)))
    assert outcome.status == 2 and message in outcome.err.splitlines()[-1]
    assert not (project.root / "cache").exists()


def test_the_tests_are_scipys_with_holms_correction():
    baseline = [0.1, 0.5, 0.3, 0.9, 0.4]
    others = [[0.2, 0.4, 0.6, 1.0, 0.4], [0.4, 0.7, 0.6, 1.0, 0.8], baseline]
    weak, strong, same = against_baseline(baseline, others)
    for found, scores, factor in ((weak, others[0], 2), (strong, others[1], 3)):
        expected = stats.ttest_rel(scores, baseline)
        assert found["p_holm"] == pytest.approx(expected.pvalue * factor)
        assert (found["ci_low"], found["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert (weak["wins"], weak["losses"], same["p_holm"]) == (3, 1, 1)
    assert against_baseline([0.5], [[1]]) == [{"difference": 0.5, "wins": 1, "losses": 0}]
