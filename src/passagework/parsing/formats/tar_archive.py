"""Tar archives, read once from start to end."""

import tarfile
from collections.abc import Iterator
from typing import Self

from passagework.parsing.dates import iso_time
from passagework.parsing.failures import FileError
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record, Reject
from passagework.parsing.selection import printable


class _Entry(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        # Left alone, tarfile takes a damaged or missing header for the archive's end.
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise FileError(f"corrupt or truncated: {error}", unreadable=True) from None


def read(item: Item) -> Iterator[Record | Member]:
    with tarfile.open(fileobj=item.stream, mode="r|", tarinfo=_Entry) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            name = printable(entry.name).removeprefix("./").lstrip("/")
            if entry.isfile() and (stream := archive.extractfile(entry)):
                yield Member(name, stream, size=entry.size, modified=iso_time(entry.mtime))
            elif not entry.isdir():
                reason = "unsupported: a link or device inside an archive"
                yield Reject(reason=reason, path=f"{item.path}/{name}")
    # A compressed stream's checksum is at its end.
    while item.stream.read(1 << 16):
        pass
