"""The candidate recipe: some keys that differ from recipe.yaml, and how far it is built."""

from pathlib import Path

from passagework.errors import InputError
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Coverage, Stored

FILE = "candidate.json"


class Candidate(Stored, frozen=True):
    settings: tuple[str, ...]
    """`KEY=VALUE`s, so that other edits of the recipe apply to the candidate too."""
    coverage: tuple[Coverage, ...] | None = None
    """After its last run."""

    @property
    def is_ready(self) -> bool:
        return self.coverage is not None and all(one.is_whole for one in self.coverage)

    @property
    def progress(self) -> str:
        if self.coverage is None:
            return "not built yet"
        lacking = "; ".join(one.label for one in self.coverage if not one.is_whole)
        return lacking or "ready to compare and promote"

    def save(self, root: Path) -> None:
        write_text(root / FILE, self.model_dump_json(indent=2) + "\n")


def read_candidate(root: Path) -> Candidate | None:
    try:
        return Candidate.model_validate_json((root / FILE).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise InputError(f"{root / FILE} is damaged. Delete it, and start again.") from None
