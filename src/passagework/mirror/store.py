"""A workspace's place in a bucket: `files/SHA256`, and `current.json`, which gives them names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from passagework.errors import InputError, PassageworkError, UnreachableError, first_line
from passagework.recipe import Source
from passagework.sources.remote import storage_options

# No name can lead out of these folders.
type Name = Annotated[
    str, Field(pattern=r"^(pointer|facts|snapshots|trained|purges)(/\.?[^/.\x00][^/\x00]*)+$")
]
type Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Listing(BaseModel, frozen=True):
    snapshot_id: Annotated[str, Field(pattern=r"^[0-9][0-9-]*$")]
    origin: Checksum
    """Of the pointer's first move, which tells one workspace from another."""
    files: dict[Name, Checksum]


class Store:
    def __init__(self, url: str, connection: str | None = None) -> None:
        from s3fs import S3FileSystem

        if not url.startswith("s3://"):
            raise InputError(f"{url} is not a URL like s3://bucket/folder.")
        self.url = url.rstrip("/")
        options = storage_options(Source(path=url, connection=connection))
        self._system = S3FileSystem(use_listings_cache=False, skip_instance_cache=True, **options)

    def listing(self) -> Listing | None:
        with self._reaching():
            try:
                return Listing.model_validate_json(self._system.cat_file(self._current))
            except FileNotFoundError:
                self._system.call_s3("head_bucket", Bucket=self._system.split_path(self.url)[0])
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
            names = (path.rpartition("/")[2] for path in self._system.find(f"{self.url}/files"))
            return {name for name in names if len(name) == 64 and name.isalnum()}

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
