"""Small tasks that no untrained part can do, and that a trained one can do on new queries."""

import random

import tiny_models
from harness import cli

from passagework.ranking.reformulation import POOL

THINGS = [f"thing{n}" for n in range(6)]
NICKNAMES = [f"nick{n}" for n in range(6)]
PLACES = [f"place{n}" for n in range(40)]


def train(project, part, *options, expect=0):
    outcome = cli("train", part, project.root, *options)
    assert outcome.status == expect, outcome.err
    return outcome


def result(project, model, baseline, query_set="test"):
    """The main measure without training, and with it."""
    query = """
        SELECT baseline_value, value FROM training_comparisons
        WHERE model = ? AND baseline = ? AND query_set = ? AND is_main
    """
    (row,) = project.sql(query, f"trained/{model}", baseline, query_set)
    return row


def _judged(project, judgments):
    queries = list(judgments)
    random.Random(0).shuffle(queries)
    for name, some in (("train", queries[60:]), ("test", queries[:60])):
        project.judge({query: judgments[query] for query in some}, name)
    return project


def nicknames(project):
    """Queries call things by nicknames that no document has."""
    pairs = [(n, place) for n in range(len(THINGS)) for place in PLACES]
    project.write({f"{n}-{place}": f"{THINGS[n]} {place}" for n, place in pairs})
    model = tiny_models.t5(project.folder / "t5", THINGS + NICKNAMES + PLACES)
    _judged(project, {f"{NICKNAMES[n]} {place}": [f"{n}-{place}"] for n, place in pairs})
    return project.init(f"expand.model={model}", "expand.queries=3")


def drafts(project):
    """Each topic has three drafts that BM25 likes, and a final text that is the relevant one."""
    topics = [f"topic{n}" for n in range(360)]
    documents = {f"{t}-final": f"{t} final report" for t in topics}
    documents |= {f"{t}-{n}": f"{t} {t} draft" for t in topics for n in range(3)}
    model = tiny_models.cross_encoder(project.folder / "bert", [*topics, "final report draft"])
    _judged(project.write(documents), {topic: [f"{topic}-final"] for topic in topics})
    return project.init(f"rerank.model={model}")


def part_numbers(project):
    """The relevant document lacks the query's word, but has the number of the one that has it.

    That one has many other words, more often, which mislead RM3.
    """
    rng, documents, judgments = random.Random(0), {}, {}
    noise = ["".join(rng.choices("bcdfghjklmnpqrtvwxz", k=7)) for _ in range(40)]
    names = ["".join(rng.choices("bcdfghjklmnpqrtvwxz", k=7)) for _ in range(3 * POOL + 60)]
    for n, name in enumerate(names):
        documents[f"list{n}"] = " ".join([name, f"{n}x", *rng.sample(noise, 3) * 2])
        documents[f"sheet{n}"] = f"{n}x datasheet"
        judgments[name] = [f"sheet{n}"]
    return _judged(project.write(documents), judgments).init()
