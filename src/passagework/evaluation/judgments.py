"""Query sets: queries with their judgments."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from passagework import schemas
from passagework.errors import InputError, PassageworkError
from passagework.evaluation.measures import ANSWERED, PAGE_RECALL
from passagework.indexes.catalog import Catalog
from passagework.judgments.evidence import Evidence, from_json
from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import read_queries
from passagework.judgments.questions import Judgments, read_judgments
from passagework.recipe import Recipe
from passagework.workspace import tables, trained
from passagework.workspace.root import Workspace

SYNTHETIC = "synthetic"
# A workspace's own query sets are folders in this one, each with these files.
FOLDER = "judgments"
QUERIES, QRELS, MODEL_LABELLED = "queries.jsonl", "qrels.tsv", "model-labelled.txt"

_PASSAGE_ID = re.compile(r"(?s)(.+)#(?:0|[1-9][0-9]{0,8})")

type Qrels = dict[str, int]


@dataclass(frozen=True)
class Judged:
    query_set: str
    query_id: str
    query: str
    qrels: Qrels
    model_labelled: bool = False
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """For those of the ids in `qrels` that have any."""

    def for_digest(self, *, evidence: bool = True) -> dict[str, object]:
        """Without evidence, it is what earlier releases stored digests of."""
        shown = evidence and self.evidence
        return {name: value for name, value in vars(self).items() if name != "evidence" or shown}

    def may_have(self, measure: str) -> bool:
        """Whether its judgments are of a kind that the measure needs."""
        found = self.evidence.values()
        if measure == ANSWERED:
            return any(one.has_text for one in found) or any(map(_PASSAGE_ID.fullmatch, self.qrels))
        return measure != PAGE_RECALL or any(one.pages for one in found)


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
        queries = read_queries(queries_file)
        if name in recipe.query_sets:
            found = read_judgments(qrels_file, queries_file)
        else:
            found = Judgments(read_qrels(qrels_file))
        queries, qrels = found.queries | queries, found.qrels
        judged += [
            Judged(name, q, queries[q], qrels[q], labelled, found.evidence.get(q, {}))
            for q in qrels
            if q in queries
        ]
        warnings += found.warnings
        if textless := [one for one in qrels if one not in queries]:
            message = (
                f"{len(textless)} of the {len(qrels)} queries judged in {qrels_file.name} are not "
                f"in {queries_file.name} (such as {textless[0]!r}). The two files may "
                "number their queries differently"
            )
            if len(textless) == len(qrels):
                raise InputError(f"{message}. Give files that use the same query ids.")
            warnings.append(f"{message}, which would make the scores of {name!r} meaningless.")
    _require_measure(recipe, judged)
    return judged, warnings


def _require_measure(recipe: Recipe, judged: list[Judged]) -> None:
    measure, name = recipe.tune.measure, recipe.tune.query_set
    needs = {ANSWERED: "an answer or a passage", PAGE_RECALL: "a page"}.get(measure)
    if needs and not any(one.may_have(measure) for one in judged if name in (None, one.query_set)):
        where = f" in {name!r}" if name else ""
        raise InputError(
            f"tune.measure: {measure} needs judgments that name {needs}, and there is none{where}. "
            "Add them to the qrels, or remove the key."
        )


def _existing(root: Path, name: str, key: str) -> Path:
    path = root / Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"The {key} file {path} does not exist.")
    return path


def save_judged(path: Path, judged: list[Judged]) -> None:
    def rows() -> Iterator[tables.Row]:
        for one in judged:
            for docid, relevance in one.qrels.items():
                evidence = one.evidence[docid].to_json() if docid in one.evidence else None
                yield vars(one) | {"docid": docid, "relevance": relevance, "evidence": evidence}

    tables.write_rows(path, schemas.JUDGMENTS, rows())


def load_judged(path: Path) -> list[Judged]:
    judged: dict[tuple[str, str], Judged] = {}
    for row in tables.read_rows(path):
        key = row["query_set"], row["query_id"]
        one = judged.setdefault(key, Judged(*key, row["query"], {}, row["model_labelled"]))
        one.qrels[row["docid"]] = row["relevance"]
        if stored := row.get("evidence"):
            one.evidence[row["docid"]] = from_json(stored)
    return list(judged.values())


def naming(docids: Set[str], workspace: Workspace) -> Callable[[str], bool]:
    """A test of whether a judged id is that of one of these documents, or of a passage in one."""

    @cache
    def current() -> Catalog | None:
        try:
            return Catalog(workspace.snapshot(workspace.current().snapshot_id).folder)
        except (PassageworkError, OSError, ValueError):
            return None  # It is missing or damaged.

    def names(judged_id: str) -> bool:
        if (match := _PASSAGE_ID.fullmatch(judged_id)) and match[1] in docids:
            catalog = current()
            return judged_id in docids or catalog is None or catalog.find(judged_id) is None
        return judged_id in docids

    return names


def without_purged(judged: Iterable[Judged], workspace: Workspace) -> list[Judged]:
    """A query whose only relevant documents were purged goes with them."""
    kept, is_purged = [], naming(workspace.purges.docids(), workspace)
    for one in judged:
        qrels = {docid: grade for docid, grade in one.qrels.items() if not is_purged(docid)}
        # An answer that a query's documents share may be quoted from the purged one.
        erased = [found for docid, found in one.evidence.items() if docid not in qrels]
        left = {d: found.less_texts(erased) for d, found in one.evidence.items() if d in qrels}
        if qrels == one.qrels or any(grade > 0 for grade in qrels.values()):
            evidence = {docid: found for docid, found in left.items() if any(found)}
            kept.append(replace(one, qrels=qrels, evidence=evidence))
    return kept


def untrained(judged: Iterable[Judged], *snapshots: Path) -> list[Judged]:
    """Without the queries that a model of one of these snapshots was trained on."""
    seen = set().union(*map(trained.unfit_queries, snapshots))
    return [one for one in judged if not seen or trained.query_key(one.query) not in seen]


def document_id(judged_id: str, catalog: Catalog) -> str:
    """For a passage's id, that of its document. An id that a document has itself stands."""
    match = _PASSAGE_ID.fullmatch(judged_id)
    if match and catalog.find(judged_id) is None and catalog.find(match[1]) is not None:
        return match[1]
    return judged_id


def resolve(qrels: Mapping[str, int], catalog: Catalog) -> Qrels:
    """Move the judgments of passages and of collapsed duplicates to the documents that are kept."""
    resolved: Qrels = {}
    for docid, relevance in qrels.items():
        kept = catalog.kept_id(document_id(docid, catalog))
        resolved[kept] = max(relevance, resolved.get(kept, relevance))
    return resolved
