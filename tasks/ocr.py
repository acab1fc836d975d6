"""Recognise the text of images, and of the pages that have none of their own."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, takewhile

from passagework import progress
from passagework.build import budget, pace, scans, shards
from passagework.build.context import Build
from passagework.build.results import Files, Recognised, Shard
from passagework.build.stage import Stage
from passagework.machine import cores
from passagework.ocr import Ocr, OcrError, load_ocr
from passagework.tasks.scan import load_files
from passagework.workers import bounded_map
from passagework.workspace import tables
from passagework.workspace.cache import drop_damaged

_MIN_SHARD_PAGES = 50


def plan(build: Build) -> Recognised:
    """A corpus with no scans gets no shard, and so no process."""
    if build.result(Files).unchanged or budget.waits(build, scans.TIER):
        return Recognised(shards=())
    with tables.database(build.scratch) as db:
        load_files(build, db)
        drop_damaged(scans.pages(build).folder)
        if not (count := scans.list_scans(build, db)):
            return Recognised(shards=())
        pending, whole = tables.sql_file("stages/pending_scans"), Shard(0, count, "pages")
        packed = shards.pack(build, "ocr", db, pending, whole, _MIN_SHARD_PAGES)
    pace.planned(build, "ocr", packed)
    return Recognised(shards=packed)


def run(build: Build, shard: Shard) -> None:
    with build.timed("ocr", shard.number) as stage, scans.pages(build).open_writer() as writer:
        count, rows = shards.unfinished(build, "ocr", shard, scans.pages(build))
        stage.reused = shard.reused + shard.size - count
        if not count or budget.is_spent(build):
            return
        read = partial(_read, load_ocr(build.recipe.language))
        stage.model_loaded()
        budget.start(build)
        # A page for each core at least, so that every build gets further.
        in_time = chain(
            islice(rows, cores()), takewhile(lambda _: not budget.is_spent(build), rows)
        )
        with (
            ThreadPoolExecutor(cores()) as pool,
            progress.bar(f"ocr shard {shard.number}", count, "pages") as bar,
        ):
            for page in bounded_map(pool, read, in_time, ahead=cores()):
                writer.add(page)
                stage.computed += 1
                bar.update()
                pace.advanced(build, "ocr", shard, stage)


def _read(engine: Ocr, page: tables.Row) -> tables.Row:
    try:
        return {"key": page["key"], "recognised": engine.read(page["image"])}
    except OcrError as error:
        return {"key": page["key"], "error": str(error)}


STAGES = (
    Stage(
        "ocr",
        "Recognise the text of scanned pages.",
        (Files,),
        Recognised,
        plan,
        run,
        enabled=lambda build: build.recipe.ocr.enabled,
        runs_model=True,
        stores=(scans.PAGES, scans.DOCUMENTS),
    ),
)
