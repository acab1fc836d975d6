"""Refuse a draft that is worse than what is being served."""

from collections.abc import Iterator
from itertools import groupby
from statistics import mean
from typing import NoReturn

from passagework.build import scans, sealing, steps
from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.build.results import Checked, Documents, Scores
from passagework.build.searching import open_draft, remembering
from passagework.build.stage import NothingToDo, Stage
from passagework.errors import PassageworkError, RefusedError, UnreachableError
from passagework.evaluation.comparison import compare, verdict
from passagework.evaluation.judgments import SYNTHETIC, load_judged, untrained
from passagework.models.memo import Memos
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher, searched
from passagework.recipe import Gate
from passagework.workspace import tables
from passagework.workspace.manifest import Manifest, SourceCounts, Tier

# In a small source any edit is a large share, so this many documents never count against it.
GRACE = 3


def run(build: Build) -> Checked:
    gate, parent = build.recipe.gate, build.plan.parent
    with build.timed("gate"), remembering(build, "gate") as memos:
        draft = open_draft(build, memos)
        reasons = list(_unfound(gate, draft))
        if parent:
            before, now = _with_blank_scans(build, parent), build.result(Documents).sources
            reasons += _source_damage(gate, before, now, bool(build.recipe.feeds))
        for baseline in dict.fromkeys([parent.snapshot_id if parent else None, gate.baseline]):
            if baseline:
                reasons += _worse_than(build, baseline, draft, memos)
    if reasons and not build.plan.options.publish_anyway:
        _refuse(build, reasons)
    return Checked(objections=tuple(reasons))


def _refuse(build: Build, reasons: list[str]) -> NoReturn:
    """Only a first build's last step fails it. More models, and tuning, may mend an earlier one."""
    try:
        sealing.refuse(build, reasons)
    except RefusedError as refusal:
        if gaps := steps.waiting(build):
            steps.go_on(build, gaps)
            raise NothingToDo(f"{refusal}\nThe build goes on, as the next step may pass.") from None
        raise RefusedError(f"{refusal}{_ways_out(build)}") from None


def _ways_out(build: Build) -> str:
    """If the draft adds models to an early step, they are the likely cause."""
    parent, is_step = build.plan.parent, build.plan.tier < Tier.ALL
    served = parent.coverage if parent and is_step else ()
    lacking = {(one.stage, one.target) for one in served if not one.is_whole}
    added = (j for j in all_jobs(build.recipe, build.setup) if (j.store.kind, j.target) in lacking)
    keys = ", ".join(dict.fromkeys(job.off for job in added if job.off))
    return f"\nOr do without what it adds, with these lines of the recipe: {keys}" if keys else ""


def _with_blank_scans(build: Build, parent: Manifest) -> dict[str, SourceCounts]:
    """Its counts, with the rejects that it would have had if its scans had not waited for OCR."""
    earlier = build.workspace.facts / "rejects" / f"{parent.snapshot_id}.parquet"
    if not earlier.exists() or all(one.is_whole for one in parent.coverage):
        return parent.sources
    now = build.fact_file("rejects", "collect")
    with tables.database(build.scratch, earlier=earlier, rejects=now) as db:
        query = tables.sql_file("stages/scans_still_rejected")
        blank = dict(db.execute(query, [scans.WAITS]).fetchall())
    return {
        name: counts.model_copy(update={"rejected": counts.rejected + blank.get(name, 0)})
        for name, counts in parent.sources.items()
    }


def _source_damage(
    gate: Gate, before: dict[str, SourceCounts], after: dict[str, SourceCounts], feeds: bool
) -> Iterator[str]:
    pairs = {f"source {name}": (before[name], after[name]) for name in after if name in before}
    if feeds:  # An update moves a document from its first source to the feed.
        pairs.clear()
    if feeds or before.keys() - after.keys():  # A source was renamed or removed: judge the whole.
        pairs["the corpus"] = _total(before), _total(after)
    for name, (old, new) in pairs.items():
        lost = old.documents - new.documents
        if lost > gate.max_shrink * old.documents and (lost > GRACE or not new.documents):
            yield (
                f"{name} shrank from {old.documents:,} to {new.documents:,} documents, "
                f"past gate.max_shrink ({gate.max_shrink:.0%})"
            )
        rise = _reject_share(new) - _reject_share(old)
        if rise > gate.max_reject_rise and new.rejected - old.rejected > GRACE:
            yield (
                f"rejects in {name} rose from {_reject_share(old):.0%} to {_reject_share(new):.0%} "
                f"of its records, past gate.max_reject_rise ({gate.max_reject_rise:.0%})"
            )


