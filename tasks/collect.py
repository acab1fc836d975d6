"""Gather the parsed records into one corpus, and end the run here if nothing has changed."""

from collections import Counter
from itertools import chain

from passagework import schemas
from passagework.build import budget, caches, duplicates, scans, steps, unchanged
from passagework.build.context import Build
from passagework.build.part_writing import write_table
from passagework.build.results import Documents, Files, Recognised
from passagework.build.stage import NothingToDo, Stage
from passagework.errors import UnreachableError
from passagework.mirror.sending import send_rules
from passagework.parsing.reasons import SKIPPED, group
from passagework.progress import say
from passagework.reports import facts, page
from passagework.sources.remote import without_secrets
from passagework.tasks.scan import listing_file, load_files
from passagework.terminal import one_line
from passagework.workspace import newer_fields, tables
from passagework.workspace.cache import drop_damaged
from passagework.workspace.manifest import SourceCounts
from passagework.workspace.parts import Table, view_or_empty

_GROUPS_SHOWN = 20
_EXCUSED = {*SKIPPED, schemas.PURGED, scans.WAITS, scans.NEEDS}


def run(build: Build) -> Documents:
    plan = build.plan
    if build.result(Files).unchanged:
        raise _unchanged(build)
    with (
        build.timed("collect") as stage,
        tables.database(build.scratch, listing=listing_file(build)) as db,
    ):
        load_files(build, db)
        if not build.variant:  # The ledger says what the last build read.
            tables.write_query(db, build.workspace.cache / caches.LEDGER, "FROM files")
        paths = [source.path for source in build.recipe.sources]
        same_files = build.declare(
            "files",
            plan.settings,
            paths,
            tables.fingerprint(db, "SELECT source, name, key FROM files"),
            tables.fingerprint(db, "SELECT source, name, reason FROM listing WHERE reason NOTNULL"),
        )
        trusted = tables.scalar(db, "SELECT count(*) FILTER (NOT trusted) = 0 FROM files")
        if plan.parent and same_files and not plan.has_work:
            unchanged.remember(build, plan.parent.snapshot_id, trusted=trusted)
            raise _unchanged(build)

        sources = "SELECT *, list_contains($2, source) AS feed FROM unnest($1) WITH ORDINALITY"
        db.execute(
            f"CREATE TABLE sources AS {sources} t(source, rank)", [paths, build.recipe.feeds]
        )
        tables.texts(db, "purged", "docid", build.workspace.purges.docids())
        scanned = scans.view_parsed(build, db)
        view_or_empty(db, "previous", previous := build.parent_table("documents"), "documents")
        db.execute(tables.sql_file("stages/choose_documents"))
        _require_whole_feeds(db)
        read = tables.fingerprint(db, "SELECT content_hash, source, path, stale FROM chosen")
        rejects = tables.fingerprint(db, "SELECT source, path, kind FROM rejected")
        same_content = build.declare("content", plan.settings, read, rejects)
        if plan.parent and same_content and not plan.has_work:
            unchanged.remember(build, plan.parent.snapshot_id, trusted=trusted)
            raise _unchanged(build)
        unchanged.remember(build, plan.snapshot_id, trusted=trusted)

        for folder in build.workspace.cache.glob("*-*"):
            drop_damaged(folder)
        duplicates.find(build, db)
        db.execute(tables.sql_file("stages/collapse_duplicates"))
        kept = tables.fingerprint(db, "SELECT content_hash, source, path, stale FROM kept")
        if not build.inherit_table("documents", kept):
            _write_documents(build, db, previous)
        aliases = (
            "SELECT docid, duplicate_of AS kept FROM duplicates WHERE collapsed ORDER BY docid"
        )
        tables.write_query(db, build.table("aliases"), aliases)
        if previous is not None:
            changes = tables.sql_file("stages/document_changes")
            tables.write_query(db, build.fact_file("document_changes", "collect"), changes)
        stage.computed = (counts := _report(build, db)).read
    if (
        not counts.documents
        and scanned
        and not scanned.is_whole
        and budget.waits(build, scans.TIER)
    ):
        steps.go_on(build, [scanned])
        raise NothingToDo("Every document is a scan, so there is nothing to publish before OCR.")
    return counts.model_copy(update={"scanned": scanned})


