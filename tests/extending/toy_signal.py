"""A signal that finds words spelled backwards. The test copies this file into signals/."""

import json
from typing import Literal

import numpy as np
import pyarrow as pa

from passagework.build import coverage
from passagework.build.job import Job, texts
from passagework.build.job_stages import index_stage, model_stage
from passagework.build.probes import DEPTH
from passagework.build.signal import Signal
from passagework.indexes.ranked import ranked
from passagework.models.memo import memo
from passagework.settings import Key, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Model


class ToySettings(Settings):
    enabled: bool = False


class Backwards(Retriever):
    kind: Literal["toy"] = "toy"


class Speller:
    def __init__(self, *_):
        self.words = lambda text: text.lower().replace(".", "").split()


SETTINGS = Key("toy", ToySettings, ToySettings())
MODEL = Model(name="speller", revision="1")
WORDS = keyed("toy", words=pa.list_(pa.string()))
ASKED = memo("toy_queries", pa.list_(pa.string()))
MEASURES = "SELECT 1 AS size, true AS finite FROM passages JOIN cached ON key = text_hash"


def jobs(recipe, setup):
    def load(runtime, stack):
        return lambda rows: ({"words": Speller().words(text)} for text in texts(rows))

    return [Job(WORDS, (MODEL,), MODEL, load, MEASURES, "toy")] * SETTINGS.of(recipe).enabled


def write_index(build, job, db):
    db.execute(tables.sql_file("stages/passage_rows"))
    rows = db.execute("SELECT row, words FROM rows JOIN cached ON key = text_hash").fetchall()
    write_text(build.draft / "toy.json", json.dumps(rows))
    return len(rows)


def open_index(searcher):
    return searcher.once("toy", lambda: json.loads((searcher.folder / "toy.json").read_bytes()))


def find(searcher, words, depth, allowed=None):
    counts = {row: len({*words} & {*own}) for row, own in open_index(searcher)}
    rows = [row for row in counts if counts[row] and (not allowed or allowed.mask[row])]
    return ranked(np.array(rows), np.array([counts[row] for row in rows])).top(depth)


SPELL = model_stage("toy", "Split passages into words.", jobs)


class Toy(Signal):
    settings, retriever, sparse, folders = (SETTINGS,), Backwards, True, ("toy",)
    stages = SPELL, index_stage("toy_index", "List them.", write_index, SPELL)
    stores = WORDS, ASKED

    def retrievers(self, recipe):
        return (Backwards(),) * SETTINGS.of(recipe).enabled

    def search(self, searcher, retriever, query, depth):
        def spell(model, asked):
            return [model.words(text[::-1]) for text in asked]

        (words,) = query.models.ask(ASKED, Speller, MODEL, [query.question], spell)
        return find(searcher, words, depth, query.allowed)

    def probes(self, prober):
        for job in coverage.begun(prober.build, jobs):
            size = len(open_index(prober.searcher))
            yield prober.by_output(
                "toy", size, job, lambda r: find(prober.searcher, r["words"], DEPTH)
            )


SIGNAL = Toy()
