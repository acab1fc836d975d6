"""Files and folders behind fsspec URLs."""

import json
import os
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

CONNECTIONS = "PASSAGEWORK_CONNECTIONS"
_TAGS = ("ETag", "etag", "md5Hash", "Content-MD5", "Digest", "Last-Modified")
_TIMES = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")


def storage_options(source: Source) -> dict[str, Any]:
    """fsspec's options for an Airflow Connection; none, so ambient credentials, without one."""
    if source.connection is None:
        return {}
    try:
        connection = json.loads(os.environ.get(CONNECTIONS) or "{}").get(source.connection) or {}
    except (ValueError, AttributeError):
        raise InputError(f"{CONNECTIONS} must be a JSON object, keyed by connection id") from None
    login, password = connection.get("login"), connection.get("password")
    host, port = connection.get("host"), connection.get("port")
    extra = connection.get("extra") or {}
    options: dict[str, Any]
    if source.path.startswith(("s3://", "s3a://")):
        if host:
            host = (host if "://" in host else f"https://{host}") + (f":{port}" if port else "")
        region = extra.get("region_name") or extra.get("region")
        options = {
            "key": login or extra.get("aws_access_key_id"),
            "secret": password or extra.get("aws_secret_access_key"),
            "token": extra.get("aws_session_token") or extra.get("token"),
            "endpoint_url": extra.get("endpoint_url") or host,
            "client_kwargs": region and {"region_name": region},
        }
    elif _is_web(source.path):
        from base64 import b64encode

        basic = b64encode(f"{login}:{password or ''}".encode()).decode()
        options = {"headers": login and {"Authorization": f"Basic {basic}"}}
    else:
        options = {"username": login, "password": password, "host": host, "port": port}
    return {key: value for key, value in options.items() if value}


def list_files(source: Source, options: Ingest) -> Iterator[SourceFile | Reject]:
    shown = re.sub(r"(?<=://)[^/@]*@", "", source.path)
    url, glob = (source.path, ()) if _is_web(source.path) else split_glob(source.path)
    try:
        system, root = _open(url, source)
        info = system.info(root)
        if info["type"] == "file" and not glob:
            base = unquote(urlsplit(url).path) if _is_web(url) else url
            yield _file(base.rpartition("/")[2] or "index.html", url, info, named=True)
            return
        matched = False
        for found in _walk(system, root, url.rstrip("/"), Selection(options.exclude, glob)):
            matched = matched or isinstance(found, SourceFile)
            yield found
    except InputError:
        raise
    except Exception as error:  # Each client library has errors of its own.
        # The HTTP client reports a server that is down, or failing, as a missing file.
        cause = error.__cause__ if _is_web(url) and error.__cause__ else error
        if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
            raise InputError(f"source {shown} does not exist") from None
        problem = first_line(cause).replace(source.path, shown)
        raise UnreachableError(f"cannot reach source {shown}: {problem}") from None
    if not matched:
        raise InputError(f"source {shown} matches no file")


def download(url: str, source: Source, target: Path) -> None:
    system, path = _open(url, source)
    system.get_file(path, str(target))


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _open(url: str, source: Source) -> tuple[Any, str]:
    import fsspec

    try:
        return fsspec.url_to_fs(url, use_listings_cache=False, **storage_options(source))
    except (ImportError, ValueError) as error:
        raise InputError(f"{url.partition(':')[0]}:// sources: {first_line(error)}") from None


def _walk(system: Any, root: str, url: str, selection: Selection) -> Iterator[SourceFile | Reject]:
    # fsspec's own `find` holds the whole tree, and passes over folders that it cannot list.
    pending = [("", root)]
    while pending:
        prefix, folder = pending.pop()
        try:
            entries = system.ls(folder, detail=True)
        except Exception as error:
            if not prefix:
                raise
            reason = f"cannot be read: {first_line(error)}"
            yield Reject(reason=reason, path=prefix.rstrip("/"), unreadable=True, transient=True)
            continue
        for info in sorted(entries, key=lambda info: info["name"]):
            path, is_folder = info["name"].rstrip("/"), info["type"] == "directory"
            base = path.rpartition("/")[2]
            name = prefix + base
            # S3 consoles mark a folder with an empty object of the folder's own name.
            if path == folder.rstrip("/") or not selection.takes(name, is_folder):
                continue
            if selection.hides(base):
                yield Reject(reason=HIDDEN, path=printable(name))
            elif is_folder and (skipped := selection.passes_over(base)):
                yield Reject(reason=skipped, path=printable(name))
            elif is_folder:
                pending.append((f"{name}/", path))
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
