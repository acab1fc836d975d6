"""What a source holds, and how to get each of its files."""

import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from passagework.errors import InputError, UnreachableError, first_line
from passagework.parsing.records import Reject
from passagework.parsing.registry import check_options
from passagework.parsing.selection import Selection, SourceFile, split_glob
from passagework.recipe import Ingest, Source
from passagework.sources import datasets, folders, remote

__all__ = ["SourceFile", "fetch", "list_files"]

_URL = re.compile(r"[a-zA-Z][\w+.-]*://")


def list_files(source: Source, options: Ingest, workspace: Path) -> Iterator[SourceFile | Reject]:
    """Raises InputError, once iterated, for a source that is missing or cannot be reached."""
    check_options(options)
    path = source.path.removeprefix("file://")
    if path.startswith(datasets.PREFIXES):
        yield datasets.describe(path.partition(":")[2].lstrip("/"))
    elif _URL.match(path):
        yield from remote.list_files(source, options)
    else:
        try:
            yield from _list_local(path, options, workspace.absolute())
        except OSError as error:
            raise UnreachableError(f"cannot read source {path}: {first_line(error)}") from None


@contextmanager
def fetch(file: SourceFile, source: Source, scratch: Path) -> Iterator[Path]:
    """The file's bytes at a local path. Raises OSError if they cannot be had for now."""
    is_dataset = file.location.startswith(datasets.PREFIXES)
    if not is_dataset and not _URL.match(file.location):
        yield Path(file.location)
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copy = Path(folder, "download")
        try:
            if is_dataset:
                datasets.export(file.location.partition(":")[2], copy)
            else:
                remote.download(file.location, source, copy)
        except OSError:
            raise
        except Exception as error:  # Each client library has errors of its own.
            raise OSError(first_line(error)) from error
        yield copy


def _list_local(written: str, options: Ingest, workspace: Path) -> Iterator[SourceFile | Reject]:
    path = (
        workspace / Path(written).expanduser() if written.startswith("~/") else workspace / written
    )
    # A file of a feed that was passed over could hold a deletion.
    gitignore = options.gitignore and not options.feed
    if path.exists():
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            yield from folders.walk(path, Selection(options.exclude), workspace, gitignore)
        elif stat.S_ISREG(status.st_mode):
            yield folders.local_file(path.name, str(path), status, named=True)
        else:
            raise InputError(f"source {written} is not a regular file or a folder")
        return

    # Folders that exist are taken literally, whatever characters their names have.
    root = next(parent for parent in path.parents if parent.is_dir())
    fixed, glob = split_glob(path.relative_to(root).as_posix())
    if not glob:
        if not datasets.is_registered(written):
            raise InputError(f"source {written} does not exist (looked for {path})")
        yield datasets.describe(written)
        return
    matched = False
    if fixed == "/":
        for found in folders.walk(root, Selection(options.exclude, glob), workspace, gitignore):
            matched = matched or isinstance(found, SourceFile)
            yield found
    if not matched:
        raise InputError(f"source {written} matches no file")
