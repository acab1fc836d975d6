"""Messages and progress, all on stderr."""

import io
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_LINE_SECONDS = 10


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


class _Bar(tqdm):
    def reset(self, total: float | None = None) -> None:
        """Restart the clock. tqdm's own draws a bar, and leaves it there if the work is short."""
        self.start_t = self.last_print_t = time.time()


class _Lines(_Bar):
    """For a log file or Airflow's task log: a whole line now and then, and one at the end."""

    total: float
    _shown = False

    def display(self, *_: object, **__: object) -> None:
        if not self.disable and 0 < self.n < self.total:
            left = self.format_interval(self.format_dict["elapsed"] * (self.total / self.n - 1))
            self._say(f"{int(self.n):,} of {self.total:,}{self.unit}, about {left} left")

    def close(self) -> None:
        if self._shown and not self.disable and round(self.n) >= self.total:
            spent = self.format_interval(self.format_dict["elapsed"])
            self._say(f"{self.total:,}{self.unit} in {spent}")
        self.leave = False
        super().close()

    def _say(self, text: str) -> None:
        self._shown, note = True, f" ({self.postfix})" if self.postfix else ""
        print(f"{self.desc}: {text}{note}", file=sys.stderr, flush=True)


_stage: list[tqdm] = []


def _new_bar(label: str, total: int, unit: str, *, hidden: bool = False) -> tqdm:
    terminal = sys.stderr.isatty()
    return (_Bar if terminal else _Lines)(
        desc=label,
        total=max(1, total),
        unit=f" {unit}",
        bar_format="{l_bar}{bar}| {n:,.0f}/{total:,} [{elapsed}<{remaining}, {rate_fmt}{postfix}]",
        delay=1,
        smoothing=0.05,
        miniters=0,
        file=sys.stderr if terminal else io.StringIO(),
        mininterval=0.2 if terminal else _LINE_SECONDS,
        disable=hidden or not total,
    )


@contextmanager
def bar(label: str, total: int, unit: str) -> Iterator[tqdm]:
    """A bar with a rate and the time left. Work that ends within a second shows none."""
    if _stage:
        yield _stage[-1]
    else:
        with _new_bar(label, total, unit) as own:
            yield own


@contextmanager
def stage(label: str, total: int, unit: str, *, hidden: bool = False) -> Iterator[None]:
    """Inside this, the shards of a stage share one bar, so that its time left is the stage's."""
    with _new_bar(label, total, unit, hidden=hidden) as shared:
        _stage.append(shared)
        try:
            yield
        finally:
            _stage.pop()
