"""Keeping a folder equal to what a store names, so that it can be served as a workspace."""

import threading
import time
from functools import partial
from pathlib import Path

from passagework.errors import InputError, PassageworkError, UnreachableError, first_line
from passagework.hashing import file_digest
from passagework.mirror.store import Listing, Store
from passagework.models.runtime import PACKED
from passagework.progress import say
from passagework.reports import database, facts
from passagework.workspace import checksums, newer_fields
from passagework.workspace.files import (
    install_once,
    remove_tree,
    replacing,
    share,
    sync,
    write_text,
)
from passagework.workspace.root import FOLLOWED, RECIPE, Workspace, workspace_path
from passagework.workspace.snapshot import Snapshot, is_being_read, reader_marks

POLL_SECONDS = 10


class Follower:
    def __init__(self, directory: Path, url: str) -> None:
        self._store = Store(url)
        self._root = root = workspace_path(directory)
        if root.exists() and not (root / FOLLOWED).exists() and any(root.iterdir()):
            raise InputError(f"{directory} is in use. Follow into a new or empty folder.")
        self.problem: str | None = None
        """Why the last look at the store failed."""

    def start(self) -> None:
        """Catch up, then go on in the background. With the store down, the last copy serves."""
        try:
            self.catch_up()
        except UnreachableError as error:
            if not any(self._root.glob("pointer/*.json")):
                raise
            self._report(error)
        threading.Thread(target=self._follow, daemon=True).start()

    def catch_up(self) -> None:
        listing, marker = self._store.listing(), self._root / FOLLOWED
        if listing is None:
            raise UnreachableError(
                f"Nothing is published at {self._store.url}. Set publish.url, and build."
            )
        if not marker.exists():
            write_text(marker, listing.origin)
        elif marker.read_text() != listing.origin:
            raise InputError(
                f"{self._root} is a copy of another workspace than the one at {self._store.url}. "
                "Follow into a new folder."
            )
        write_text(self._root / RECIPE, f"# A copy of {self._store.url}. It cannot be built.\n")
        workspace = Workspace(self._root)
        self._fetch_missing(listing, "purges/orders/")
        self._fetch_snapshot(workspace, listing)
        self._renew_packed(listing)
        receipts = (name for name in listing.files if name.startswith("purges/receipts/"))
        if not all((self._root / name).exists() for name in receipts):
            self._drop_outdated_facts(workspace, listing)
        self._renew_access(workspace, listing)
        for path in filter(facts.is_of_builds, workspace.facts.glob("*/*.parquet")):
            if path.relative_to(self._root).as_posix() not in listing.files:  # A pack has it now.
                path.unlink()
        for prefix in ("facts/", "trained/", "pointer/", "purges/receipts/"):
            self._fetch_missing(listing, prefix)
        database.refresh(workspace)
        erased = workspace.purges.erased_snapshots()
        for snapshot_id in set(workspace.snapshot_ids()) - {workspace.current().snapshot_id}:
            folder = workspace.snapshots / snapshot_id
            if snapshot_id in erased or not is_being_read(folder):
                remove_tree(workspace.staging / "old")
                workspace.staging.mkdir(exist_ok=True)
                remove_tree(folder.rename(workspace.staging / "old"))
                remove_tree(reader_marks(folder))
                newer_fields.forget(workspace, snapshot_id)
                checksums.forget_removed(self._root)

    def _renew_access(self, workspace: Workspace, listing: Listing) -> None:
        path = newer_fields.path_of(workspace, listing.snapshot_id)
        if (checksum := listing.files.get(path.relative_to(self._root).as_posix())) is None:
            newer_fields.forget(workspace, listing.snapshot_id)
        elif not path.exists() or file_digest(path) != checksum:
            self._fetch(checksum, path)

    def _renew_packed(self, listing: Listing) -> None:
        """A model's folder appears whole, since a search may look for it at any moment."""
        listed = {name.split("/")[1] for name in listing.files if name.startswith(f"{PACKED}/")}

        def fill(prefix: str, folder: Path) -> None:
            for name, checksum in listing.files.items():
                if name.startswith(prefix):
                    self._fetch(checksum, folder / name.removeprefix(prefix))

        for model in listed:
            install_once(self._root / PACKED / model, partial(fill, f"{PACKED}/{model}/"))
        for folder in self._root.glob(f"{PACKED}/*"):
            if folder.name not in listed:
                remove_tree(folder)

    def _fetch_missing(self, listing: Listing, prefix: str) -> None:
        """From the end, since a server looks only for a journal's next number."""
        for name in sorted(listing.files, reverse=True):
            if name.startswith(prefix) and not (self._root / name).exists():
                self._fetch(listing.files[name], self._root / name)

    def _drop_outdated_facts(self, workspace: Workspace, listing: Listing) -> None:
        """Those that a purge has changed, and this server's query log, which it could not read."""
        for path in workspace.facts.glob("*/*.parquet"):
            if listing.files.get(path.relative_to(self._root).as_posix()) != file_digest(path):
                path.unlink()
        (self._root / "report.html").unlink(missing_ok=True)

    def _fetch_snapshot(self, workspace: Workspace, listing: Listing) -> None:
        if listing.snapshot_id in workspace.snapshot_ids():
            return
        at_hand = {
            checksum: workspace.snapshots / one / name
            for one in workspace.snapshot_ids()
            for name, (_, checksum) in workspace.snapshot(one).manifest.files.items()
        }
        # An interrupted download goes on from the files that it finished.
        prefix, folder = (
            f"snapshots/{listing.snapshot_id}/",
            workspace.staging / listing.snapshot_id,
        )
        for name, checksum in listing.files.items():
            path = folder / name.removeprefix(prefix)
            if not name.startswith(prefix) or path.exists():
                continue
            known = at_hand.get(checksum)
            if known and known.exists() and checksums.checksum(self._root, known) == checksum:
                share(known, path)
            else:
                self._fetch(checksum, path)
        Snapshot(folder).require(("",), checksums=False)
        workspace.snapshots.mkdir(exist_ok=True)
        folder.rename(workspace.snapshots / listing.snapshot_id)
        sync(workspace.snapshots)
        remove_tree(workspace.staging)

    def _fetch(self, checksum: str, path: Path) -> None:
        with replacing(path) as temporary:
            self._store.download(checksum, temporary)
            if file_digest(temporary) != checksum:
                raise PassageworkError(
                    f"{self._store.url}/files/{checksum} is damaged. Remove it, and build again."
                )

    def _follow(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            try:
                self.catch_up()
                self.problem = None
            except Exception as error:
                self._report(error)

    def _report(self, error: Exception) -> None:
        if (problem := first_line(error)) != self.problem:
            say(f"{problem} The last copy keeps serving.")
        self.problem = problem
