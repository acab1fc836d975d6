"""How much of a file its document lacks, judged against a plain extraction of the same file."""

import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, pairwise

from passagework.parsing.layout import visible
from passagework.parsing.records import Fidelity

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff"
    "\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_BOUNDARY = re.compile(r"[\s。]")
_PIECE = 1 << 20
_SAMPLE_WORDS = 16


def measure(plain: str, text: str, removed: str = "") -> Fidelity:
    """Counts each occurrence, so a lost section shows even if its words also stand elsewhere.

    Order, case and punctuation do not count. Nor does a word that one side has in two halves.
    `removed` is the part of `plain` that was left out on purpose.
    """
    excused = sum(1 for _ in _words(removed))
    text = f"{text}\n{removed}" if excused else text
    expected, found = Counter(_words(plain)), Counter(_words(text))
    lost = expected - found
    if lost and (spare := found - expected):
        _cancel_halves(plain, lost, spare)
        _cancel_halves(text, spare, lost)
    count = lost.total()
    words = max(expected.total() - excused, count)
    return Fidelity(words, count, _sample(plain, text, +lost) if count else "")


def _words(text: str) -> Iterator[str]:
    return chain.from_iterable(map(_WORD.findall, _pieces(text)))


def _pieces(text: str) -> Iterator[str]:
    """A list of all of a long text's words would take ten times its memory."""
    start = 0
    while start < len(text):
        boundary = _BOUNDARY.search(text, start + _PIECE)
        end = boundary.end() if boundary else len(text)
        piece = text[start:end]
        if not piece.isascii():
            piece = unicodedata.normalize("NFKC", visible(piece))
        yield piece.casefold()
        start = end


def _cancel_halves(text: str, halves: Counter[str], wholes: Counter[str]) -> None:
    for first, second in pairwise(_words(text)):
        are_left = halves.get(first) and halves.get(second, 0) > (first == second)
        if are_left and wholes.get(first + second):
            wholes[first + second] -= 1
            halves.subtract((first, second))


def _sample(plain: str, text: str, lost: Counter[str]) -> str:
    """The stretch with most lost words. Its neighbour tells which occurrence of a word is lost."""
    kept = {pair for pair in pairwise(chain([""], _words(text))) if pair[1] in lost}
    window: deque[tuple[str, bool]] = deque()
    best: list[tuple[str, bool]] = []
    score = most = 0
    for pair in pairwise(chain([""], _words(plain))):
        is_lost = pair[1] in lost and pair not in kept
        window.append((pair[1], is_lost))
        score += is_lost
        if len(window) > _SAMPLE_WORDS:
            score -= window.popleft()[1]
        if score > most:
            best, most = list(window), score
        if most == _SAMPLE_WORDS:
            break
    marks = [at for at, (_, is_lost) in enumerate(best) if is_lost]
    words = [word for word, _ in best[marks[0] : marks[-1] + 1]] if marks else list(lost)
    return " ".join(words[:_SAMPLE_WORDS])[:200]
