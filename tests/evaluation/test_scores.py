import ir_measures
import pytest
from harness import ANIMALS, prose
from scipy.stats import ttest_1samp

from passagework.gating.verdicts import p_worse


def test_a_query_with_no_hits_counts_as_zero(project):
    project.write(ANIMALS).judge({"fox": ["fox"], "unicorn": ["owl"]}).init().build()
    assert [project.score("bm25", m) for m in ("nDCG@10", "RR@10", "AP", "R@100")] == [0.5] * 4


def test_a_document_counts_once_however_many_passages_match(project):
    project.write({"many": "Fox fox. Fox fox. Fox fox.", "one": "Fox den."})
    project.judge({"fox": ["one"]}).init("chunk.max_words=2").build()
    assert project.score("bm25", "RR@10") == 0.5


def test_judged_ids_that_are_not_in_the_corpus_are_reported(project):
    project.write(ANIMALS).judge({"fox": ["fox", "dodo"]}).init()
    assert "1 of the 2 judgments" in project.build().err
    assert project.latest("missing_judgments", "docid") == [("dodo",)]
    assert project.score("bm25", "R@100") == 0.5


def test_run_files_are_a_thousand_documents_deep_and_trec_eval_agrees_despite_ties(project):
    documents = {f"d{n}": f"Common {prose(n % 40, 4)}. Common again." for n in range(1100)}
    judgments = {f"common/w{n}x": [f"d{n * 7}", f"d{n}"] for n in range(1, 9)}
    project.write(documents).judge(judgments).init("chunk.max_words=5").build()
    run = list(ir_measures.read_trec_run(str(project.snapshot() / "runs/test/bm25.trec")))
    assert len(run) == 8 * 1000
    qrels = {query: dict.fromkeys(docids, 1) for query, docids in judgments.items()}
    expected = ir_measures.calc_aggregate([ir_measures.AP], qrels, run)[ir_measures.AP]
    assert project.score("bm25", "AP") == pytest.approx(expected) != 0


def test_the_gates_p_value_is_scipys():
    pairs = [(0.9, 0.5), (0.4, 0.45), (1, 0.6), (0.3, 0.3), (0.8, 0.1)]
    expected = ttest_1samp([b - a for a, b in pairs], -0.01, alternative="less").pvalue
    assert p_worse([b - a for a, b in pairs], 0.01) == pytest.approx(expected)
