"""The queries to train on, and those to hold out."""

from collections import Counter

import numpy as np

from passagework.errors import InputError
from passagework.evaluation.judgments import SYNTHETIC, Judged, load_judged, resolve
from passagework.evaluation.synthetic import excerpt, keywords
from passagework.hashing import digest
from passagework.indexes.allowed import Allowed
from passagework.ranking.searcher import Searcher
from passagework.signals.doc2query import indexed_queries
from passagework.training.job import Job, Split
from passagework.workspace import trained

MIN_TRAINING = 40
_MIN_HELD_OUT = 10
_ONE_IN = 5


def is_held_out(name: str) -> bool:
    """One in five, and the same ones for every part and seed, so trained parts can be combined."""
    return int(digest("held out", name), 16) % _ONE_IN == 0


def split(job: Job, needed: int = MIN_TRAINING) -> Split:
    searcher, options = job.searcher, job.options
    judged = load_judged(searcher.folder / "judgments.parquet")
    source = _source(judged, options.query_set)
    own = [one for one in judged if one.query_set == source and relevant(searcher, one)]
    own_held = [is_held_out(trained.query_key(one.query)) for one in own]
    generated = _generated(job, options.generated)
    generated_held = [is_held_out(*one.qrels) for one in generated]
    pairs = list(zip(own + generated, own_held + generated_held, strict=True))
    training = [one for one, held in pairs if not held]

    seen = {trained.query_key(one.query) for one in training}
    seen |= trained.unfit_queries(searcher.folder)
    seen |= trained.trained_queries([job.base], job.workspace.root)

    def unseen(queries: list[Judged]) -> list[Judged]:
        return [one for one in queries if trained.query_key(one.query) not in seen]

    watched = unseen([one for one, held in pairs if held])
    if len(training) < needed or len(watched) < _MIN_HELD_OUT:
        remedies = ["Judge more queries (`passagework judge`) and build"]
        remedies += ["name a set with --query-set"] * bool(judged and not options.query_set)
        remedies += ["add some with --generated N"] * (options.part != "doc2query")
        raise InputError(
            f"Too little data for a {options.part}: {len(training):,} queries to train on and "
            f"{len(watched):,} to hold out, where {needed} and {_MIN_HELD_OUT} are needed, or "
            f"about {needed * 3 // 2} with a relevant document in the corpus. "
            f"{', or '.join(remedies)}."
        )
    return Split(training, watched, unseen([one for one in judged if one.query_set != source]))


def _source(judged: list[Judged], wanted: str | None) -> str | None:
    """A set that is named for training, or else the largest. Never a test set, unless asked."""
    sizes = Counter(one.query_set for one in judged)
    if wanted and wanted not in sizes:
        known = ", ".join(sizes) or "none"
        raise InputError(f"The current snapshot has no judged set {wanted!r}. It has: {known}.")
    names = [name for name in sorted(sizes) if "test" not in name.lower()]
    return wanted or max(names, key=lambda n: ("train" in n.lower(), sizes[n]), default=None)


def _generated(job: Job, wanted: int) -> list[Judged]:
    """Keyword queries, and as many of Doc2query's questions if the snapshot has them."""
    searcher, random = job.searcher, job.random("generated")
    order = random.permutation(len(searcher.catalog)).tolist()
    rows = [order[n % len(order)] for n in range(wanted)]
    with indexed_queries(searcher, job.folder) as look_up:
        questions = dict(zip(rows[1::2], look_up(np.array(rows[1::2], np.int64)), strict=True))
    found: dict[str, Judged] = {}
    for turn, row in enumerate(rows):
        text, other = searcher.lucene.contents(np.array([row, rows[turn - 1]]))
        seed = digest(job.options.seed, turn)
        if turn % 2 and questions.get(row):
            query = str(random.choice(questions[row]))
        else:
            query = keywords(searcher.lucene, excerpt(text, seed), excerpt(other, seed), seed)
        if query:
            key = trained.query_key(query)
            (docid,) = searcher.catalog.docids(searcher.catalog.document_of[[row]])
            found.setdefault(key, Judged(SYNTHETIC, f"g-{key[:12]}", query, {docid: 1}, True))
    return list(found.values())


def relevant(searcher: Searcher, judged: Judged) -> list[int]:
    """The numbers of a query's relevant documents."""
    qrels = resolve(judged.qrels, searcher.catalog)
    numbers = (searcher.catalog.find(docid) for docid, grade in qrels.items() if grade > 0)
    return [number for number in numbers if number is not None]


def evidence(searcher: Searcher, judged: Judged) -> list[int]:
    """For each relevant document, the row of the passage that BM25 finds best, or its first."""
    document_of, rows = searcher.catalog.document_of, []
    terms = Counter(searcher.lucene.terms(judged.query))
    for number in relevant(searcher, judged):
        first, end = np.searchsorted(document_of, [number, number + 1]).tolist()
        best = []
        if end - first > 1:
            within = Allowed(document_of == number)
            best = searcher.lucene.search(terms, 1, 0.9, 0.4, allowed=within).rows.tolist()
        rows.append(next(iter(best), first))
    return rows
