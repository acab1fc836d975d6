"""Scanned pages: where their images and their recognised text are kept, and how they join up."""

from dataclasses import replace

import pyarrow as pa

from passagework import schemas
from passagework.build import budget, caches, rows
from passagework.build.context import Build
from passagework.machine import cores
from passagework.ocr import engine_id, with_pages
from passagework.parsing.files import VERSION
from passagework.parsing.records import Scan
from passagework.reports.formats import counted
from passagework.workspace import tables
from passagework.workspace.cache import Cache, Store, drop_damaged, keyed
from passagework.workspace.manifest import Coverage, Tier

# By the hash of a page's image.
PAGES = keyed("ocr", recognised=pa.string(), error=pa.string())
# By the record, and the pages of it that were known.
DOCUMENTS = Store("scanned", schemas.RECORDS)
TIER = Tier.SCANS
_PAGE_SECONDS = 11  # On one core.
WAITS, NEEDS = "waits for OCR", "needs OCR"
_REASONS = {
    "waiting": f"{WAITS}: the next build goes on with it",
    "off": f"{NEEDS}: set ocr.enabled to true",
}


def pages(build: Build) -> Cache:
    """With OCR off, this is a cache that nothing fills."""
    return build.cache(PAGES, build.recipe.ocr.enabled and engine_id(build.recipe.language))


def list_scans(build: Build, db: tables.Database) -> int:
    """Make the table `scans` of the pages in the table `files`. Returns their number."""
    caches.parsed(build.workspace).view(db, "stored")
    pages(build).view(db, "ocr")
    db.execute(tables.sql_file("stages/scans"), ["waiting" if build.recipe.ocr.enabled else "off"])
    return int(tables.scalar(db, "SELECT count(*) FROM scans"))


def view_parsed(build: Build, db: tables.Database) -> Coverage | None:
    """Show the parse cache as `parsed`, with each scanned page that is known in its place."""
    if not (count := list_scans(build, db)):
        db.execute("CREATE VIEW parsed AS FROM stored")
        return None
    cache = build.cache(DOCUMENTS, pages(build).folder.name, VERSION)
    drop_damaged(cache.folder)
    cache.view(db, "joined")
    db.execute(tables.sql_file("stages/scanned_documents"))
    with cache.open_writer() as writer:
        for row in tables.rows(db, "FROM unjoined"):
            writer.add(_joined(row))
    cache.view(db, "joined")
    db.execute(tables.sql_file("stages/with_scans"))
    # Only what is known is claimed: a snapshot that waits for a page does not hold its document,
    # so a purge would leave that snapshot, and with it the claim.
    known = "SELECT DISTINCT docid, image_hash AS key FROM scans WHERE state IN ('read', 'failed')"
    tables.write_query(db, build.uses_file(pages(build).folder.name, "collect"), known)
    tables.write_query(
        db,
        build.uses_file(cache.folder.name, "collect"),
        "SELECT docid, version AS key FROM versions",
    )
    waiting = _report(build, db)
    if not build.recipe.ocr.enabled:
        return None
    counts: tables.Row = {"unit": "pages", "passages": count, "covered": count - waiting}
    ahead: tables.Row = {"tier": TIER, "title": "OCR", "rate": cores() / _PAGE_SECONDS}
    return Coverage(stage="ocr", target="", signal="", **counts, **ahead)


def _joined(row: tables.Row) -> tables.Row:
    scanned = row["pages"]
    document = replace(
        rows.document_of(row), scans=tuple(Scan(p["page"], p["start"], b"") for p in scanned)
    )
    document = with_pages(
        document, {p["page"]: p["recognised"] for p in scanned if p["recognised"]}
    )
    place = {"key": row["version"], "path": row["path"], "record": row["record"]}
    if document.text.strip():
        return place | rows.content(document)
    states = {page["state"] for page in scanned}
    reasons = [_REASONS[state] for state in states & _REASONS.keys()]
    reasons += [page["error"] for page in scanned if page["error"]]
    # Until OCR has seen it, its last version is served.
    return place | {
        "reason": [*reasons, "empty: OCR found no text"][0],
        "unreadable": bool(states & _REASONS.keys()),
    }


def _report(build: Build, db: tables.Database) -> int:
    """Name the pages that were not read. Returns the number that wait."""
    unread = "SELECT docid, page, state, error FROM scans WHERE state <> 'read' ORDER BY ALL"
    tables.write_query(db, build.fact_file("unread_pages", "collect"), unread)
    summary = f"SELECT state, count(*), min((docid, page)) FROM ({unread}) GROUP BY state"
    why = {"waiting": "the budget ran out", "off": "ocr.enabled is false", "failed": "OCR failed"}
    if budget.waits(build, TIER):
        why["waiting"] = "OCR comes in the next step"
    found = db.execute(summary).fetchall()
    for state, count, (docid, page) in found:
        build.warn(
            f"{counted(count, 'scanned page')} not read, as {why[state]}. The first is "
            f"page {page} of {docid!r}, and the table `unread_pages` names them all."
        )
    return sum(count for state, count, _ in found if state == "waiting")
