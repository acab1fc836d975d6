"""A set of passages that a search is confined to."""

from collections.abc import Callable
from typing import Any

import numpy as np


class Allowed:
    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        """By catalog row."""
        self.count = int(np.count_nonzero(mask))
        self._forms: dict[object, Any] = {}

    def as_for[T](self, index: object, make: Callable[[], T]) -> T:
        """The set in an index's own form, which is made once."""
        if index not in self._forms:
            self._forms[index] = make()
        return self._forms[index]
