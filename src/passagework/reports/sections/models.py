"""What each model costs, and what it gains."""

from typing import Any

from passagework.reports.subject import Subject


def models(subject: Subject) -> dict[str, Any] | None:
    if not (stages := subject.rows("FROM stage_worth")):
        return None
    is_judged = any(one["query_set"] != "synthetic" for one in subject.recommendations)
    return {"stages": stages, "is_judged": is_judged}
