"""The documents that must never be served or stored again, and the receipts of their erasure."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from passagework.errors import BusyError
from passagework.workspace.files import write_text
from passagework.workspace.journal import Journal

FOLDER = "purges"


class Purges:
    """An order is written before anything is erased, and its receipt after everything is."""

    def __init__(self, root: Path) -> None:
        self._orders = Journal(root / FOLDER / "orders")
        self._receipts = Journal(root / FOLDER / "receipts")

    def count(self) -> int:
        return self._orders.latest()

    def has_more_than(self, count: int) -> bool:
        return self._orders.has(count + 1)

    def docids(self, numbers: Iterable[int] | None = None) -> frozenset[str]:
        numbers = self._orders.numbers() if numbers is None else numbers
        return frozenset(docid for number in numbers for docid in self._order(number)["docids"])

    def last_ordered(self) -> datetime | None:
        return datetime.fromisoformat(self._order(n)["at"]) if (n := self.count()) else None

    def unfinished(self) -> list[int]:
        return [number for number in self._orders.numbers() if not self._receipts.has(number)]

    def require_finished(self) -> None:
        """For whatever would show or copy documents without hiding the purged ones."""
        if self.unfinished():
            raise BusyError("A purge has not finished. If it failed, run `passagework purge DIR`.")

    def order(self, docids: Iterable[str]) -> int:
        text = json.dumps({"at": datetime.now(UTC).isoformat(), "docids": sorted(docids)})
        while not self._orders.append(last := self.count(), text):
            pass
        return last + 1

    def last_receipt(self, docids: set[str]) -> Path:
        """Of one of these documents, or of any if there are none."""
        numbers = [n for n in self._receipts.numbers() if not docids or docids & self.docids([n])]
        return self._receipts.path(numbers[-1])

    def finish(self, numbers: Iterable[int], receipt: dict[str, Any]) -> None:
        for number in numbers:
            write_text(self._receipts.path(number), json.dumps(receipt, indent=2) + "\n")

    def erased_snapshots(self) -> set[str]:
        receipts = (json.loads(path.read_bytes()) for path in self.files("receipts"))
        return {one for receipt in receipts for one in receipt["erased"]["snapshots"]}

    def files(self, kind: str) -> list[Path]:
        """The `orders` or the `receipts`."""
        journal = {"orders": self._orders, "receipts": self._receipts}[kind]
        return [journal.path(number) for number in journal.numbers()]

    def _order(self, number: int) -> dict[str, Any]:
        return dict(json.loads(self._orders.path(number).read_bytes()))
