"""Bringing the store up to date with the workspace's pointer."""

from contextlib import suppress
from pathlib import Path

from passagework import progress
from passagework.errors import InputError, PassageworkError
from passagework.hashing import file_digest
from passagework.mirror.store import Listing, Store
from passagework.models.runtime import PACKED
from passagework.recipe import Publish, Recipe
from passagework.reports import facts
from passagework.workspace import newer_fields, trained
from passagework.workspace.pointer import Move
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import MANIFEST, DamagedError


def send(workspace: Workspace, settings: Publish) -> None:
    """Upload what the store lacks, then name it. Safe to repeat, and to kill."""
    if settings.url is None:
        return
    store = Store(settings.url, settings.connection)
    before = store.listing()
    history = workspace.pointer.history()
    if before and not (history and before.origin == _origin(workspace)):
        raise InputError(
            f"Another workspace publishes to {store.url}. Set publish.url to another folder, or "
            "remove its current.json to take this one over."
        )
    while move := workspace.pointer.current():
        purges, listing = workspace.purges.count(), _listing(workspace, move)
        held = store.checksums()
        missing = {one: name for name, one in listing.files.items() if one not in held}
        with progress.bar("upload", len(missing), "files") as bar:
            for checksum, name in missing.items():
                if file_digest(workspace.root / name) != checksum:
                    raise DamagedError(move.snapshot_id, name)
                store.upload(workspace.root / name, checksum)
                bar.update()
        if listing != store.listing():
            store.set_listing(listing)
        # A rollback or a purge's order takes no lease. The last writer must leave the newest.
        if not (workspace.pointer.moved_since(move) or workspace.purges.has_more_than(purges)):
            store.remove(held - set(listing.files.values()) - _kept(workspace))
            return


def _origin(workspace: Workspace) -> str:
    return file_digest(workspace.pointer.files()[0])


def _listing(workspace: Workspace, move: Move) -> Listing:
    files = _snapshot_files(workspace, move.snapshot_id)
    # Only builds' facts: logged queries and agents' answers stay on this machine.
    built = list(filter(facts.is_of_builds, facts.finished_files(workspace)))
    built += filter(Path.exists, [newer_fields.path_of(workspace, move.snapshot_id)])
    models = _trained_files(workspace, move.snapshot_id)
    models += filter(Path.is_file, sorted(workspace.root.glob(f"{PACKED}/[!.]*/**/*")))
    purges = [*workspace.purges.files("orders"), *workspace.purges.files("receipts")]
    for path in [*workspace.pointer.files()[: move.number], *built, *models, *purges]:
        files[path.relative_to(workspace.root).as_posix()] = file_digest(path)
    return Listing(snapshot_id=move.snapshot_id, origin=_origin(workspace), files=files)


def _snapshot_files(workspace: Workspace, snapshot_id: str) -> dict[str, str]:
    if snapshot_id not in workspace.snapshot_ids():
        raise DamagedError(snapshot_id, MANIFEST)
    snapshot = workspace.snapshot(snapshot_id)
    files = {name: checksum for name, (_, checksum) in snapshot.manifest.files.items()}
    files[MANIFEST] = file_digest(snapshot.folder / MANIFEST)
    return {f"snapshots/{snapshot_id}/{name}": checksum for name, checksum in files.items()}


def _trained_files(workspace: Workspace, snapshot_id: str) -> list[Path]:
    """Of the trained models that searches run. A follower can download any other."""
    setup = workspace.snapshot(snapshot_id).manifest.setup
    used = [
        *setup.rerankers.values(),
        setup.reformulator,
        setup.navigator and setup.navigator.model,
    ]
    folders = {workspace.root / model.name for model in used if model and model.local}
    return [
        path
        for folder in sorted(folders.intersection(trained.folders(workspace.root)))
        for path in sorted(folder.iterdir())
    ]


def _kept(workspace: Workspace) -> set[str]:
    """What a rollback, or a follower in mid-download, may still want."""
    kept: set[str] = set()
    for snapshot_id in workspace.snapshot_ids():
        with suppress(DamagedError):
            kept.update(_snapshot_files(workspace, snapshot_id).values())
    return kept


def send_rules(workspace: Workspace, recipe: Recipe) -> None:
    """For a run that publishes nothing, but may have changed who can see what is served."""
    try:
        send(workspace, recipe.publish)
    except PassageworkError as error:
        progress.say(f"Warning: publish.url is not up to date. {error}")


def send_current(workspace: Workspace, recipe: Recipe | None = None) -> None:
    try:
        send(workspace, (recipe or workspace.recipe()).publish)
    except InputError as error:
        served = workspace.current().snapshot_id
        raise type(error)(
            f"{error}\n{served} is now current here, but was not sent to any `publish.url`. "
            "The next build sends it."
        ) from None
