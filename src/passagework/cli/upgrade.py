"""`passagework upgrade`."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator

from passagework.build.new_defaults import Change, Offer, offer
from passagework.cli.estimates import format_estimates
from passagework.errors import InputError
from passagework.recipe import Recipe
from passagework.signals import context
from passagework.terminal import one_line
from passagework.workflows import candidate
from passagework.workflows import upgrade as task
from passagework.workflows.dry_run import Preview
from passagework.workspace.candidate import read_candidate
from passagework.workspace.root import Workspace

EFFECTS = {
    "chunk.structure": "Cuts at headings, keeps rows and code lines whole, and indexes headings",
    "chunk.max_words": "Sets the most words that a passage may have",
    "mixed_languages": "Splits and analyses each document in its own language",
    "fused_graphs": "Embeds and re-ranks faster on a CPU, and keeps what is cached",
    "lexical.enabled": "Matches words as people type them, and starts `best` from that ranking",
    "document.enabled": "Lets a document's name, title and opening count for its passages",
    "exact.enabled": "Indexes the text for exact search, so that `grep` need not read all of it",
    "expand.enabled": "Says whether queries are generated and indexed for each passage",
    "expand.model": "Generates each passage's queries with another model",
    "expand.queries": "Sets how many queries are generated for each passage",
    "expand.weight": "Sets the weight of the generated queries in `hybrid`",
    "expand.prose_only": "Generates no queries for tables of figures, code and boilerplate",
    "embed.model": "Embeds passages and queries with other models",
    "rerank.enabled": "Says whether a model may reorder the top passages",
    "rerank.model": "Reorders the top passages with another model",
    "rerank.depth": "Sets how many passages the re-ranker reads",
    "rerank.blend": "Sets the share of the first stage's score in a re-ranked score",
    "publish.early": "Has a first build publish the words at once, and then each model's outputs",
    "ocr.enabled": "Recognises the text of images and scanned pages",
}


def upgrade(arguments: Namespace) -> None:
    if arguments.minutes is not None and not arguments.build:
        raise InputError("--minutes limits the time of --build. Give both, or neither.")
    workspace, folder = Workspace(arguments.directory), shlex.quote(str(arguments.directory))
    candidate.with_budget(recipe := workspace.recipe(), arguments.minutes)
    found = offer(recipe, workspace.root)
    print("\n\n".join([*_format_offer(found), *_advice(recipe, found)]))
    sys.stdout.flush()
    if not found.taken:
        return
    is_published = workspace.pointer.current() is not None
    if not arguments.build:
        cost = task.preview(workspace, found.settings)
        print(f"\n{cost if isinstance(cost, str) else _format_cost(cost)}")
    elif is_published:
        print(f"\n{task.build_beside(workspace, found.settings, arguments.minutes)}")
    else:
        print(f"\n{task.build_first(workspace, found.settings, arguments.minutes)}")
        return
    print(_next_step(workspace, found.settings, folder))


def _format_offer(found: Offer) -> list[str]:
    def listed(heading: str, changes: list[Change]) -> list[str]:
        lines = [heading] * bool(changes)
        for one in changes:
            note = one.obstacle or EFFECTS.get(one.key, "A new default, described in recipe.md")
            lines.append(f"  {one.key}: {one_line(one.old)} -> {one.new}")
            lines.append(f"      {'Not taken: ' * bool(one.obstacle)}{one_line(note)}.")
        return lines

    parts = [
        listed(f"The new defaults of the {found.preset} preset would change:", found.taken)
        or [f"The recipe has all the {found.preset} preset's defaults that apply to it."],
        listed("These stay as they are:", found.kept),
        listed("Production shares these with a candidate, so set them yourself:", found.by_hand),
    ]
    return ["\n".join(part) for part in parts if part]


def _advice(recipe: Recipe, found: Offer) -> Iterator[str]:
    if found.taken and "best" in recipe.systems:
        yield "systems.best is your own, so it gains no new signal until you add one to it."
    if recipe.servers and not context.SETTINGS.of(recipe).model:
        yield (
            "If one of your servers runs an LLM, it can write a line of context for each passage. "
            "To try that, set context.model to its name in a candidate."
        )


def _format_cost(cost: Preview) -> str:
    passages = f"There would be {cost.passages:,} passages"
    if cost.published is not None:
        passages += (
            f", where {cost.published:,} are published. {cost.changed:,} would be new or changed"
        )
    return f"{passages}.\n\n{format_estimates(cost)}"


def _next_step(workspace: Workspace, settings: list[str], folder: str) -> str:
    build, existing = f"passagework upgrade {folder} --build", read_candidate(workspace.root)
    if workspace.pointer.current() is None:
        return f"Nothing is published yet. To change the recipe and build it: {build}"
    if existing is None:
        return f"To build this beside production: {build} [--minutes N]"
    if existing.settings != tuple(settings):
        return (
            f"There is another candidate: {one_line(shlex.join(existing.settings))}. "
            f"Promote or drop it, then run: {build}"
        )
    if not existing.is_ready:
        return f"These are the candidate's keys, and it is not ready yet. To go on: {build}"
    return (
        f"Next: passagework candidate compare {folder}, then promote or drop.\n"
        "Generated queries favour the old recipe. If you have no others, the gate may refuse the "
        "new one unless you promote it with --publish-anyway."
    )
