"""Files and folders behind URLs: the web, S3, and whatever else fsspec opens."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from passagework.errors import InputError, UnreachableError, first_line
from passagework.parsing.records import Reject
from passagework.parsing.selection import HIDDEN, Selection, SourceFile, printable, split_glob
from passagework.recipe import Ingest, Source
from passagework.sources import s3, web
from passagework.sources.connections import Connection, connection

_TAGS = ("ETag", "etag", "md5Hash", "Content-MD5", "Digest", "Last-Modified")
_TIMES = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")


def list_files(source: Source, options: Ingest) -> Iterator[SourceFile | Reject]:
    shown, matched = without_secrets(source.path), False
    try:
        for found in _list(source.path, connection(source.connection), options):
            matched = matched or isinstance(found, SourceFile)
            yield found
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"source {shown} does not exist") from None
    except Exception as error:  # Each client library has errors of its own.
        problem = first_line(error).replace(source.path, shown)
        raise UnreachableError(f"cannot reach source {shown}: {problem}") from None
    if not matched:
        raise InputError(f"source {shown} matches no file")


def download(url: str, source: Source, target: Path) -> None:
    given = connection(source.connection)
    if url.startswith(web.SCHEMES):
        web.download(url, given, target)
    elif url.startswith(s3.SCHEMES):
        s3.file_system(given).get_file(url, str(target))
    else:
        system, path = _open(url, given)
        system.get_file(path, str(target))


def without_secrets(path: str) -> str:
    """For messages. A URL may hold a password, and a web URL a signature."""
    path = re.sub(r"(?<=://)[^/?]*@", "", path)
    return path.partition("?")[0] if path.startswith(web.SCHEMES) else path


def _list(path: str, given: Connection, options: Ingest) -> Iterator[SourceFile | Reject]:
    if path.startswith(web.SCHEMES):
        name = unquote(urlsplit(path).path).rpartition("/")[2] or "index.html"
        yield _file(name, path, web.info(path, given), named=True)
        return
    url, glob = split_glob(path)
    tree = s3.Tree(url, given) if url.startswith(s3.SCHEMES) else _Tree(url, given)
    if (info := tree.lone_file()) and not glob:
        yield _file(url.rpartition("/")[2], url, info, named=True)
    else:
        yield from _walk(tree, url.removesuffix("/"), Selection(options.exclude, glob))


def _open(url: str, given: Connection) -> tuple[Any, str]:
    """Not `url_to_fs`, which would take a :: in a file's name for a chain of file systems."""
    import fsspec

    protocol = url.partition(":")[0]
    own = {"username": given.login} | given.model_dump(include={"password", "host", "port"})
    try:
        kind = fsspec.get_filesystem_class(protocol)
        options = kind._get_kwargs_from_urls(url) | {key: one for key, one in own.items() if one}
        return kind(use_listings_cache=False, **options), kind._strip_protocol(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"{protocol}:// sources: {first_line(error)}") from None


class _Tree:
    def __init__(self, url: str, given: Connection) -> None:
        self._system, self.root = _open(url, given)

    def lone_file(self) -> dict[str, Any] | None:
        info = self._system.info(self.root)
        return info if info["type"] == "file" else None

    def children(self, folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for info in self._system.ls(folder, detail=True):
            if (path := info["name"].rstrip("/")) != folder.rstrip("/"):
                yield path.rpartition("/")[2], info


def _walk(tree: _Tree | s3.Tree, url: str, selection: Selection) -> Iterator[SourceFile | Reject]:
    # fsspec's own `find` holds the whole tree, and passes over folders that it cannot list.
    pending = [("", tree.root)]
    while pending:
        prefix, folder = pending.pop()
        try:
            children = sorted(tree.children(folder), key=lambda child: child[0])
        except Exception as error:
            if not prefix:
                raise
            reason = f"cannot be read: {first_line(error)}"
            yield Reject(reason=reason, path=prefix.rstrip("/"), unreadable=True, transient=True)
            continue
        for base, info in children:
            name, is_folder = prefix + base, info["type"] == "directory"
            if not selection.takes(name, is_folder):
                continue
            if selection.hides(base):
                yield Reject(reason=HIDDEN, path=printable(name))
            elif skipped := selection.passes_over(base) if is_folder else info.get("problem"):
                yield Reject(reason=skipped, path=printable(name or "/"))
            elif is_folder:
                pending.append((f"{name}/", info["name"]))
            else:
                yield _file(name, f"{url}/{name}", info, named=False)


def _file(name: str, url: str, info: dict[str, Any], named: bool) -> SourceFile:
    tag = next(("tag:" + str(info[key]).strip('"') for key in _TAGS if info.get(key)), None)
    time = next((info[key] for key in _TIMES if info.get(key)), None)
    if time is None and "Last-Modified" in info:
        with suppress(ValueError):
            time = parsedate_to_datetime(info["Last-Modified"])
    time = time.timestamp() if isinstance(time, datetime) else time
    modified = float(time) if isinstance(time, int | float) else None
    # With nothing to tell versions apart, the file must look changed every time.
    stamp = tag or str(time or uuid.uuid4())
    return SourceFile(printable(name), url, info.get("size") or 0, stamp, modified, named)
