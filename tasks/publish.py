"""Seal the draft, and move the pointer to it."""

from passagework.build import sealing, steps
from passagework.build.context import Build
from passagework.build.results import Checked, Published
from passagework.build.stage import Stage
from passagework.errors import RefusedError
from passagework.mirror.sending import send_current
from passagework.workspace import outlook
from passagework.workspace.manifest import FIRST


def run(build: Build) -> Published:
    plan, pointer = build.plan, build.workspace.pointer

    def overruled() -> bool:
        """The operator moved the pointer while this run was building."""
        move = pointer.current()
        return bool(move and move.number != plan.pointer and move.snapshot_id != plan.snapshot_id)

    reason = "the operator changed the current snapshot during the build"
    if overruled():
        sealing.refuse(build, [reason])
    manifest = sealing.seal(build, sealing.objections(build))
    build.lease.check()
    if overruled():
        raise RefusedError(f"Refused {plan.snapshot_id}: {reason}.")
    move = pointer.current()
    if move is None or move.snapshot_id != plan.snapshot_id:  # A retry may find it done.
        pointer.move(plan.pointer, "override" if manifest.refusal else "publish", plan.snapshot_id)
    sealing.tidy_up(build)
    send_current(build.workspace, build.recipe)
    counts = f"{manifest.documents:,} documents, {manifest.passages:,} passages"
    despite = f", although {manifest.refusal}" if manifest.refusal else ""
    lines = [f"Published {plan.snapshot_id} ({counts}){despite}."]
    if manifest.verdict and manifest.verdict.outcome != FIRST and not manifest.refusal:
        lines.append(f"Verdict: {manifest.verdict.label}")
    if gaps := steps.waiting(build):
        steps.go_on(build, gaps)
        lines += [f"You can search now: {outlook.searchable(manifest)}. Still to come:"]
        lines += [f"  {outlook.describe(left)}" for left in outlook.to_come(manifest)]
    return Published(message="\n".join(lines))


STAGES = (Stage("publish", "Serve the snapshot.", (Checked,), Published, run, connects=True),)
