"""Small tasks that no untrained part can do, and that a trained one can do on new queries."""

import random
from itertools import product

import tiny_models
from harness import cli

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
    # Random weights prefer one kind of text or the other. Those of this seed prefer the drafts.
    model = tiny_models.cross_encoder(project.folder / "bert", [*topics, "final report draft"], 2)
    _judged(project.write(documents), {topic: [f"{topic}-final"] for topic in topics})
    return project.init(f"rerank.model={model}")


def part_numbers(project):
    """A list has the query's word and a part number. The relevant sheet has only the number.

    The list's other words lead to decoys, which bury the sheet unless those words are dropped.
    """
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfghjklmnpqrtvwxz", k=7)) for _ in range(340)]
    names, noise = words[:240], words[240:]
    documents = {f"{word}{n}": f"{word} {word} {word}" for word in noise for n in range(5)}
    for n, name in enumerate(names):
        documents[f"list{n}"] = " ".join([name, f"{n}x", *rng.sample(noise, 12)])
        documents[f"sheet{n}"] = f"{n}x" + " filler" * 100
    judgments = {name: [f"sheet{n}"] for n, name in enumerate(names)}
    return _judged(project.write(documents), judgments).init()


def ring_with_contents(project):
    """Pages link to their next three, which resemble any query, and to a dull list of all."""
    colours = ("red", "green", "blue", "yellow", "black", "white")
    animals = ("fox", "owl", "whale", "bee", "camel", "frog")
    places = ("forest", "harbour", "castle", "desert")
    texts = ["The {} {} lives in the {}.".format(*one) for one in product(colours, animals, places)]
    random.Random(0).shuffle(texts)
    documents = {
        f"page{n}": {
            "text": text,
            "links": [*(f"page{(n + step) % len(texts)}" for step in (1, 2, 3)), "contents"],
        }
        for n, text in enumerate(texts)
    }
    documents["contents"] = {"title": "Contents", "text": "Index.", "links": list(documents)}
    settings = "embed.enabled=true", "navigate.beam=1", "synthetic.passages=0"
    return project.write(documents).init(*settings)
