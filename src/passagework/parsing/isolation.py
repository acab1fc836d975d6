"""A child process for parsers that can hang or crash."""

import faulthandler
import logging
import os
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from passagework.parsing import limits
from passagework.parsing.failures import FileError, explain
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record
from passagework.parsing.registry import Format
from passagework.workers import process_pool


class Parser:
    """Starts on first use, and again after a crash."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def read(self, form: Format, item: Item) -> Iterator[Record | Member]:
        self._pool = self._pool or process_pool(1)
        seconds = limits.PARSE_SECONDS
        values = {f.name: getattr(item, f.name) for f in fields(item) if f.name != "stream"}
        # Results come back through a file, since a workbook may hold a million of them.
        with tempfile.NamedTemporaryFile(dir=self._scratch) as results:
            try:
                job = self._pool.submit(_parse, form, values, Path(results.name), seconds)
                failure = job.result()
            except BrokenExecutor:
                self.close()
                reason = f"its parser crashed or took more than {seconds:g} seconds"
                raise FileError(reason, unreadable=True, transient=True) from None
            with suppress(EOFError):
                while True:
                    yield pickle.load(results)
        if failure:
            raise failure


def _parse(form: Format, values: dict[str, Any], results: Path, seconds: float) -> FileError | None:
    # What matters about a file is in its reject; the libraries' own complaints name no file.
    logging.disable()
    warnings.simplefilter("ignore")
    with Path(os.devnull).open("w") as nowhere:
        try:
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            with values["disk"].open("rb") as stream, results.open("wb") as out:
                for count, result in enumerate(form.read(Item(stream=stream, **values)), 1):
                    pickle.dump(result, out)
                    if count % 100 == 0:
                        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        except Exception as error:
            return explain(error, values["options"].encoding)
        finally:
            faulthandler.cancel_dump_traceback_later()
    return None
