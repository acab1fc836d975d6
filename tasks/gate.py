"""Say whether a draft is no worse than what is served, and refuse it if it is worse."""

from collections.abc import Iterator
from itertools import groupby
from statistics import fmean
from typing import NoReturn

from passagework.build import scans, sealing, steps
from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.build.results import Checked, Documents, Scores, Weighed
from passagework.build.searching import open_draft, remembering
from passagework.build.stage import NothingToDo, Stage
from passagework.errors import PassageworkError, RefusedError, UnreachableError
from passagework.evaluation import leaders
from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged, load_judged, untrained
from passagework.gating import must_find, totals
from passagework.gating.comparison import Comparison
from passagework.gating.counts import source_damage
from passagework.gating.findings import Findings
from passagework.gating.renames import Renames
from passagework.gating.stored import Stored
from passagework.gating.totals import Totals
from passagework.mirror.sending import send_rules
from passagework.models.memo import Memos
from passagework.ranking.searcher import Searcher, searched
from passagework.reports import facts
from passagework.reports.formats import clip
from passagework.terminal import one_line
from passagework.workspace import newer_fields, tables
from passagework.workspace.files import write_text
from passagework.workspace.manifest import UNKNOWN, Manifest, SourceCounts, Tier


def run(build: Build) -> Checked:
    gate, served = build.recipe.gate, build.plan.served
    findings = Findings(gate)
    with build.timed("gate"), remembering(build, "gate") as memos:
        draft = open_draft(build, memos)
        findings.harms += must_find.failures(gate.must_find, draft)
        if served:
            parent, now = build.plan.parent, build.result(Documents).sources
            before = _counts(build, parent) if parent else Stored(build.workspace, served).sources()
            findings.harms += source_damage(gate, before, now, bool(build.recipe.feeds))
        for baseline_id in filter(None, dict.fromkeys([served, gate.baseline])):
            _compare(build, findings, baseline_id, draft, memos)
    verdict = findings.verdict(is_first=not served)
    build.keep(Weighed(verdict=verdict))
    build.record("verdicts", "all", [{"verdict": verdict.outcome, "grounds": verdict.reason}])
    build.record("gate_tests", "all", findings.tests)
    build.record("query_changes", "all", findings.changes)
    reasons = findings.harms
    if verdict.outcome == UNKNOWN and gate.if_unknown == "hold":
        reasons = [f"it is not known to be no worse, and gate.if_unknown is hold. {verdict.reason}"]
    if reasons and not build.plan.options.publish_anyway:
        _refuse(build, reasons, findings)
    return Checked(objections=tuple(reasons))


def _refuse(build: Build, reasons: list[str], findings: Findings) -> NoReturn:
    """Only a first build's last step fails it. More models, and tuning, may mend an earlier one."""
    worst = [
        f"  {one_line(clip(one.query, 80))!r}: {one.before:.2f} to {one.after:.2f}"
        + f", {one_line(one.cause or '')}" * bool(one.cause)
        for one in findings.worst()
    ]
    try:
        sealing.refuse(build, reasons, ["The queries that lost most:", *worst] * bool(worst))
    except RefusedError as refusal:
        if (served := build.plan.served) and newer_fields.path_of(build.workspace, served).exists():
            send_rules(build.workspace, build.recipe)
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


def _counts(build: Build, parent: Manifest) -> dict[str, SourceCounts]:
    """With the rejects that it would have had if its scans had not waited for OCR."""
    if all(one.is_whole for one in parent.coverage):
        return parent.sources
    if not (earlier := facts.table_of_build(build.workspace, "rejects", parent.snapshot_id)):
        return parent.sources
    with tables.database(build.scratch, rejects=build.fact_file("rejects", "collect")) as db:
        db.from_arrow(earlier).create("earlier")
        query = tables.sql_file("stages/scans_still_rejected")
        blank = dict(db.execute(query, [scans.WAITS]).fetchall())
    return {
        name: counts.model_copy(update={"rejected": counts.rejected + blank.get(name, 0)})
        for name, counts in parent.sources.items()
    }


