"""Query sets: queries with their judgments."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from pathlib import Path

from passagework import schemas
from passagework.errors import InputError
from passagework.indexes.catalog import Catalog
from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import read_queries
from passagework.recipe import Recipe
from passagework.workspace import tables, trained

SYNTHETIC = "synthetic"
# A workspace's own query sets are folders in this one, each with these files.
FOLDER = "judgments"
QUERIES, QRELS, MODEL_LABELLED = "queries.jsonl", "qrels.tsv", "model-labelled.txt"

type Qrels = dict[str, int]


@dataclass(frozen=True)
class Judged:
    query_set: str
    query_id: str
    query: str
    qrels: Qrels
    model_labelled: bool = False


def read_judged(recipe: Recipe, root: Path) -> tuple[list[Judged], list[str]]:
    """The judged queries of the recipe and of the workspace's own sets, and warnings about them."""
    sets = {
        name: (
            _existing(root, str(recipe.queries), "queries"),
            _existing(root, path, "qrels"),
            recipe.model_labelled,
        )
        for name, path in recipe.query_sets.items()
    }
    for qrels_file in sorted((root / FOLDER).glob(f"*/{QRELS}")):
        folder = qrels_file.parent
        if folder.name in (SYNTHETIC, *sets):
            raise InputError(f"The name of the query set {folder} is taken. Rename the folder.")
        sets[folder.name] = folder / QUERIES, qrels_file, (folder / MODEL_LABELLED).exists()
    if recipe.tune.query_set not in (None, SYNTHETIC, *sets):
        wanted, known = recipe.tune.query_set, ", ".join([*sets, SYNTHETIC])
        raise InputError(f"tune.query_set: there is no query set {wanted!r}. There are: {known}.")

    judged, warnings = [], []
    for name, (queries_file, qrels_file, labelled) in sets.items():
        queries, qrels = read_queries(queries_file), read_qrels(qrels_file)
        judged += [Judged(name, q, queries[q], qrels[q], labelled) for q in qrels if q in queries]
        if textless := [one for one in qrels if one not in queries]:
            message = (
                f"{len(textless)} of the {len(qrels)} queries judged in {qrels_file.name} are not "
                f"in {queries_file.name} (such as {textless[0]!r}). The two files may "
                "number their queries differently"
            )
            if len(textless) == len(qrels):
                raise InputError(f"{message}. Give files that use the same query ids.")
            warnings.append(f"{message}, which would make the scores of {name!r} meaningless.")
    return judged, warnings


def _existing(root: Path, name: str, key: str) -> Path:
    path = root / Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"The {key} file {path} does not exist.")
    return path


def save_judged(path: Path, judged: list[Judged]) -> None:
    def rows() -> Iterator[tables.Row]:
        for one in judged:
            for docid, relevance in one.qrels.items():
                yield vars(one) | {"docid": docid, "relevance": relevance}

    tables.write_rows(path, schemas.JUDGMENTS, rows())


def load_judged(path: Path) -> list[Judged]:
    judged: dict[tuple[str, str], Judged] = {}
    for row in tables.read_rows(path):
        key = row["query_set"], row["query_id"]
        one = judged.setdefault(key, Judged(*key, row["query"], {}, row["model_labelled"]))
        one.qrels[row["docid"]] = row["relevance"]
    return list(judged.values())


def without_documents(judged: Iterable[Judged], docids: Set[str]) -> list[Judged]:
    """A query whose only relevant documents these were goes with them."""
    kept = []
    for one in judged:
        qrels = {docid: grade for docid, grade in one.qrels.items() if docid not in docids}
        if qrels == one.qrels or any(grade > 0 for grade in qrels.values()):
            kept.append(replace(one, qrels=qrels))
    return kept


def untrained(judged: Iterable[Judged], *snapshots: Path) -> list[Judged]:
    """Without the queries that a model of one of these snapshots was trained on."""
    seen = set().union(*map(trained.unfit_queries, snapshots))
    return [one for one in judged if not seen or trained.query_key(one.query) not in seen]


def resolve(qrels: Mapping[str, int], catalog: Catalog) -> Qrels:
    """Move each collapsed duplicate's judgment to the document that was kept for it."""
    resolved: Qrels = {}
    for docid, relevance in qrels.items():
        kept = catalog.kept_id(docid)
        resolved[kept] = max(relevance, resolved.get(kept, relevance))
    return resolved
