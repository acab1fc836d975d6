"""Stopping a generating model that says nothing of use, before its outputs are cached."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

from passagework.errors import InputError
from passagework.workspace.manifest import Model

_GROUP = 16
# Validation would refuse a corpus with half as many passages that have nothing.
_SAMPLE, _MOST_EMPTY = 200, 0.2
# Any working model has something to say of each of these, and not the same thing.
_CONTROLS = (
    "Tides rise and fall twice a day because the moon pulls on the oceans. They are highest "
    "at new and full moon, when the sun pulls along the same line.",
    "Staff may carry five days of unused leave into the next year. A manager must approve any "
    "more than that before the end of November.",
    "The backup job copies the database to another region every night. A restore takes about "
    "forty minutes, and needs the key from the vault.",
)
_ADVICE = (
    " If it reasons first, turn that off or give it more tokens under its `request` in the "
    "recipe's `servers`, for example {max_tokens: 2000}."
)


class Watch:
    """A few odd passages must not stop every build, so the controls decide where there is doubt."""

    def __init__(
        self, model: Model, what: str, ask: Callable[[Sequence[str]], Iterable[str]]
    ) -> None:
        """`ask` gives all that the model says of each text, which may be nothing."""
        self._model, self._what, self._ask = model, what, ask
        self._seen = self._empty = self._trusted_until = 0

    def passed[T](self, outputs: Iterable[T], said: Callable[[T], str]) -> Iterator[T]:
        for group in batched(outputs, _GROUP):
            counts = Counter(map(said, group))
            self._seen += len(group)
            self._empty += counts[""]
            if self._seen >= _SAMPLE and self._empty > _MOST_EMPTY * self._seen:
                self._stop(f"no {self._what} for {self._empty} of {self._seen} passages")
            commonest, times = counts.most_common(1)[0]
            is_odd = times * 2 > len(group) and (times > 1 or not commonest)
            if is_odd and self._seen > self._trusted_until:
                self._try_controls()
                self._trusted_until = self._seen + _SAMPLE
            yield from group

    def _try_controls(self) -> None:
        said = list(self._ask(_CONTROLS))
        if said.count("") > 1:
            self._stop(f"no {self._what} even for plain texts")
        if len(set(said)) == 1:
            self._stop(f"{said[0][:80]!r} for every text")

    def _stop(self, fault: str) -> None:
        raise InputError(
            f"{self._model.name} wrote {fault}, so the stage was stopped and its last replies were "
            f"not kept. Check the model and its prompt.{_ADVICE * bool(self._model.endpoint)}"
        )
