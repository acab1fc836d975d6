"""One source file in, its documents and rejects out."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from io import BufferedReader, BytesIO, FileIO
from pathlib import Path, PurePosixPath
from typing import IO, Self

from passagework.errors import InputError
from passagework.hashing import digest
from passagework.parsing import limits, unwanted
from passagework.parsing.cleaning import clean
from passagework.parsing.failures import ColumnsError, ExpansionError, FileError, explain
from passagework.parsing.isolation import Parser
from passagework.parsing.items import Item, Member
from passagework.parsing.pieces import Piece
from passagework.parsing.records import Document, Record, Reject
from passagework.parsing.registry import check_options, find_format, plugins
from passagework.parsing.selection import HIDDEN, Selection, SourceFile, printable
from passagework.parsing.streams import BUFFER, Allowance, decompressor
from passagework.recipe import Ingest

# Raise this when the same bytes would give other records: it is part of the parse cache's key.
VERSION = 2


def version() -> str:
    """Changes with VERSION, and when a plug-in is installed, upgraded or removed."""
    points = sorted(plugins().items())
    return digest(VERSION, [(s, p.value, p.dist and p.dist.version) for s, p in points])


class FileReader:
    def __init__(self, options: Ingest, scratch: Path) -> None:
        check_options(options)
        scratch.mkdir(parents=True, exist_ok=True)
        self._options = options
        self._scratch = scratch
        self._selection = Selection(options.exclude)
        self._parser = Parser(scratch)
        self._stream: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parser.close()

    def position(self) -> int:
        """Bytes read of the file that is open, for showing progress through a large one."""
        return self._stream.tell() if self._stream and not self._stream.closed else 0

    def read(
        self, path: Path, file: SourceFile, piece: tuple[Piece, bytes] | None = None
    ) -> Iterator[Record]:
        """Yields at least one record. Only the columns of a file named as a source can raise."""
        try:
            with BufferedReader(BytesIO(piece[1]) if piece else FileIO(path), BUFFER) as stream:
                self._stream = stream
                item = Item(
                    stream=stream,  # type: ignore[arg-type]
                    path=file.name,
                    docid=self._docid(file.name),
                    suffix="",
                    options=self._options,
                    named=file.named,
                    disk=None if piece else path,
                    lines_before=piece[0].lines if piece else 0,
                    records_before=piece[0].records if piece else 0,
                )
                for record in self._guarded(item, file.name, Allowance(path.stat().st_size), 0):
                    yield clean(record, self._options.id_prefix)
        except InputError:
            raise
        except Exception as error:
            yield clean(self._reject(error, file.name, None), "")

    def _guarded(self, item: Item, name: str, left: Allowance, depth: int) -> Iterator[Record]:
        """Whatever goes wrong with a member costs only that member."""
        try:
            empty = True
            for record in self._records(item, name, left, depth):
                empty = False
                yield record
            if empty:
                yield item.reject("empty: no records")
        except ExpansionError:
            raise
        except Exception as error:
            if isinstance(error, ColumnsError) and item.named:
                raise InputError(f"{item.path}: {error.reason}") from None
            yield self._reject(error, item.path, item.origin.record)

    def _records(self, item: Item, name: str, left: Allowance, depth: int) -> Iterator[Record]:
        if depth > limits.NESTING:
            raise FileError(f"nested more than {limits.NESTING} layers deep")
        if not (head := item.stream.peek(1024)[:1024]):
            raise FileError("empty file")
        if layer := decompressor(name, head):
            opener, name = layer
            inner = replace(item, stream=left.metered(opener(item.stream)), disk=None)
            yield from self._records(inner, name, left, depth + 1)
            return

        unwanted.check_name(item, name)
        form, suffix = find_format(name, head, self._options)
        item = replace(item, suffix=suffix)
        with ExitStack() as stack:
            if item.disk is None and (form.seeks or form.isolated):
                # The copy's name is ours, so a member's own name never reaches the file system.
                copy = stack.enter_context(tempfile.NamedTemporaryFile(dir=self._scratch))
                shutil.copyfileobj(item.stream, copy)
                copy.flush()
                item = replace(item, disk=Path(copy.name))
            for found in self._parser.read(form, item) if form.isolated else form.read(item):
                if isinstance(found, Member):
                    bare = item.named and form.module.endswith("_archive")
                    yield from self._member(item, found, bare, left, depth + 1)
                else:
                    yield found

    def _member(
        self, outer: Item, member: Member, bare: bool, left: Allowance, depth: int
    ) -> Iterator[Record]:
        """`bare` leaves the archive's own name out of ids: it is the source, like a folder."""
        item = replace(outer, stream=left.metered(member.stream), named=False, disk=None)
        name = printable(member.name)
        if origin := member.origin:
            docid = origin.docid or f"{outer.docid}#{origin.record}"
            item = replace(item, docid=docid, origin=origin)
        else:
            path = f"{outer.path}/{name}"
            if self._selection.excludes_path(name):
                return
            if any(part.startswith(".") and part != ".." for part in name.split("/")):
                yield Reject(reason=HIDDEN, path=path)
                return
            for folder in name.split("/")[:-1]:
                if reason := self._selection.passes_over(folder):
                    yield Reject(reason=reason, path=path)
                    return
            docid = self._docid(name if bare else f"{outer.docid}/{name}")
            item = replace(item, path=path, docid=docid)
        known = {"file.size": member.size, "file.modified": member.modified}
        facts = {key: value for key, value in known.items() if value is not None}
        for record in self._guarded(item, name, left, depth):
            if isinstance(record, Document) and (record.path, record.record) == (item.path, None):
                record = replace(record, metadata=facts | record.metadata)
            yield record

    def _docid(self, name: str) -> str:
        if not self._options.id_from_stem:
            return name
        layer = decompressor(name, b"")
        return PurePosixPath(layer[1] if layer else name).stem

    def _reject(self, error: Exception, path: str, record: int | None) -> Reject:
        failure = explain(error, self._options.encoding)
        return Reject(
            reason=failure.reason,
            path=path,
            record=record,
            unreadable=failure.unreadable,
            transient=failure.transient,
        )
