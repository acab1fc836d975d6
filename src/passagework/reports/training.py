"""Putting a trained model's results into words."""

from passagework.reports import database, formats
from passagework.reports.sections.training import model_details
from passagework.reports.subject import Subject
from passagework.workspace.root import Workspace

_HEADINGS = ("Queries", "Measure", "Baseline", "Its value", "Trained", "Gain", "95% interval", "p")
_ADOPTION = {
    "doc2query": "expand: {{enabled: true, model: {}}}",
    "reranker": "rerank: {{enabled: true, model: {}}}",
    "reformulator": "reformulate: {{model: {}}}",
    "navigator": "navigate: {{model: {}}}",
}


def summary(workspace: Workspace, name: str) -> tuple[list[list[str]], str]:
    """A table with a row of headings, and the verdict with how to act on it."""
    with database.connect(workspace.reports) as db:
        subject = Subject(db)
        model = model_details(subject, subject.rows("FROM trained_models WHERE model = ?", name)[0])
    rows = [
        [
            f"{row['query_set']} ({row['queries']:,}{', model-labelled' * row['model_labelled']})",
            row["measure"],
            row["baseline"],
            formats.score(row["baseline_value"]),
            formats.score(row["value"]),
            formats.gain(row["difference"]),
            f"{formats.gain(row['ci_low'])} to {formats.gain(row['ci_high'])}",
            formats.p_value(row["p_value"]),
        ]
        for row in model["results"]
    ]
    effect = (
        "Agents then get the tool `navigate`."
        if model["kind"] == "navigator"
        else "It joins `best` only if tuning finds that it wins on held-out queries."
    )
    lines = [
        f"{name}: {model['verdict']}",
        *model["terms"],
        f"To use it, set these keys in {workspace.root / 'recipe.yaml'}, and build:",
        f"  {_ADOPTION[model['kind']].format(name)}",
        effect,
    ]
    return [list(_HEADINGS), *rows], "\n".join(lines)
