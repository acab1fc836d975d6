"""report.html: one page, made from reports.duckdb, that needs no network and no scripts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from passagework.errors import InputError
from passagework.reports import database, facts, formats, geometry
from passagework.reports.narrow import with_headings
from passagework.reports.sections import (
    agents,
    changes,
    corpus,
    models,
    quality,
    training,
    usage,
    variants,
    verdict,
)
from passagework.reports.subject import Subject
from passagework.workspace.files import compiled_templates, write_text
from passagework.workspace.root import Workspace

# Each function gives the variables of include/report/sections/<its name>.html, or None to leave
# the section out.
SECTIONS: dict[str, Callable[[Subject], dict[str, Any] | None]] = {
    "Systems": quality.systems,
    "Tuning": quality.tuning,
    "Models": models.models,
    "Variants": variants.variants,
    "Training": training.training,
    "Agents": agents.agents,
    "Changes": changes.changes,
    "History": changes.history,
    "Failing queries": quality.failures,
    "Searches": usage.searches,
    "Corpus": corpus.corpus,
    "Time": corpus.time,
}


def write_report(workspace: Workspace) -> Path:
    if not facts.finished_snapshots(workspace):
        raise InputError(f"Nothing is built yet. Run `passagework build {workspace.root}`.")
    database.refresh(workspace)
    with database.connect(workspace.reports) as db:
        page = render(Subject(db), workspace.root.name)
    path = workspace.root / "report.html"
    write_text(path, page)
    return path


def render(subject: Subject, name: str) -> str:
    environment = Environment(
        loader=PackageLoader("passagework", "include/report"),
        autoescape=True,
        bytecode_cache=compiled_templates(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= formats.FILTERS
    environment.globals |= {"Axis": geometry.Axis, "spread": geometry.spread, "subject": subject}
    sections = []
    for title, gather in SECTIONS.items():
        if (variables := gather(subject)) is not None:
            body = environment.get_template(f"sections/{gather.__name__}.html").render(variables)
            sections.append({"id": gather.__name__, "title": title, "body": with_headings(body)})
    if subject.refused:  # What changed is the news.
        sections.sort(key=lambda section: section["id"] != "changes")
    opening = verdict.verdict(subject)
    return environment.get_template("page.html").render(opening, name=name, sections=sections)
