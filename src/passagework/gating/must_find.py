"""The checks that users write: a query must find a document, or hand over some words."""

from collections.abc import Iterator

from passagework.evaluation.answers import Handed, answer_words, words_in
from passagework.ranking.request import Request
from passagework.ranking.search import search
from passagework.ranking.searcher import Searcher
from passagework.recipe import MustFind


def failures(rules: tuple[MustFind, ...], searcher: Searcher) -> Iterator[str]:
    for rule in rules:
        docid = rule.docid and searcher.catalog.kept_id(rule.docid)
        if (
            docid
            and docid
            not in Request(searcher, rule.query).documents(searcher.system("best"), rule.k)[0]
        ):
            absent = "" if searcher.catalog.text_hash(docid) else ", which is not in the corpus,"
            yield f"the query {rule.query!r} must find {rule.docid!r}{absent} in its top {rule.k}"
        elif rule.words and (lacking := _lacking(rule, docid, searcher)):
            source = f" from {rule.docid!r}" if docid else ""
            yield (
                f"the query {rule.query!r} must hand over the words {' '.join(lacking)!r}{source} "
                f"in its top {rule.k} passages"
            )


def _lacking(rule: MustFind, docid: str | None, searcher: Searcher) -> list[str]:
    """The words that the best of the passages lacks. One passage must have them all."""
    wanted = answer_words(rule.words or "", lambda _: False)
    hits = search(searcher, rule.query, rule.k, None).hits
    handed = (words_in(Handed(hit).text) for hit in hits if docid in (None, hit.docid))
    return min((sorted(wanted - words) for words in handed), key=len, default=sorted(wanted))
