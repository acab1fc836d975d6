"""A child process for parsers that can hang or crash."""

import faulthandler
import logging
import os
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from passagework.errors import first_line
from passagework.parsing import limits
from passagework.parsing.failures import FileError, explain, too_large
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record
from passagework.parsing.registry import Format
from passagework.workers import process_pool

_WATCH_SECONDS = 0.1


class Parser:
    """Starts on first use, and again after a crash."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._pool: ProcessPoolExecutor | None = None
        self._pid = 0

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def read(self, form: Format, item: Item) -> Iterator[Record | Member]:
        seconds = limits.PARSE_SECONDS
        values = {f.name: getattr(item, f.name) for f in fields(item) if f.name != "stream"}
        # Results come back through a file, since a workbook may hold a million of them.
        with tempfile.NamedTemporaryFile(dir=self._scratch) as results:
            try:
                if self._pool is None:
                    self._pool = process_pool(1)
                    self._pid = self._pool.submit(os.getpid).result()
                job = self._pool.submit(_parse, form, values, Path(results.name), seconds)
                self._watch(job)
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

    def _watch(self, job: Future[Any]) -> None:
        """From outside, since a parser in C need not let another thread of its process run."""
        while wait([job], _WATCH_SECONDS).not_done:
            import psutil

            with suppress(psutil.Error):
                child = psutil.Process(self._pid)
                if child.memory_info().rss > limits.PARSE_MEMORY:
                    child.kill()
                    self.close()
                    reason = too_large("the memory that it takes to read", limits.PARSE_MEMORY)
                    raise FileError(reason, unreadable=True)


def _parse(form: Format, values: dict[str, Any], results: Path, seconds: float) -> FileError | None:
    # What matters about a file is in its reject; the libraries' own complaints name no file.
    logging.disable()
    warnings.simplefilter("ignore")
    with Path(os.devnull).open("w") as nowhere:
        try:
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            with values["disk"].open("rb") as stream, results.open("wb") as out:
                for count, result in enumerate(form.read(Item(stream=stream, **values)), 1):
                    out.write(pickle.dumps(result))
                    if count % 100 == 0:
                        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        except Exception as error:
            return explain(error, values["options"].encoding)
        except BaseException as error:  # A panic in a Rust library, or a plug-in's sys.exit.
            return FileError(f"corrupt or truncated: {first_line(error)}", unreadable=True)
        finally:
            faulthandler.cancel_dump_traceback_later()
    return None
