"""Local files and folders."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from passagework.errors import InputError, UnreachableError
from passagework.parsing.records import Reject
from passagework.parsing.selection import HIDDEN, Selection, SourceFile, printable
from passagework.sources.checkouts import IGNORED, Checkout


def local_file(name: str, location: str, status: os.stat_result, named: bool) -> SourceFile:
    stamp = str(status.st_mtime_ns)
    return SourceFile(printable(name), location, status.st_size, stamp, status.st_mtime, named)


def walk(
    root: Path, selection: Selection, workspace: Path, gitignore: bool
) -> Iterator[SourceFile | Reject]:
    """Each folder's files in name order, then its folders. Links are followed once."""
    own = _identity(workspace.stat()) if workspace.exists() else None
    if _identity(root.stat()) == own:
        raise InputError(f"source {root} is the workspace: keep documents in a folder of their own")
    real_root = root.resolve()
    seen = {_identity(root.stat())}
    pending = [("", str(root), Checkout.around(root) if gitignore else None)]
    while pending:
        prefix, folder, checkout = pending.pop()
        try:
            # Only names are held: a folder may have half a million entries.
            bases = sorted(os.listdir(folder))  # noqa: PTH208
        except OSError as error:
            if not prefix:
                raise UnreachableError(f"cannot list source {root}: {error.strerror}") from None
            yield _unreadable(prefix.rstrip("/"), error)
            continue

        if gitignore and prefix and ".git" in bases:
            checkout = Checkout(Path(folder), prefix)
        folders = []
        for base in bases:
            name, location = prefix + base, f"{folder}/{base}"
            try:
                status = os.stat(location)  # noqa: PTH116 (a Path costs more than the call)
            except OSError as error:
                if selection.takes(name, folder=False):
                    yield _unreadable(name, error)
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            if not selection.takes(name, is_folder) or (is_folder and _identity(status) == own):
                continue
            is_ignored = checkout is not None and checkout.ignores(name, is_folder)
            if selection.hides(base):
                yield Reject(reason=HIDDEN, path=printable(name))
            elif is_folder and (reason := selection.passes_over(base)):
                yield Reject(reason=reason, path=printable(name))
            elif is_ignored and not selection.spells(base):
                yield Reject(reason=IGNORED, path=printable(name))
            elif stat.S_ISREG(status.st_mode):
                yield local_file(name, location, status, named=False)
            elif not is_folder:
                yield Reject(reason="unsupported: not a regular file", path=printable(name))
            elif _identity(status) in seen or _links_into(Path(location), real_root):
                reason = "skipped: a link to a folder that is already part of this source"
                yield Reject(reason=reason, path=printable(name))
            else:
                seen.add(_identity(status))
                folders.append((f"{name}/", location, None if is_ignored else checkout))
        pending.extend(reversed(folders))


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _links_into(folder: Path, root: Path) -> bool:
    """Whether it is a link to somewhere under the root, or to a folder above it."""
    if not folder.is_symlink():
        return False
    target = folder.resolve()
    return target.is_relative_to(root) or root.is_relative_to(target)


def _unreadable(name: str, error: OSError) -> Reject:
    reason = f"cannot be read: {error.strerror}"
    return Reject(reason=reason, path=printable(name), unreadable=True, transient=True)
