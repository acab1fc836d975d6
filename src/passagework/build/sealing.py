"""Turning a draft into a snapshot, whether it is to be published or not."""

from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from passagework.build import retention
from passagework.build.context import Build
from passagework.build.results import Checked, Covered, Documents, Passages, Scores, TextIndex
from passagework.errors import RefusedError
from passagework.hashing import file_digest
from passagework.reports import facts, page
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
        manifest = Manifest(
            code_version=version("passagework"),
            snapshot_id=plan.snapshot_id,
            parent_id=plan.parent.snapshot_id if plan.parent else None,
            created_at=plan.created_at,
            refusal=refusal,
            warnings=build.warnings,
            recipe=plan.recipe.model_dump(mode="json"),
            setup=build.setup,
            inputs=build.inputs,
            files=_checksums(build.draft),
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
    page.write_report(build.workspace)
    build.lease.check()
    retention.apply(build.workspace, build.recipe, build.scratch)


def refuse(build: Build, reasons: list[str]) -> NoReturn:
    manifest = seal(build, "; ".join(reasons))
    tidy_up(build)
    message = f"Refused {manifest.snapshot_id}: {manifest.refusal}."
    if current := build.workspace.pointer.current():
        message += f"\n{current.snapshot_id} keeps serving."
    if manifest.documents:
        command = f"passagework publish {build.workspace.root} {manifest.snapshot_id}"
        message += f"\nTo publish it on purpose: {command}"
    raise RefusedError(message)


def _checksums(folder: Path) -> dict[str, tuple[int, str]]:
    found = {}
    for path in sorted(folder.rglob("*")):
        if path.name.endswith(".tmp"):  # Left by an attempt that was killed.
            path.unlink()
            continue
        sync(path)
        if path.is_file():
            found[path.relative_to(folder).as_posix()] = path.stat().st_size, file_digest(path)
    return found
