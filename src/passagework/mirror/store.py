"""A workspace's place in a bucket: `files/SHA256`, and `current.json`, which gives them names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from passagework.errors import InputError, PassageworkError, UnreachableError, first_line
from passagework.sources import connections, s3

# No name can lead out of these folders.
type Name = Annotated[
    str,
    Field(pattern=r"^(pointer|facts|snapshots|trained|converted|purges)(/\.?[^/.\x00][^/\x00]*)+$"),
]
type Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Listing(BaseModel, frozen=True):
    snapshot_id: Annotated[str, Field(pattern=r"^[0-9][0-9-]*$")]
    origin: Checksum
    """Of the pointer's first move, which tells one workspace from another."""
    files: dict[Name, Checksum]


class Store:
    def __init__(self, url: str, connection: str | None = None) -> None:
        if not url.startswith("s3://"):
            raise InputError(f"{url} is not a URL like s3://bucket/folder.")
        self.url = url.rstrip("/")
        self._system = s3.file_system(connections.connection(connection), skip_instance_cache=True)

    def listing(self) -> Listing | None:
        with self._reaching():
            try:
                return Listing.model_validate_json(self._system.cat_file(self._current))
            except (FileNotFoundError, PermissionError) as error:
                # With rights on a prefix alone, a missing key gives 403. A listing can tell.
                if "current.json" in self._names("") and isinstance(error, PermissionError):
                    raise
                return None
            except ValidationError:
                raise InputError(
                    f"{self._current} is not Passagework's. Remove it, or use another folder."
                ) from None

    def set_listing(self, listing: Listing) -> None:
        with self._reaching():
            self._system.pipe_file(self._current, listing.model_dump_json().encode())

    def checksums(self) -> set[str]:
        with self._reaching():
            return {name for name in self._names("files/") if len(name) == 64 and name.isalnum()}

    def upload(self, path: Path, checksum: str) -> None:
        with self._reaching():
            self._system.put_file(str(path), self._file(checksum))

    def download(self, checksum: str, path: Path) -> None:
        with self._reaching():
            self._system.get_file(self._file(checksum), str(path))

    def remove(self, checksums: set[str]) -> None:
        with self._reaching():
            for checksum in checksums:
                self._system.rm_file(self._file(checksum))

    def _names(self, folder: str) -> set[str]:
        bucket, key, _ = self._system.split_path(self.url)
        prefix = f"{key}/{folder}" if key else folder
        return {one["name"].removeprefix(prefix) for one in s3.listed(self._system, bucket, prefix)}

    @property
    def _current(self) -> str:
        return f"{self.url}/current.json"

    def _file(self, checksum: str) -> str:
        return f"{self.url}/files/{checksum}"

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except PassageworkError:
            raise
        except Exception as error:  # The client library has many errors of its own.
            raise UnreachableError(
                f"Cannot use {self.url}: {first_line(error).rstrip('.')}. "
                "Check that the bucket exists, and the endpoint and credentials."
            ) from None
