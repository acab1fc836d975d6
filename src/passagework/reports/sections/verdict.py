"""The top of the page: the verdict in a sentence, and what else the reader must not miss."""

from typing import Any

from passagework.reports.formats import clip, counted, p_value, score
from passagework.reports.subject import Subject
from passagework.workspace.manifest import NO_WORSE, UNKNOWN
from passagework.workspace.tables import Row

SYNTHETIC = "synthetic"
# The verdict and what to do next say this already.
_SAID = ("Quality was not measured, as", "Quality was measured only")
_TWINS = """
    FROM system_comparisons
    WHERE query_set = ? AND system = ? AND measure = 'nDCG@10' AND wins + losses = 0 ORDER BY other
"""


def verdict(subject: Subject) -> dict[str, Any]:
    snapshot_id = subject.build["snapshot_id"]
    checks = subject.rows("FROM checks WHERE snapshot_id = ?", snapshot_id)
    warnings = subject.rows("FROM warnings WHERE snapshot_id = ?", snapshot_id)
    tone, sentence = _judge(subject)
    gate = (
        None if subject.refused else subject.row("FROM verdicts WHERE snapshot_id = ?", snapshot_id)
    )
    is_unknown = bool(gate and gate["verdict"] == UNKNOWN)
    return {
        "tone": "unsure" if is_unknown else tone,
        "gate": gate if gate and gate["verdict"] in (NO_WORSE, UNKNOWN) else None,
        "unjudged": not subject.refused
        and (subject.headline or {}).get("query_set", SYNTHETIC) == SYNTHETIC,
        "damaged": [row["file"] for row in subject.rows("FROM damaged_facts")],
        "sentence": sentence,
        "held": subject.rows("FROM report_state")[0]["held"],
        "checks": len(checks),
        "failed": [check for check in checks if not check["success"]],
        "warnings": [one["message"] for one in warnings if not one["message"].startswith(_SAID)],
    }


def _judge(subject: Subject) -> tuple[str, str]:
    if subject.refused:
        return "bad", _refusal(subject, subject.refused)
    if (choice := subject.headline) is None:
        return "unsure", "The index is published, but its quality was not measured."
    queries = counted(choice["queries"], "query", "queries")
    result = f"scores {score(choice['value'])} nDCG@10 on the {queries} of “{choice['query_set']}”"
    if twin := subject.row(_TWINS, choice["query_set"], choice["system"]):
        result += f", as does “{twin['other']}”"
    if choice["rival"]:
        result += f", and is {_lead(choice)}"
    if choice["model_labelled"]:
        sentence = f"Quality was measured only on model-labelled queries: “best” {result}."
        if choice["query_set"] == SYNTHETIC and choice["rival"] and choice["difference"] < 0:
            sentence += " Generated queries favour plain BM25, so that is no reason to switch."
        return "unsure", sentence
    default = ", the default" if choice["system"] == "best" else ""
    return "good", f"Use “{choice['system']}”{default}: it {result}."


def _refusal(subject: Subject, refused: Row) -> str:
    current, reason = subject.current, clip(subject.reason(refused), 600)
    serving = f"{current['snapshot_id']} keeps serving" if current else "nothing is published"
    return f"The latest candidate was refused, and {serving}: {reason}."


def _lead(choice: Row) -> str:
    rival, difference, p = f"“{choice['rival']}”", choice["difference"], choice["p_holm"]
    if abs(difference) < 0.0005:
        return f"level with {rival}"
    gap = f"{score(abs(difference))} {'ahead of' if difference > 0 else 'behind'} {rival}"
    if p is None:
        return f"{gap}, which one query cannot confirm"
    meaning = "a real difference" if choice["significant"] else "which could be chance"
    return f"{gap}, {meaning} (p {'' if p < 0.001 else '= '}{p_value(p)})"
