"""Generate the query set `synthetic`, for a corpus that has no judgments."""

from contextlib import closing

from passagework import progress, schemas
from passagework.build.context import Build
from passagework.build.searching import open_draft, remembering
from passagework.evaluation.judgments import SYNTHETIC, load_judged
from passagework.evaluation.synthetic import excerpt, keywords
from passagework.hashing import digest
from passagework.models.doc2query import load_generator
from passagework.models.memo import Answer, Memos
from passagework.workspace import tables
from passagework.workspace.tables import Row

# Spares, in case the first is one of the passage's indexed queries.
_QUESTIONS = 3


def run(build: Build) -> None:
    recipe = build.recipe
    if load_judged(build.table("judgments")) and recipe.tune.query_set != SYNTHETIC:
        return
    with (
        build.timed("synthesize") as stage,
        build.database("passages", "expansions") as db,
        remembering(build, "synthesize") as memos,
    ):
        previous = build.parent_file(f"{SYNTHETIC}.parquet") if recipe.synthetic.passages else None
        tables.view_or_empty(db, "previous", previous, schemas.SYNTHETIC)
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
        ready = [row for row in sample if row["queries"] is not None]
        queries += _questions(build, [row for row in ready if row["text_hash"] not in asked], memos)
        rows = sorted(kept + queries, key=lambda row: row["query_id"])
        tables.write_rows(build.table(SYNTHETIC), schemas.SYNTHETIC, rows)
        stage.computed, stage.reused = len(queries), len(kept)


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


def _questions(build: Build, sample: list[Row], memos: Memos) -> list[Row]:
    if not (generator := build.setup.generator):
        return []
    spec = generator.model_copy(update={"seed": generator.seed + 1, "queries": _QUESTIONS})
    texts = {digest(row["text"]): row["text"] for row in sample}

    def generate(keys: list[str]) -> list[Answer]:
        answers: list[Answer] = []
        with (
            closing(load_generator(spec, build.runtime)) as model,
            progress.bar("synthesize", len(keys), "passages") as bar,
        ):
            for expansion in model.generate([texts[key] for key in keys]):
                answers.append((expansion.queries, 0))
                bar.update()
        return answers

    written = dict(zip(texts, memos.get("questions", spec, list(texts), generate), strict=True))
    queries = []
    for row in sample:
        indexed = {query.lower() for query in row["queries"] or ()}
        unseen = [q for q in written[digest(row["text"])][0] if q.lower() not in indexed]
        queries += [_query(row, "q", question) for question in unseen[:1]]
    return queries
