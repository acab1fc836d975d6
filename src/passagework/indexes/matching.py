"""The analyzers under which words match as people type them, put together from Lucene's filters."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from passagework.indexes.java import in_turn, java, lucene

# Raise this when a text would give other terms.
VERSION = 1

# Letters and digits run together, and the parts of such a code that mean something alone.
_CODE = re.compile(r"\W*(?=[a-z]*\d)[a-z\d]+(['’]s)?\W*", re.IGNORECASE)
_WORD = re.compile(r"(?:[^\s,;/|]|(?<=\d),(?=\d))+")
_LONG_NUMBER = re.compile(r"\d{3,}")

type _Step = tuple[str, dict[str, str]]


def _replace(pattern: str, replacement: str) -> _Step:
    return "patternReplace", {"pattern": pattern, "replacement": replacement}


def _named(*names: str) -> list[_Step]:
    return [(name, {}) for name in names]


def _snowball(language: str) -> list[_Step]:
    return [("snowballPorter", {"language": language})]


# The tokenizer would drop these signs, and take C++ and C# for C.
_SIGNS = [
    _replace(r"\+\+(?<=\b\p{L}\+\+)", "plusplus"),
    _replace(r"#(?<=\b\p{L}#)(?!\w)", "sharp"),
]
# 1,250,000 and 1'250'000 and 1.250.000. With one full stop, a number could be a fraction.
_THOUSANDS = [
    _replace(r"[,'](?<=\d.)(?=\d{3}(?!\d))", ""),
    _replace(r"(?<![\d.])([1-9]\d{0,2})\.(\d{3})\.(\d{3})(?!\.?\d)", "$1$2$3"),
]
# The tokenizer keeps words whole across an underscore, so that ZR-5520 also gives zr5520.
_HYPHEN = _replace(r"-(?<=[\p{L}\d]-)(?=[\p{L}\d])", "_")
_PARTS: list[_Step] = [
    ("keywordMarker", {"pattern": r"[\d.]+"}),
    ("wordDelimiterGraph", {"catenateAll": "1", "ignoreKeywords": "1"}),
]
# Words are not spaced in these scripts, so a phrase is matched letter by letter.
_LETTERS = _replace(r"[\u0e01-\u0e30\u0e32-\u0e46\u30a1-\u30ff\uac00-\ud7a3]", " $0")
_FOLDED = _named("lowercase", "decimalDigit", "asciiFolding")

# Accents go first, so a word has the same stem with them and without. Light stemmers allow that.
_STEMMERS = {
    "ar": _named("arabicNormalization", "arabicStem"),
    "bn": _named("indicNormalization", "bengaliNormalization", "bengaliStem"),
    "da": _snowball("Danish"),
    "de": _named("germanNormalization", "germanLightStem"),
    "es": _named("spanishLightStem"),
    "fa": _named("arabicNormalization", "persianNormalization", "persianStem"),
    "fi": _snowball("Finnish"),
    "fr": _named("frenchLightStem"),
    "hi": _named("indicNormalization", "hindiNormalization", "hindiStem"),
    "hu": _named("hungarianLightStem"),
    "id": _named("indonesianStem"),
    "it": _named("italianLightStem"),
    "nl": _snowball("Dutch"),
    "no": _snowball("Norwegian"),
    "pt": _named("portugueseLightStem"),
    "ru": _snowball("Russian"),
    "sv": _snowball("Swedish"),
    "te": _named("indicNormalization", "teluguNormalization", "teluguStem"),
    "tr": _snowball("Turkish"),
}
_ENGLISH = _snowball("English")
# These look words up, and so need their accents.
_DICTIONARIES: dict[str, list[_Step]] = {
    "pl": _named("morfologik"),
    "uk": [("morfologik", {"dictionary": "ua/net/nlp/ukrainian.dict"})],
}


def _built(before: list[_Step], tokenizer: str, after: list[_Step]) -> Any:
    def options(given: dict[str, str]) -> Any:
        table = java("java.util.HashMap")()
        for name, value in given.items():
            table.put(name, value)
        return table

    builder = lucene("analysis.custom.CustomAnalyzer").builder()
    for name, given in before:
        builder.addCharFilter(name, options(given))
    builder.withTokenizer(tokenizer, options({}))
    for name, given in after:
        builder.addTokenFilter(name, options(given))
    return java("passagework.Typed")(builder.build())


@cache
@in_turn
def terms_analyzer(language: str) -> Any:
    """Stems of words and of their parts. Unspaced scripts give letters, in ones and twos."""
    filters = [*_PARTS, ("cjkBigram", {"outputUnigrams": "true"})]
    if language in _DICTIONARIES:
        filters += [*_DICTIONARIES[language], *_FOLDED, *_named("removeDuplicates")]
    else:
        filters += [*_FOLDED, *_STEMMERS.get(language, _ENGLISH)]
    tokenizer = "thai" if language == "th" else "standard"
    return _built(
        [*_SIGNS, *_THOUSANDS, _HYPHEN],
        tokenizer,
        [*filters, *_named("flattenGraph", "fixBrokenOffsets")],
    )


@cache
@in_turn
def phrase_analyzer() -> Any:
    """Whole words, unstemmed. It is the same in every language."""
    filters = [*_named("englishPossessive"), *_FOLDED]
    return _built([*_SIGNS, *_THOUSANDS, _LETTERS], "standard", filters)


def terms(analyzer: Any, words: Sequence[str]) -> list[list[str]]:
    """Of each word. One that has parts gives its whole first."""
    lines = str(java("passagework.Typed").terms(analyzer, "\n".join(words))).split("\n")
    return [line.split() for line in lines[: len(words)]]


def words_of(query: str) -> list[str]:
    return _WORD.findall(query)


def wanted(word: str, found: list[str]) -> list[tuple[str, ...]]:
    """What to look for, given a word's terms: single ones, and runs of them.

    `EC2` must not find every 2, nor `ZR5520` every ZR, but `FY2018` must find 2018.
    """
    if len(found) < 3 or not _CODE.fullmatch(word):
        return [(term,) for term in found]
    whole, *parts = found
    return [(whole,), tuple(parts), *((part,) for part in parts if _LONG_NUMBER.fullmatch(part))]