def _total(sources: dict[str, SourceCounts]) -> SourceCounts:
    return SourceCounts(
        documents=sum(counts.documents for counts in sources.values()),
        rejected=sum(counts.rejected for counts in sources.values()),
    )


def _reject_share(counts: SourceCounts) -> float:
    return counts.rejected / max(1, counts.documents + counts.rejected)


def _unfound(gate: Gate, draft: Searcher) -> Iterator[str]:
    for rule in gate.must_find:
        found, _ = Request(draft, rule.query).documents(draft.system("best"), rule.k)
        if draft.catalog.kept_id(rule.docid) not in found:
            absent = "" if draft.catalog.text_hash(rule.docid) else ", which is not in the corpus,"
            yield f"the query {rule.query!r} must find {rule.docid!r}{absent} in its top {rule.k}"


def _worse_than(build: Build, baseline_id: str, draft: Searcher, memos: Memos) -> Iterator[str]:
    judged = load_judged(build.table("judgments"))
    try:
        snapshot = build.workspace.snapshot(baseline_id)
        # The baseline's generated queries, since damage takes the draft's along with the text.
        generated = f"{SYNTHETIC}.parquet"
        snapshot.require((*searched(), generated), checksums=True)
        if generated in snapshot.manifest.files:
            judged += load_judged(snapshot.folder / generated)
        baseline = Searcher(snapshot.folder, snapshot.manifest.setup, build.runtime, memos)
        new = (one for one in _once_rejected(build, baseline_id) if baseline.find(one) is None)
        draft = draft.restricted(frozenset(new))
        unseen = untrained(judged, snapshot.folder, build.draft)
        changes = list(compare(baseline, draft, unseen, build.recipe))
    except UnreachableError:
        raise
    except PassageworkError as error:
        build.warn(f"Quality was not compared with {baseline_id}: {error}")
        return
    against = {"baseline_id": baseline_id}
    build.record("query_changes", baseline_id, (against | change._asdict() for change in changes))
    for name, group in groupby(changes, lambda change: change.query_set):
        paired = list(group)
        measure = paired[0].measure
        before, after = mean(c.before for c in paired), mean(c.after for c in paired)
        p_value, worse = verdict(paired, judged, build.recipe.gate)
        test = {"query_set": name, "queries": len(paired), "before": before, "after": after}
        row = against | test | {"p_value": p_value, "worse": worse, "measure": measure}
        build.record("gate_tests", f"{baseline_id} {name}", [row])
        if worse:
            labelled = any(one.model_labelled for one in judged if one.query_set == name)
            margin = "gate.synthetic_margin" if name == SYNTHETIC else "gate.margin"
            yield (
                f"{measure} on {name!r} fell from {before:.3f} in {baseline_id} to {after:.3f}, by "
                f"more than {margin} (p = {p_value:.2g}, {len(paired):,} "
                f"{'model-labelled ' * labelled}queries)"
            )


def _once_rejected(build: Build, baseline_id: str) -> frozenset[str]:
    """Documents from files that the baseline could not read. That they compete is no decline."""
    if not (rejects := build.workspace.facts / "rejects" / f"{baseline_id}.parquet").exists():
        return frozenset()
    with build.database("documents") as db:
        tables.view(db, "rejects", rejects)
        return frozenset(
            row["docid"] for row in tables.rows(db, tables.sql_file("stages/once_rejected"))
        )


STAGES = (Stage("gate", "Refuse a draft that is worse.", (Scores,), Checked, run, runs_model=True),)