def _compare(
    build: Build, findings: Findings, baseline_id: str, draft: Searcher, memos: Memos
) -> None:
    judged = load_judged(build.table("judgments"))
    try:
        snapshot = build.workspace.snapshot(baseline_id)
        # The baseline's generated queries, since damage takes the draft's along with the text.
        generated = f"{SYNTHETIC}.parquet"
        snapshot.require((*searched(), "documents.", generated), checksums=True)
        own = (
            load_judged(snapshot.folder / generated) if generated in snapshot.manifest.files else []
        )
        baseline = Searcher(snapshot.folder, snapshot.manifest.setup, build.runtime, memos)
        queries = untrained(judged + own, snapshot.folder, build.draft)
        _with_snapshot(build, findings, baseline, draft, queries)
    except UnreachableError:
        raise
    except PassageworkError as error:
        build.warn(f"The gate went by the stored scores of {baseline_id}: {error}")
        stored, grader = Stored(build.workspace, baseline_id), Grader(draft, build.recipe.evaluate)
        for some in _sets(untrained(judged + stored.generated(), build.draft)):
            findings.weigh(baseline_id, some, list(stored.compared(some, grader)))
        if baseline_id == build.plan.served:
            write_text(build.draft / totals.FILE, _earlier(build).model_dump_json())


def _with_snapshot(
    build: Build, findings: Findings, baseline: Searcher, draft: Searcher, queries: list[Judged]
) -> None:
    gate, baseline_id = build.recipe.gate, baseline.folder.name
    is_served = baseline_id == build.plan.served
    earlier = _earlier(build) if is_served else Totals()
    new = (one for one in _once_rejected(build, baseline_id) if baseline.find(one) is None)
    draft = draft.restricted(frozenset(new))
    renames = Renames(baseline, draft, earlier.renamed, gate.max_shrink)
    same = build.has_same_settings()
    before, now = build.parent_file(leaders.FILE), build.draft / leaders.FILE
    known = (
        leaders.Leaders(before if is_served and same else None),
        leaders.Leaders(now if now.exists() and draft.visible is None else None),
    )
    comparison = Comparison(baseline, draft, renames, build.recipe, known, same_settings=same)
    reading = comparison.reading
    compared = [(some, comparison.of(some)) for some in _sets(queries)]
    for some, found in compared:
        findings.weigh(baseline_id, some, found)
    if not is_served:
        return

    findings.harms += reading.damage(gate)
    if (lost := max(0, earlier.fidelity_lost + reading.fidelity_lost())) > gate.max_fidelity_loss:
        findings.harms.append(
            f"reading loses {lost:.1%} more of the files' words than it did, past "
            f"gate.max_fidelity_loss ({gate.max_fidelity_loss:.0%})"
        )
    if renames.added and renames.lost_share > gate.max_shrink:
        findings.doubts.append(
            f"{renames.lost_share:.0%} of the documents of {baseline_id} gave way to others, which "
            "nothing earlier can vouch for. Look at a few with `passagework inspect`"
        )
    sums = {
        some[0].query_set: earlier.added(
            some[0].query_set, baseline_id, found, reading, renames.in_draft
        )
        for some, found in compared
    }
    for name, total in sums.items():
        findings.weigh_total(name, total)
    rows = [
        {"query_set": name, "since": total.since, "change": fmean(total.gains.values())}
        for name, total in sums.items()
        if total.gains
    ]
    build.record("gate_totals", "all", rows)
    kept = {name: total for name, total in sums.items() if total.is_loss}
    later = Totals(sets=kept, fidelity_lost=lost, renamed=comparison.followed)
    write_text(build.draft / totals.FILE, later.model_dump_json())


def _sets(judged: list[Judged]) -> Iterator[list[Judged]]:
    return (list(group) for _, group in groupby(judged, lambda one: one.query_set))


def _earlier(build: Build) -> Totals:
    found, parent = Totals.read(build.parent_file(totals.FILE)), build.plan.parent
    return found.accepted() if parent and parent.refusal else found


def _once_rejected(build: Build, baseline_id: str) -> frozenset[str]:
    """Documents from files that the baseline could not read. That they compete is no decline."""
    if not (rejects := facts.table_of_build(build.workspace, "rejects", baseline_id)):
        return frozenset()
    with build.database("documents") as db:
        db.from_arrow(rejects).create("rejects")
        return frozenset(
            row["docid"] for row in tables.rows(db, tables.sql_file("stages/once_rejected"))
        )


STAGES = (Stage("gate", "Refuse a draft that is worse.", (Scores,), Checked, run, runs_model=True),)