def _write_documents(build: Build, db: tables.Database, previous: Table | None) -> None:
    previous = None if build.plan.options.full else previous
    same = "kept SEMI JOIN previous USING (docid, content_hash, source, path, stale)"
    db.execute(f"CREATE TABLE same AS SELECT docid FROM {same} WHERE {previous is not None}")
    db.execute("CREATE TABLE added AS SELECT docid, key FROM kept ANTI JOIN same USING (docid)")
    caches.parsed(build.workspace).narrow(db, "stored", "FROM added")
    batches = chain.from_iterable(
        tables.batches(db, f"FROM {view} SEMI JOIN added USING (docid)")
        for view in ("fresh_documents", "stale_documents")
    )
    write_table(build, db, "documents", previous, "FROM same", batches)


def _require_whole_feeds(db: tables.Database) -> None:
    """What cannot be read may be a deletion."""
    feeds = "SEMI JOIN (FROM sources WHERE feed) USING (source)"
    unread = "kind = 'unreadable' OR regexp_matches(reason, '^bad (line|row):')"
    query = f"SELECT source, place(path, record), reason FROM rejected {feeds} WHERE {unread}"
    for source, path, reason in db.execute(f"{query} LIMIT 1").fetchall():
        raise UnreachableError(
            f"The feed {without_secrets(source)} has a gap at {path} ({reason}). Nothing was "
            "built: wait until the file is whole, or replace it."
        )


def _unchanged(build: Build) -> NothingToDo:
    assert build.plan.parent is not None
    current, workspace = build.plan.parent.snapshot_id, build.workspace
    if build.plan.settles:
        if newer_fields.path_of(workspace, current).exists():
            newer_fields.forget(workspace, current)
            send_rules(workspace, build.recipe)
        if facts.lapse_refusal(workspace, build.scratch):
            page.write_report(workspace)
    return NothingToDo(f"Nothing changed, so nothing was published. {current} is current.")


def _report(build: Build, db: tables.Database) -> Documents:
    """Record what was read."""
    for table in ("rejects", "duplicates", "source_counts"):
        tables.write_query(db, build.fact_file(table, "collect"), f"FROM {table}")
    counts = list(tables.rows(db, "FROM source_counts"))
    total: tables.Row = {
        name: sum(row[name] for row in counts) for name in ("read", "rejected", "stale")
    }
    documents = len(build.stored("documents"))
    say(f"Read {total['read']:,} records: {documents:,} documents, {total['rejected']:,} rejected.")
    excused = _say_rejects(db)
    sources = {
        row["source"]: SourceCounts(
            documents=row["documents"] + row["collapsed"],
            rejected=row["rejected"] - row["collapsed"] - excused[row["source"]],
        )
        for row in counts
    }

    if total["stale"]:
        build.warn(f"{total['stale']:,} documents could not be read and keep their last version.")
    return Documents(documents=documents, sources=sources, **total)


def _say_rejects(db: tables.Database) -> Counter[str]:
    """Returns, for each source, the number that are no sign of damage."""
    counts, excused, examples = Counter[str](), Counter[str](), dict[str, str]()
    for row in tables.rows(db, "SELECT source, reason, origin FROM rejects"):
        counts[name := group(row["reason"])] += 1
        excused[row["origin"]] += name in _EXCUSED
        examples.setdefault(name, row["source"] + f": {row['reason']}".removeprefix(f": {name}"))
    for name, count in counts.most_common(_GROUPS_SHOWN):
        say(f"  {count:>7,}  {name}, such as {one_line(examples[name])[:240]}")
    if rest := counts.most_common()[_GROUPS_SHOWN:]:
        say(f"  {sum(count for _, count in rest):>7,}  for {len(rest):,} other reasons")
    if counts.total() > len(counts):
        say("  The table `rejects` in reports.duckdb lists them all.")
    return excused


STAGES = (
    Stage(
        "collect",
        "Gather the corpus. Stop if nothing changed.",
        (Files, Recognised),
        Documents,
        run,
        stores=(caches.SIGNATURES,),
    ),
)
