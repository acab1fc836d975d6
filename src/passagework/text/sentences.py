"""Sentence boundaries, from spaCy's tokenizer and rule-based sentencizer.

Both look no further than the word with a sentence mark and the punctuation after it, so spaCy is
shown only those.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from passagework.startup import hidden

# These run on single characters. spaCy's own Japanese and Thai tokenizers need dictionaries,
# and finding sentence marks does not.
_UNSPACED = {"ja", "th", "zh"}
_SPACY_CODES = {"no": "nb", "ko": "xx"} | dict.fromkeys(_UNSPACED, "zh")
# spaCy's tokenizer takes quadratic time on longer words, and no sentence starts inside one.
_LONGEST_WORD = 199
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_NEXT_WORD = "x"


@cache
def _pipeline(language: str) -> Any:
    with hidden("torch"):  # It would take most of the time, and rules need none.
        import spacy

    nlp = spacy.blank(_SPACY_CODES.get(language, language))
    nlp.add_pipe("sentencizer")
    return nlp


@cache
def _marked_word(language: str) -> re.Pattern[str]:
    """Its group is what lies between it and the next letter or digit."""
    marks = re.escape("".join(_pipeline(language).get_pipe("sentencizer").punct_chars))
    spaced = rf"(?<!\S)(?=\S*[{marks}])\S{{1,{_LONGEST_WORD}}}(?!\S)"
    return re.compile((f"[{marks}]" if language in _UNSPACED else spaced) + r"(?=(\W{0,20}))")


@lru_cache(50_000)
def _starts_in(piece: str, language: str) -> tuple[int, ...]:
    nlp = _pipeline(language)
    with nlp.memory_zone():  # Or the vocabulary would grow with the corpus.
        return tuple(sentence.start_char for sentence in nlp(piece).sents)[1:]


def sentence_starts(text: str, language: str) -> Iterator[int]:
    """Offsets at which, or just before which, a sentence starts. They are in no order."""
    yield from (match.end() for match in _BLANK_LINE.finditer(text))
    for match in _marked_word(language).finditer(text):
        piece = match[0] + match[1] + _NEXT_WORD
        yield from (match.start() + start for start in _starts_in(piece, language))
