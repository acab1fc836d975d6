"""The latest comparison of recipe variants."""

from datetime import datetime
from typing import Any

from passagework.reports import formats
from passagework.reports.subject import Subject
from passagework.workspace.tables import Row


def variants(subject: Subject) -> dict[str, Any] | None:
    if not (rows := subject.rows("FROM variant_ranking")):
        return None
    began = datetime.strptime(rows[0]["comparison_id"], "compare-%Y%m%d-%H%M%S-%f")
    return {"rows": rows, "began": began, "verdict": verdict(rows[0])}


def verdict(winner: Row) -> str:
    if winner["problem"]:
        return f"No variant can be published: {winner['problem']}."
    labelled = " (model-labelled)" if winner["model_labelled"] else ""
    queries = formats.counted(winner["queries"], "query", "queries")
    where = f"On the {queries} of {winner['query_set']!r}{labelled},"
    if not winner["settings"]:
        sentence = f"{where} no variant beats the baseline. Keep the recipe as it is."
    else:
        gain = f"{formats.gain(winner['difference'])} {winner['measure']}"
        sure = "is significant" if winner["significant"] else "may be chance"
        sentence = f"{where} {winner['variant']} ranks first, at {gain}, which {sure}."
    if winner["query_set"] == "synthetic":
        sentence += " Generated queries favour lexical ranking and the baseline's passages."
    return sentence
