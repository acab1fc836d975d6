"""A corpus and its workspace, driven through the command line as a user would."""

import contextlib
import io
import json
import random
from pathlib import Path
from typing import NamedTuple

import passagework
from passagework.cli.main import main
from passagework.reports.database import connect
from passagework.workspace.recipe_file import apply, read_recipe, recipe_text, validate

ANIMALS = {
    "fox": "The red fox hunts mice in the meadow at dusk.",
    "owl": "A barn owl flies silently and hears its prey under the snow.",
    "whale": "Blue whales filter krill from cold ocean water.",
    "bee": "Honey bees dance to tell the hive where the flowers are.",
    "camel": "Camels store fat in their humps to cross the desert.",
}
LOOPBACK = "http://127.0.0.1"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def web_api(tools, rate=1000):
    """The HTTP routes behind their guard, for a client in this process."""
    from passagework.serving import guard, http_front, service

    app = http_front.http_api(service.Service(tools, rate))
    return guard.Guard(app, None, tools.workspace.tokens)


def prose(seed, words=30, vocabulary=300):
    """Sentences of made-up words, some far more common than others."""
    rng = random.Random(seed)
    chosen = [f"w{int(vocabulary * rng.random() ** 2)}x" for _ in range(words)]
    return " ".join(word + "." * (place % 10 == 9) for place, word in enumerate(chosen))


class Project:
    def __init__(self, folder: Path):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.root = folder / "workspace"
        self.corpus = folder / "corpus.jsonl"
        self._judged = []

    def write(self, documents):
        """`documents` maps an id to its text, or to a dict of fields."""
        records = (
            {"_id": docid} | (body if isinstance(body, dict) else {"text": body})
            for docid, body in documents.items()
        )
        self.corpus.write_text("".join(json.dumps(record) + "\n" for record in records))
        return self

    def judge(self, judgments, name="test"):
        """`judgments` maps a query's text to the ids of its relevant documents."""
        queries, qrels = self.folder / "queries.jsonl", self.folder / f"{name}.tsv"
        with queries.open("a") as file:
            file.writelines(json.dumps({"_id": q, "text": q}) + "\n" for q in judgments)
        rows = [f"{query}\t{docid}\t1\n" for query, docids in judgments.items() for docid in docids]
        qrels.write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
        self._judged += ["--queries", queries, "--qrels", qrels]
        return self

    def init(self, *settings, preset="lexical", sources=None):
        # One snapshot from each build, and few generated queries to score, are quicker.
        settings = "publish.early=false", "synthetic.passages=10", *settings
        assignments = [part for setting in settings for part in ("--set", setting)]
        sources = sources or [self.corpus]
        options = ["--source", *sources, "--preset", preset, *self._judged, *assignments]
        outcome = self.run("init", *options)
        assert outcome.status == 0, outcome.err
        return self

    def set(self, *settings):
        path = self.root / "recipe.yaml"
        recipe = read_recipe(path).model_dump(mode="json")
        apply(recipe, settings)
        path.write_text(recipe_text(validate(recipe, "test")))
        return self

    def run(self, command, *arguments):
        return cli(command, self.root, *arguments)

    def act(self, command, action, *arguments, expect=0):
        outcome = cli(command, action, self.root, *arguments)
        assert outcome.status == expect, outcome.err
        return outcome

    def build(self, *flags, expect=0):
        outcome = self.run("build", *flags)
        assert outcome.status == expect, outcome.err
        return outcome

    def status(self):
        return json.loads(self.run("status", "--json").out)

    def search(self, query, k=10, system=None, **options):
        return passagework.open(self.root).search(query, k, system, **options)

    def found(self, query, k=10, system=None, **options):
        return [hit.docid for hit in self.search(query, k, system, **options)]

    def sql(self, query, *parameters):
        with connect(self.root / "reports.duckdb") as db:
            return db.execute(query, parameters).fetchall()

    def latest(self, table, columns="*"):
        """Rows of the newest snapshot, published or not."""
        newest = "(SELECT max(snapshot_id) FROM snapshots)"
        return self.sql(f"SELECT {columns} FROM {table} WHERE snapshot_id = {newest} ORDER BY ALL")

    def computed(self):
        return dict(self.latest("stage_totals", "stage, computed"))

    def score(self, system, measure="nDCG@10", query_set="test"):
        query = "SELECT value FROM leaderboard WHERE system = ? AND measure = ? AND query_set = ?"
        return self.sql(query, system, measure, query_set)[0][0]

    def snapshot(self):
        return Path(self.status()["path"])

    def rankings(self, queries, systems=("bm25",)):
        corpus = passagework.open(self.root)
        return {
            (system, query): [(h.passage_id, h.score) for h in corpus.search(query, 50, system)]
            for system in systems
            for query in queries
        }
