"""Hide documents at once, and then erase all that was derived from them."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from passagework.build import retention
from passagework.build.context import Build
from passagework.corpus import open_for_use
from passagework.erasure import quotations, stores
from passagework.erasure.quote_detector import QuoteDetector
from passagework.erasure.traces import Traces, trace
from passagework.errors import InputError
from passagework.evaluation.judgments import Judged, load_judged, naming
from passagework.indexes.catalog import Catalog
from passagework.mirror.sending import send
from passagework.models.memo import Memos
from passagework.progress import say
from passagework.recipe import Publish
from passagework.reports import database, facts, page
from passagework.reports.formats import counted
from passagework.workflows import replace, runner
from passagework.workspace import newer_fields
from passagework.workspace.files import remove_tree
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

MAX_DOCUMENTS = 10_000


def hide(workspace: Workspace, docids: Iterable[str]) -> None:
    """It waits for nothing: every reader checks the orders before each request."""
    workspace.require_original()
    earlier = workspace.purges.docids()
    if not (new := set(docids) - earlier):
        return
    if len(new) > MAX_DOCUMENTS:
        raise InputError(f"A purge takes up to {MAX_DOCUMENTS:,} ids. Split them into several.")
    if not all(docid.strip() and docid == docid.encode(errors="replace").decode() for docid in new):
        raise InputError("An id is empty, or is not valid text. Give ids as search shows them.")
    if move := workspace.pointer.current():
        _require_a_survivor(workspace, move.snapshot_id, new | earlier)
    workspace.purges.order(new)
    say(f"{counted(len(new), 'document')} hidden from every search.")
    try:
        send(workspace, workspace.recipe().publish)
    except InputError as error:
        say(f"Warning: no server that follows publish.url has been told yet. {error}")


def _require_a_survivor(workspace: Workspace, snapshot_id: str, docids: set[str]) -> None:
    snapshot = workspace.snapshot(snapshot_id)
    if snapshot.manifest.documents > len(docids):
        return
    if docids.issuperset(Catalog(snapshot.folder).documents["docid"].to_pylist()):
        raise InputError("That would leave no document. Delete the workspace instead.")


def erase(workspace: Workspace, docids: Sequence[str]) -> Path:
    """Finish every purge that is ordered. Returns the last receipt that has one of `docids`."""
    purges = workspace.purges
    if not (docids or purges.unfinished()):
        raise InputError("Name the documents to purge, by their ids.")
    with runner.leased(workspace, "purge", patient=True) as build:
        retention.clear_leftovers(workspace)  # An attempt may have been killed after its receipt.
        if numbers := purges.unfinished():
            purges.finish(numbers, _erase(build, purges.docids(numbers), numbers[-1]))
        database.refresh(workspace)
        send(workspace, workspace.recipe().publish)
    return purges.last_receipt(set(docids))


def _erase(build: Build, docids: frozenset[str], order: int) -> Row:
    workspace, scratch = build.workspace, build.scratch
    facts.set_aside_damaged(workspace)
    remove_tree(workspace.facts / facts.DAMAGED)  # There is no telling what those files hold.
    traces, move = trace(workspace, docids, scratch), workspace.pointer.current()
    current = workspace.snapshot(move.snapshot_id) if move else None
    rest = open_for_use(workspace, current, Memos()) if current else None
    detector, is_purged = QuoteDetector(traces.texts, rest), naming(docids, workspace)

    def quotes(judged: Judged) -> bool:
        return any(map(is_purged, judged.qrels)) and detector.is_quote(judged.query)

    judged = load_judged(current.folder / "judgments.parquet") if current else []
    theirs = workspace.recipe().query_sets  # A purge changes none of the user's own files.
    query_sets = {
        one.query_set
        for one in judged
        if ((one.query_set in theirs or not quotes(one)) and detector.is_quote(one.query))
        or any(is_purged(d) and (e.answers or e.passages) for d, e in one.evidence.items())
    }
    counts = {"judgments": quotations.from_own_sets(workspace, traces, detector)}
    replacement = None
    if current and current.manifest.erases == order:  # An earlier attempt got this far.
        replacement = current.id
        traces.snapshots = [one for one in traces.snapshots if one != replacement]
    elif move and move.snapshot_id in traces.snapshots:
        replacement = replace.replace(build, move, order, quotes)
    counts["report_rows"] = quotations.from_reports(workspace, traces, detector)
    counts["agent_records"] = quotations.from_agent_runs(workspace, traces, detector)
    counts["training_checkpoints"] = stores.checkpoints(workspace, traces)
    counts |= stores.of_stages(workspace, traces, scratch)
    build.lease.check()
    stores.snapshots(workspace, traces, scratch)
    for kept in workspace.snapshot_ids():
        newer_fields.carry(workspace, kept, kept, docids)
    counts["cache_entries"] = stores.model_outputs(workspace, traces, scratch)
    stores.leftovers(workspace)
    if facts.finished_snapshots(workspace):
        database.refresh(workspace, force=True)
        page.write_report(workspace)
    published = workspace.recipe().publish
    send(workspace, published)
    return _receipt(traces, replacement, counts, published, query_sets)


def _receipt(
    traces: Traces, replacement: str | None, counts: Row, published: Publish, query_sets: set[str]
) -> Row:
    return {
        "finished_at": datetime.now(UTC).isoformat(),
        "docids": sorted(traces.docids),
        "not_found": sorted(traces.docids - traces.found),
        "new_snapshot": replacement,
        "erased": {"snapshots": traces.snapshots, **counts, "published_copy": published.url},
        "still_held": {
            "source_files": traces.source_files,
            "trained_models": traces.trained_models,
            "duplicates": traces.duplicates,
            "query_sets": sorted(query_sets),
        },
    }


def summary(path: Path) -> list[tuple[str, str]]:
    """A receipt as rows to show."""
    receipt = json.loads(path.read_bytes())
    held = receipt["still_held"]
    held["source_files"] = sorted({f"{f['path']} (in {f['source']})" for f in held["source_files"]})
    parts = [
        ("Purged", {"": receipt["docids"]}),
        ("Not found", {"": receipt["not_found"]}),
        ("Serving", {"": receipt["new_snapshot"]}),
        ("Erased", receipt["erased"]),
        ("Still held by", held),
        ("Receipt", {"": str(path)}),
    ]
    return [
        (heading, f"{name.replace('_', ' ')}: " * bool(name) + _shown(value))
        for heading, values in parts
        for name, value in values.items()
        if value
    ]


def _shown(value: list[str] | int | str) -> str:
    if isinstance(value, list):
        return ", ".join(value[:8]) + f" and {len(value) - 8:,} more" * (len(value) > 8)
    return f"{value:,}" if isinstance(value, int) else value
