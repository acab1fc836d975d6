"""Writing a workspace's own query sets, which `read_judged` then finds."""

import csv
import json
import re
from pathlib import Path
from typing import Self

from passagework.errors import InputError
from passagework.evaluation.judgments import FOLDER, MODEL_LABELLED, QRELS, QUERIES, SYNTHETIC
from passagework.evaluation.pooling import Pair
from passagework.hashing import digest
from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import read_queries
from passagework.workspace.files import replacing, write_text
from passagework.workspace.root import Workspace

_WAYS_OUT = "Choose another --name, or give --replace to discard the set."


def logged_id(query: str) -> str:
    """It depends only on the text, so that judgments outlast an export of the query log."""
    return f"log-{digest(query)[:12]}"


def _judge_of(folder: Path) -> str | None:
    marker = folder / MODEL_LABELLED
    return marker.read_text("utf-8").strip() if marker.exists() else None


class OwnSet:
    """Grows by the grades of one judge: `model`, or people if that is None."""

    def __init__(self, workspace: Workspace, name: str, model: str | None, replace: bool) -> None:
        if not re.fullmatch(r"\w[\w .()+-]{0,63}", name):
            raise InputError(f"{name!r} cannot name a query set. Give a plain word with --name.")
        if name in (SYNTHETIC, *workspace.recipe().query_sets):
            raise InputError(f"The name {name!r} is taken. Choose another with --name.")
        self.folder = folder = workspace.root / FOLDER / name
        self.queries: dict[str, str] = {}
        self.qrels: dict[str, dict[str, int]] = {}
        self._model, self._replace = model, replace
        if (folder / QRELS).exists() and not replace:
            if (judge := _judge_of(folder)) != model:
                whose = "people" if judge is None else f"the model {judge}"
                raise InputError(f"{folder} holds judgments by {whose}. {_WAYS_OUT}")
            self.queries, self.qrels = read_queries(folder / QUERIES), read_qrels(folder / QRELS)

    @classmethod
    def stored(cls, workspace: Workspace, name: str) -> Self:
        return cls(workspace, name, _judge_of(workspace.root / FOLDER / name), replace=False)

    def add(self, pair: Pair, grade: int) -> None:
        """Raises rather than change a query or a grade that the set has."""
        known = self.queries.setdefault(pair.query_id, pair.query)
        if known.split() != pair.query.split():
            problem = f"query {pair.query_id!r} is {known[:60]!r}, not {pair.query[:60]!r}"
            raise InputError(f"In {self.folder}, {problem}. {_WAYS_OUT}")
        earlier = self.qrels.setdefault(pair.query_id, {}).setdefault(pair.docid.strip(), grade)
        if earlier != grade:
            problem = f"query {pair.query_id!r} grades {pair.docid!r} {earlier}, not {grade}"
            raise InputError(f"In {self.folder}, {problem}. {_WAYS_OUT}")

    def save(self) -> None:
        """A set exists once its qrels do, so they are written last."""
        if self._replace:
            (self.folder / QRELS).unlink(missing_ok=True)
        if self._model is None:
            (self.folder / MODEL_LABELLED).unlink(missing_ok=True)
        else:
            write_text(self.folder / MODEL_LABELLED, f"{self._model}\n")
        lines = (
            json.dumps({"_id": query_id, "text": text}, ensure_ascii=False) + "\n"
            for query_id, text in self.queries.items()
        )
        write_text(self.folder / QUERIES, "".join(lines))
        with (
            replacing(self.folder / QRELS) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow(["query-id", "corpus-id", "score"])
            for query_id, grades in self.qrels.items():
                writer.writerows([query_id, *graded] for graded in grades.items())
