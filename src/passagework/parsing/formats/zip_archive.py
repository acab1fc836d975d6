"""Zip archives."""

import stat
import zipfile
from collections.abc import Iterator

from passagework.parsing.failures import explain
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record, Reject
from passagework.parsing.streams import check_expansion


def read(item: Item) -> Iterator[Record | Member]:
    assert item.disk is not None
    with zipfile.ZipFile(item.disk) as archive:
        check_expansion(item.disk.stat().st_size, sum(e.file_size for e in archive.infolist()))
        for entry in archive.infolist():
            name = entry.filename.replace("\\", "/").removeprefix("./").lstrip("/")
            path = f"{item.path}/{name}"
            if not name or name.endswith("/"):
                continue
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield Reject(reason="unsupported: a link inside an archive", path=path)
            elif entry.flag_bits & 1:
                yield Reject(reason="encrypted: it needs a password", path=path, unreadable=True)
            else:
                try:
                    stream = archive.open(entry)
                except NotImplementedError as error:
                    yield Reject(reason=f"unsupported: {error}", path=path)
                except (zipfile.BadZipFile, OSError) as error:
                    reason = explain(error, item.options.encoding).reason
                    yield Reject(reason=reason, path=path, unreadable=True)
                else:
                    # A zip has its maker's local time, and no zone.
                    modified = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*entry.date_time)
                    with stream:
                        yield Member(name, stream, size=entry.file_size, modified=modified)
