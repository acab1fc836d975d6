import csv
from itertools import combinations

import numpy as np
import pytest
import pytrec_eval
from pytest import approx
from scipy import stats

TESTS = "SELECT difference, ci_low, ci_high, p_value, p_holm, significant FROM system_comparisons"


def interval(values):
    return stats.ttest_1samp(values, 0).confidence_interval(0.95)


def test_means_intervals_and_p_values_equal_trec_evals_and_scipys(nights):
    qrels, scores = {}, {}
    with (nights.folder / "test.tsv").open() as file:
        for query, docid, grade in list(csv.reader(file, delimiter="\t"))[1:]:
            qrels.setdefault(query, {})[docid] = int(grade)
    names = {"nDCG@10": "ndcg_cut_10", "AP": "map", "R@100": "recall_100"}
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, set(names.values()))
    for system in ("best", "bm25"):
        with (nights.snapshot() / "runs" / "test" / f"{system}.trec").open() as file:
            found = evaluator.evaluate(pytrec_eval.parse_run(file))
        for measure, name in names.items():
            values = scores[system, measure] = [found.get(q, {}).get(name, 0) for q in qrels]
            query = """
                SELECT value, ci_low, ci_high FROM leaderboard
                WHERE query_set = 'test' AND system = ? AND measure = ?
            """
            expected = np.mean(values), *interval(values)
            assert nights.sql(query, system, measure) == [approx(expected, abs=1e-7)]
    expected = stats.ttest_rel(scores["best", "AP"], scores["bm25", "AP"])
    where = "query_set = 'test' AND measure = 'AP' AND system = 'best' AND other = 'bm25'"
    ((_, *found, _, _),) = nights.sql(f"{TESTS} WHERE {where}")
    assert found == approx([*expected.confidence_interval(), expected.pvalue], abs=1e-7)


def test_critical_values_equal_scipys(facts):
    found = [value for (value,) in facts.sql("SELECT t_critical(df) FROM range(1, 3000) t(df)")]
    assert found == approx(stats.t.ppf(0.975, range(1, 3000)), abs=1e-7)


@pytest.mark.parametrize("queries", [2, 3, 4, 5, 31, 32, 225, 7000])
def test_paired_tests_equal_scipys_with_holms_correction(facts, queries):
    rng = np.random.default_rng(queries)
    systems = {f"s{n}": rng.random(queries) + n * 0.4 / queries**0.5 for n in range(4)}
    facts.scores(systems)
    facts.scores({"s0": [0, 1, 0], "s9": [1, 1, 0.5]}, "another family")
    tests = {(a, b): stats.ttest_rel(systems[a], systems[b]) for a, b in combinations(systems, 2)}
    expected, holm = {}, 0
    for place, ((a, b), test) in enumerate(sorted(tests.items(), key=lambda t: t[1].pvalue)):
        holm = min(1, max(holm, (len(tests) - place) * test.pvalue))
        mean, (low, high) = (
            (systems[a] - systems[b]).mean(),
            np.clip(test.confidence_interval(), -1, 1),
        )
        expected[a, b] = mean, low, high, test.pvalue, holm, holm < 0.05
        expected[b, a] = -mean, -high, -low, test.pvalue, holm, holm < 0.05
    rows = facts.sql(f"{TESTS} WHERE query_set = 'test' ORDER BY system, other")
    assert rows == [approx(expected[pair], abs=1e-8) for pair in sorted(expected)]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1], [0.5], (0.5, None, None, None, None, False)),
        ([1, 0.75, 0.5], [0.75, 0.5, 0.25], (0.25, 0.25, 0.25, 0, 0, True)),
        ([1, 0.75], [0.75, 0.5], (0.25, 0.25, 0.25, 0, 0, True)),
        ([1, 0.2, 0.5], [1, 0.2, 0.5], (0, 0, 0, 1, 1, False)),
        ([1, 0.2], [1, 0.2], (0, 0, 0, 1, 1, False)),
        ([1, 0], [0, 1], (0, -1, 1, 1, 1, False)),
        ([0.51, 0.5], [0.5, 0.51], (0, -0.1270620474, 0.1270620474, 1, 1, False)),
    ],
)
def test_one_query_no_variance_and_identical_systems(facts, a, b, expected):
    facts.scores({"a": a, "b": b})
    assert facts.sql(f"{TESTS} WHERE system = 'a'") == [approx(expected, abs=1e-12)]


def test_a_mean_of_one_query_has_no_interval_and_a_constant_has_no_width(facts):
    facts.scores({"a": [0.5]}, "one")
    facts.scores({"a": [0.5] * 3}, "three")
    rows = facts.sql("SELECT value, ci_low, ci_high FROM leaderboard")
    assert rows == [(0.5, None, None), (0.5, 0.5, 0.5)]
