"""Scoring a snapshot's rankings of a judged query, by its documents and by what is handed over."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

import numpy as np

from passagework.evaluation import answers
from passagework.evaluation.answers import Handed, Page, Words, is_among, words_in
from passagework.evaluation.judgments import Judged, Qrels, document_id, resolve
from passagework.evaluation.measures import ANSWERED, FIRST, MEASURES, PAGE_RECALL, RUN_DEPTH
from passagework.judgments.evidence import Evidence
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.recipe import Evaluate
from passagework.systems import System
from passagework.words import UNSPACED

# What can be wrong with a judgment. Each completes "N queries have ...".
_ABSENT = "an answer or passage that is not in its document, so no system can score Answered"
_REPLACED = "an answer that is not where the judgment says, so Answered looks for the passage"
_CALCULATED = "an answer that is not on its pages, so only PageR@10 scores it"
_NO_PAGE = "a page that no passage of the document is on, which lowers PageR@10"


@dataclass
class Question:
    """A judged query, in the terms of one snapshot."""

    qrels: Qrels
    itself: str | None = None
    """The document that it must not find."""
    answers: dict[str, list[Words]] = field(default_factory=dict)
    pages: set[Page] = field(default_factory=set)
    problems: set[str] = field(default_factory=set)

    @property
    def measures(self) -> list[str]:
        """Those that it has judgments for, beside the ones that every query has."""
        return [ANSWERED] * bool(self.answers) + [PAGE_RECALL] * bool(self.pages)

    def documents(
        self, request: Request, system: System, depth: int
    ) -> tuple[list[str], np.ndarray]:
        docids, scores = request.documents(system, depth + (self.itself is not None))
        if self.itself in docids:
            place = docids.index(self.itself)
            docids, scores = docids[:place] + docids[place + 1 :], np.delete(scores, place)
        return docids[:depth], scores[:depth]


class Grader:
    def __init__(self, searcher: Searcher, settings: Evaluate) -> None:
        self.searcher, self.settings, self._catalog = searcher, settings, searcher.catalog
        self._handed = lru_cache(1 << 15)(self._read_hit)
        self._text = lru_cache(128)(lambda number: self._catalog.document(number).text)
        self._words = lru_cache(128)(lambda number: words_in(self._text(number)))
        self._docid = cache(lambda number: self._catalog.documents["docid"][number].as_py())
        self._is_stop = cache(self._is_dropped)

    def question(self, judged: Judged) -> Question:
        question = Question(resolve(judged.qrels, self._catalog))
        if self.settings.ignore_identical_ids and self.namesake(judged) is not None:
            question.itself = judged.query_id
        for judged_id, evidence in self.pinned(judged).items():
            docid = self._catalog.kept_id(document_id(judged_id, self._catalog))
            question.pages.update((docid, page) for page in evidence.pages)
            if wanted := self._wanted(docid, evidence, question.problems):
                question.answers.setdefault(docid, []).extend(wanted)
        return question

    def can_score(self, judged: Judged, measure: str) -> bool:
        return measure in MEASURES or measure in self.question(judged).measures

    def namesake(self, judged: Judged) -> int | None:
        """The document with the query's id, unless it also stands for a judged duplicate."""
        own, catalog = judged.query_id, self._catalog
        if catalog.kept_id(own) != own or (number := catalog.find(own)) is None:
            return None
        others = (docid for docid, grade in judged.qrels.items() if grade > 0 and docid != own)
        return None if own in map(catalog.kept_id, others) else number

    def is_own_document(self, judged: Judged) -> bool:
        """Whether the query is in the corpus under its id, and does not just share a number."""
        if (number := self.namesake(judged)) is None or judged.qrels.get(judged.query_id, 0) > 0:
            return False
        texts = (self._handed(row).text for row in self.rows_of(number)[:20])
        query, document = words_in(judged.query), words_in(" ".join(texts))
        return is_among(query, document) and is_among(document, query)

    def pinned(self, judged: Judged) -> dict[str, Evidence]:
        """Its evidence, with this snapshot's span for each passage that is judged by id alone."""
        pinned, passages = dict(judged.evidence), self._catalog.passages
        for judged_id, grade in judged.qrels.items():
            docid, known = document_id(judged_id, self._catalog), pinned.get(judged_id, Evidence())
            if grade > 0 and docid != judged_id and not known.has_text:
                rows, span = self.rows_of(self._catalog.find(docid)), (0, 0)
                for row in rows[int(judged_id.rpartition("#")[2]) :][:1]:
                    span = passages["start"][row].as_py(), passages["end"][row].as_py()
                pinned[judged_id] = known._replace(spans=(span,))
        return pinned

    def rows_of(self, number: int | None) -> range:
        return range(0) if number is None else self._catalog.rows_of(number)

    def passage_scores(
        self, question: Question, request: Request, system: System
    ) -> dict[str, float]:
        if not question.measures:
            return {}
        rows = request.passages(system, RUN_DEPTH).ranking.rows
        if question.itself:
            rows = rows[self._catalog.document_of[rows] != self._catalog.find(question.itself)]
        return {measure: self.score(question, measure, rows) for measure in question.measures}

    def score(self, question: Question, measure: str, rows: np.ndarray) -> float:
        """`rows` are passages, best first."""
        if measure == ANSWERED:
            hits = (self._handed(int(row)) for row in rows)
            return answers.answered(hits, question.answers, self.settings.words)
        if measure == FIRST:
            return float(any(question.qrels.get(d, 0) > 0 for d, _ in self._pages(rows[:1])))
        return answers.page_recall(self._pages(rows), question.pages)

    def _wanted(self, docid: str, evidence: Evidence, problems: set[str]) -> list[Words]:
        """What Answered looks for: the answers if they are quoted, or else the passages."""
        number = self._catalog.find(docid)
        text = "" if number is None else self._text(number)
        given = [answers.answer_words(one, self._is_stop) for one in evidence.answers]
        quoted = [*evidence.passages, *(text[start:end] for start, end in evidence.spans)]
        passages = [answers.answer_words(one, self._is_stop) for one in quoted]
        if number is None:  # The table missing_judgments has these.
            return given or passages
        rows = [row for row in self.rows_of(number) if self._page_of[row] in evidence.pages]
        if set(evidence.pages) - {self._page_of[row] for row in rows}:
            problems.add(_NO_PAGE)
        starts, ends = self._catalog.passages["start"], self._catalog.passages["end"]
        place = quoted or [text[starts[row].as_py() : ends[row].as_py()] for row in rows]
        if given and place:
            there = words_in(" ".join(place))
            if not any(is_among(answer, there) for answer in given):
                problems.add(_REPLACED if passages else _CALCULATED)
                given = []
        wanted = given or passages
        if wanted and not any(is_among(one, self._words(number)) for one in wanted):
            problems.add(_ABSENT)
        return wanted

    def _is_dropped(self, word: str) -> bool:
        """Whether it is a stop word of the corpus's language. A pair of characters never is."""
        return not re.match(f"[{UNSPACED}]", word) and not self.searcher.lucene.terms(word)

    def _read_hit(self, row: int) -> Handed:
        (contents,) = self.searcher.lucene.contents(np.array([row]))
        return Handed(self._catalog.hit(row, contents, score=0.0, notes=[], explanation=None))

    def _pages(self, rows: np.ndarray) -> Iterator[Page]:
        document_of = self._catalog.document_of
        return ((self._docid(int(document_of[row])), int(self._page_of[row])) for row in rows)

    @cached_property
    def _page_of(self) -> np.ndarray:
        """0 for a passage that is on no page."""
        return np.asarray(self._catalog.passages["page"].fill_null(0).to_numpy())
