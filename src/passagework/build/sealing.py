"""Turning a draft into a snapshot, whether it is to be published or not."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from passagework.build import retention
from passagework.build.context import Build
from passagework.build.results import (
    Checked,
    Covered,
    Documents,
    Passages,
    Scores,
    TextIndex,
    Weighed,
)
from passagework.errors import RefusedError
from passagework.reports import facts, packing, page
from passagework.validation import data_docs
from passagework.workspace import newer_fields
from passagework.workspace.checksums import checksum
from passagework.workspace.files import sync, write_text
from passagework.workspace.manifest import Manifest
from passagework.workspace.snapshot import MANIFEST


def objections(build: Build) -> str | None:
    """What the run was told to overrule."""
    found = sorted({reason for one in build.results(Checked) for reason in one.objections})
    return "; ".join(found) or None


def seal(build: Build, refusal: str | None) -> Manifest:
    """Write the manifest and the facts, and move the folder into place. The pointer stays put."""
    plan = build.plan
    folder = build.workspace.snapshots / plan.snapshot_id
    if not folder.exists():  # Or an earlier attempt at this task got this far.
        (build.draft / MANIFEST).unlink(missing_ok=True)
        verdict = next((one.verdict for one in build.results(Weighed)), None)
        if verdict:
            data_docs.add_verdict(build.draft / "data_docs", verdict.label, passed=not refusal)
        manifest = Manifest(
            code_version=version("passagework"),
            snapshot_id=plan.snapshot_id,
            parent_id=plan.parent.snapshot_id if plan.parent else None,
            created_at=plan.created_at,
            refusal=refusal,
            verdict=verdict,
            warnings=build.warnings,
            recipe=plan.recipe.model_dump(mode="json"),
            setup=build.setup,
            erases=plan.erasing,
            inputs=build.inputs,
            files=_checksums(build.workspace.root, build.draft),
            passages=build.result(Passages).passages,
            analyzer=build.result(TextIndex).analyzer,
            leaderboard=tuple(row for one in build.results(Scores) for row in one.leaderboard),
            coverage=build.result(Covered).coverage,
            **build.result(Documents).model_dump(exclude={"read", "scanned"}),
        )
        write_text(build.draft / MANIFEST, manifest.model_dump_json(indent=1))
        build.record("warnings", "all", ({"message": text} for text in manifest.warnings))
        build.lease.check()
        facts.add_build(build.workspace, manifest, build.staging / "facts", build.scratch)
        folder.parent.mkdir(exist_ok=True)
        build.draft.rename(folder)
        sync(folder.parent)
    return build.workspace.snapshot(plan.snapshot_id).manifest


def tidy_up(build: Build) -> None:
    build.lease.check()
    packing.pack(build.workspace, build.scratch)
    page.write_report(build.workspace)
    build.lease.check()
    retention.apply(build.workspace, build.recipe, build.scratch)


def refuse(build: Build, reasons: list[str], details: Sequence[str] = ()) -> NoReturn:
    """`details` are told, and not stored."""
    manifest = seal(build, "; ".join(reasons))
    if current := build.workspace.pointer.current():
        newer_fields.note_refusal(build.workspace, current.snapshot_id)
    tidy_up(build)
    message = "\n".join([f"Refused {manifest.snapshot_id}: {manifest.refusal}.", *details])
    if current:
        message += f"\n{current.snapshot_id} keeps serving."
    if manifest.documents:
        command = f"passagework publish {build.workspace.root} {manifest.snapshot_id}"
        message += (
            f"\nFix the cause and build again, or publish it on purpose: {command}"
            "\nIn Airflow, trigger the operate DAG and choose Publish a refused snapshot."
        )
    raise RefusedError(message)


def _checksums(root: Path, folder: Path) -> dict[str, tuple[int, str]]:
    found = {}
    for path in sorted(folder.rglob("*")):
        if path.name.endswith(".tmp"):  # Left by an attempt that was killed.
            path.unlink()
            continue
        sync(path)
        if path.is_file():
            found[path.relative_to(folder).as_posix()] = path.stat().st_size, checksum(root, path)
    return found
