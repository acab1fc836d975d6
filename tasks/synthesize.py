"""Generate the query set `synthetic`, for a corpus that has no judgments."""

from passagework import schemas
from passagework.build.context import Build
from passagework.build.results import Synthesized, Validated
from passagework.build.searching import open_draft, remembering
from passagework.build.stage import Stage
from passagework.evaluation.judgments import SYNTHETIC, load_judged
from passagework.evaluation.synthetic import excerpt, keywords
from passagework.signals.doc2query import new_questions
from passagework.workspace import tables
from passagework.workspace.tables import Row


def _is_wanted(build: Build) -> bool:
    return not load_judged(build.table("judgments")) or build.recipe.tune.query_set == SYNTHETIC


def run(build: Build) -> Synthesized:
    recipe = build.recipe
    with (
        build.timed("synthesize") as stage,
        build.database("passages", "expansions") as db,
        remembering(build, "synthesize") as memos,
    ):
        previous = build.parent_file(f"{SYNTHETIC}.parquet") if recipe.synthetic.passages else None
        tables.view_as(db, "previous", previous, schemas.SYNTHETIC)
        db.execute(tables.sql_file("stages/sample_passages").format(size=recipe.synthetic.passages))
        kept = list(tables.rows(db, "FROM surviving"))
        if build.plan.erasing:  # A keyword query can have a word from another passage.
            kept = [row for row in kept if row["kind"] != "k"]
        sample = [
            row | {"text": excerpt(schemas.titled(row["title"], row["text"]), row["text_hash"])}
            for row in tables.rows(db, "FROM sampled")
        ]
        queries = _keywords(build, sample, {row["text_hash"] for row in kept if row["kind"] == "k"})
        asked = {row["text_hash"] for row in kept if row["kind"] == "q"}
        # A question must differ from the passage's indexed queries, so it waits for those.
        ready = [r for r in sample if r["queries"] is not None and r["text_hash"] not in asked]
        queries += [_query(row, "q", text) for row, text in new_questions(build, ready, memos)]
        rows = sorted(kept + queries, key=lambda row: row["query_id"])
        tables.write_rows(build.table(SYNTHETIC), schemas.SYNTHETIC, rows)
        stage.computed, stage.reused = len(queries), len(kept)
    return Synthesized()


def _query(passage: Row, kind: str, text: str) -> Row:
    query_id = f"{kind}-{passage['text_hash'][:12]}"
    return passage | {
        "query_set": SYNTHETIC,
        "query_id": query_id,
        "query": text,
        "kind": kind,
        "relevance": 1,
        "model_labelled": True,
    }


def _keywords(build: Build, sample: list[Row], done: set[str]) -> list[Row]:
    index = open_draft(build).lucene
    return [
        _query(row, "k", text)
        for place, row in enumerate(sample)
        if row["text_hash"] not in done
        and (text := keywords(index, row["text"], sample[place - 1]["text"], row["text_hash"]))
    ]


STAGES = (
    Stage(
        "synthesize",
        "Generate queries, lacking any.",
        (Validated,),
        Synthesized,
        run,
        enabled=_is_wanted,
        runs_model=True,
    ),
)
