"""Warnings that a query set's scores may not mean what they seem to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from passagework.evaluation.grading import Grader, Question
from passagework.evaluation.judgments import Judged

_FINDS_ITSELF = (
    "a document with the same id and text, which takes the first place from the relevant ones. "
    "To leave it out, as BEIR does, set evaluate.ignore_identical_ids"
)
_HIDDEN = (
    "a relevant document with the query's own id, which evaluate.ignore_identical_ids leaves out. "
    "Turn that off"
)
_RECUT = (
    "a judged passage id, which may name other text now that the chunk settings have changed. "
    "Judge the passage's text, or its start and end, instead"
)


def doubts(
    grader: Grader, asked: Sequence[tuple[Judged, Question]], *, recut: bool
) -> Iterator[str]:
    """They name queries by id only, since a purge does not erase warnings."""
    found = defaultdict(list)
    for one, question in asked:
        problems = set(question.problems)
        if not question.itself and grader.is_own_document(one):
            problems.add(_FINDS_ITSELF)
        if question.itself and question.qrels.get(question.itself, 0) > 0:
            problems.add(_HIDDEN)
        if recut and grader.pinned(one) != one.evidence:
            problems.add(_RECUT)
        for problem in sorted(problems):
            found[problem].append(one.query_id)
    for problem, ids in found.items():
        yield (
            f"{len(ids):,} of the {len(asked):,} queries in {asked[0][0].query_set!r}, such as "
            f"{ids[0]!r}, {'has' if len(ids) == 1 else 'have'} {problem}."
        )
