"""Train a part on the current snapshot, keep it as a new version, and measure it."""

import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np

from passagework.corpus import open_snapshot
from passagework.errors import BusyError
from passagework.evaluation.judgments import Judged
from passagework.hashing import digest
from passagework.models import hub
from passagework.models.memo import Memos
from passagework.progress import say
from passagework.reports import page
from passagework.signals.dense import EMBEDDERS
from passagework.signals.doc2query import SETTINGS as EXPAND
from passagework.training import doc2query, navigator, reformulator, reranker, results, walks
from passagework.training.job import Job, Split, base_model
from passagework.training.options import Options
from passagework.workflows import try_generator
from passagework.workspace import trained
from passagework.workspace.files import fresh_folder, remove_tree, sync, write_text
from passagework.workspace.lease import Lease
from passagework.workspace.root import Workspace

# Each has `split` and `train`.
_PARTS: dict[str, ModuleType] = {
    "doc2query": doc2query,
    "reranker": reranker,
    "reformulator": reformulator,
    "navigator": navigator,
}
_MEASURES = {
    "doc2query": try_generator.measure,
    "reranker": reranker.measure,
    "reformulator": reformulator.measure,
    "navigator": navigator.measure,
}


def train(workspace: Workspace, options: Options) -> str:
    """Returns the model's name. A run that was cut short goes on if it is given the same options.

    It takes no build's lease while it trains, so nightly builds go on meanwhile.
    """
    current, recipe = workspace.current(), workspace.recipe()
    workspace.purges.require_finished()
    base = base_model(workspace, recipe, options)
    settings = EXPAND.of(recipe).prompt, recipe.navigate.max_links
    key = digest(options.model_dump(), base and base.revision, *settings)[:12]
    folder = workspace.training / f"{options.part}-{key}"
    lease = Lease(folder / "lease", f"train-{uuid.uuid4().hex[:12]}")
    try:
        lease.acquire(whole_build=True)
    except BusyError:
        raise BusyError(f"This {options.part} is already being trained. Wait for that.") from None
    try:
        with lease.kept():
            snapshot = workspace.snapshot(_snapshot_id(workspace, folder, current.snapshot_id))
            searcher = open_snapshot(workspace, snapshot, Memos())
            name = _run(Job(workspace, recipe, options, base, searcher, folder / snapshot.id))
    finally:
        lease.release()
        if not any(folder.glob("*/*.checkpoint")):  # There is nothing to resume.
            remove_tree(folder)
    remove_tree(folder)
    page.write_report(workspace)
    return name


def _snapshot_id(workspace: Workspace, folder: Path, current: str) -> str:
    """The one that an unfinished run began on, while that is kept."""
    for begun in folder.glob("[0-9]*"):
        if begun.name in workspace.snapshot_ids() and any(begun.glob("*.checkpoint")):
            return begun.name
        remove_tree(begun)
    return current


def _run(job: Job) -> str:
    root, part = job.workspace.root, job.options.part
    job.folder.mkdir(exist_ok=True)
    data: Split = _PARTS[part].split(job)
    say(f"Training on {len(data.training):,} queries, with {len(data.held_out):,} held out.")
    output, note = job.folder / "output", job.folder / "record.json"
    if not (name := _kept_as(root, note)):
        _PARTS[part].train(job, data, fresh_folder(output))
        write_text(note, _record(job, data).model_dump_json(indent=1))
        name = _keep(job.workspace, part, output, note)
    say(f"Measuring {name}.")
    model = hub.pin([name], root)[name]
    record = trained.Record.model_validate_json(note.read_bytes())
    results.add(job, name, record, _MEASURES[part](job, data, model))
    return name


def _kept_as(root: Path, note: Path) -> str | None:
    """The model that an earlier attempt finished, if it did."""
    for folder in trained.folders(root) if note.exists() else ():
        if (folder / trained.RECORD).read_bytes() == note.read_bytes():
            return f"{trained.FOLDER}/{folder.name}"
    return None


def _keep(workspace: Workspace, part: str, output: Path, note: Path) -> str:
    """Under the next number. That of a model that was deleted is not used again."""
    write_text(output / trained.RECORD, note.read_text("utf-8"))
    for path in output.iterdir():
        path.chmod(note.stat().st_mode)  # safetensors writes for its owner alone.
        sync(path)
    models = workspace.root / trained.FOLDER
    models.mkdir(exist_ok=True)
    filed = (workspace.facts / "trained_models").glob(f"{part}-*")
    numbers = [path.stem.rpartition("-")[2] for path in (*models.glob(f"{part}-*"), *filed)]
    name = f"{part}-{max(map(int, filter(str.isdecimal, numbers)), default=0) + 1}"
    output.rename(models / name)
    sync(models)
    return f"{trained.FOLDER}/{name}"


def _record(job: Job, data: Split) -> trained.Record:
    def seen(judged: list[Judged]) -> tuple[trained.Seen, ...]:
        return tuple(
            trained.Seen(query_set=q.query_set, query_id=q.query_id, key=trained.query_key(q.query))
            for q in judged
        )

    base, earlier = job.base, trained.record_of(job.base, job.workspace.root)
    if job.options.part == "navigator":
        base = EMBEDDERS.of(job.searcher.setup)[walks.embedder(job)].model
    documents = job.searcher.catalog.docids(np.array(list(job.documents), dtype=np.int64))
    return trained.Record(
        part=job.options.part,
        created_at=datetime.now(UTC),
        code_version=version("passagework"),
        snapshot_id=job.searcher.folder.name,
        base=base,
        options=job.options.model_dump(exclude={"part"}),
        trained_on=tuple(
            dict.fromkeys(seen(data.training) + (earlier.trained_on if earlier else ()))
        ),
        held_out=seen(data.held_out),
        documents=tuple(sorted({*documents, *(earlier.documents if earlier else ())})),
    )
