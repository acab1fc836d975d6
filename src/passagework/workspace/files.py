"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import re
import shutil
import socket
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from platformdirs import user_cache_path


def temporary_name(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{_machine()}{os.getpid():08x}{uuid.uuid4().hex[:16]}.tmp")


def is_orphaned(path: Path) -> bool:
    """Whether a temporary name was given by a process on this machine that has ended."""
    owner = re.match(rf"\.{_machine()}([0-9a-f]{{8}})", path.name)
    return bool(owner and not psutil.pid_exists(int(owner[1], 16)))


def host() -> str:
    """Containers can share a host name, but a process id means something in one namespace only."""
    namespace = Path("/proc/self/ns/pid")
    return socket.gethostname() + (f" {namespace.readlink()}" if namespace.is_symlink() else "")


@cache
def _machine() -> str:
    return f"{zlib.crc32(host().encode()):08x}"


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` in one step if the block succeeds."""
    temporary = temporary_name(path)
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def save_array(path: Path, array: Any) -> None:
    import numpy as np

    with replacing(path) as temporary, temporary.open("wb") as file:
        np.save(file, array)


def share(original: Path, path: Path) -> None:
    """Make `path` a hard link to `original`, or a copy where links are not to be had."""
    temporary = temporary_name(path)
    try:
        temporary.hardlink_to(original)
    except OSError:
        shutil.copyfile(original, temporary)
    temporary.replace(path)
    temporary.unlink(missing_ok=True)  # A rename between two links to one file leaves both.


def remove_tree(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)


def fresh_folder(path: Path) -> Path:
    """An empty folder, whatever an earlier attempt left there."""
    remove_tree(path)
    path.mkdir(parents=True)
    return path


def user_cache() -> Path:
    """Holds what all of a user's workspaces share: Java and converted models."""
    return Path(os.environ.get("PASSAGEWORK_CACHE") or user_cache_path("passagework"))


def compiled_templates() -> Any:
    """Jinja's cache. Compiling the pages' templates takes longer than the rest of a small build."""
    from jinja2 import FileSystemBytecodeCache

    folder = user_cache() / f"templates-{version('passagework')}"
    folder.mkdir(parents=True, exist_ok=True)
    return FileSystemBytecodeCache(str(folder))


def install_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Have `fill` make `folder` unless it exists. Of racing processes, the first to end wins."""
    if not folder.is_dir():
        temporary = fresh_folder(temporary_name(folder))
        try:
            fill(temporary)
            temporary.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
        finally:
            remove_tree(temporary)
    return folder
