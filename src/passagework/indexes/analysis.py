"""The Lucene analyzer of each language, as Anserini chooses it."""

from functools import cache
from typing import Any

from passagework.indexes.java import in_turn, java


@cache
@in_turn
def analyzer(language: str) -> Any:
    if language == "en":
        return java("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()
    return java("io.anserini.analysis.AnalyzerMap").getLanguageSpecificAnalyzer(language)


@cache
@in_turn
def words_analyzer(language: str) -> Any:
    """For quoted phrases: every word, in lower case and unstemmed."""
    if language in ("ko", "th"):  # Only their own analyzers find where their words end.
        return analyzer(language)
    return java("org.apache.lucene.analysis.standard.StandardAnalyzer")()


@in_turn
def analyzer_name(language: str) -> str:
    return str(analyzer(language).getClass().getName())


def terms(text: str, language: str) -> list[str]:
    return list(java("passagework.Typed").analyzed(analyzer(language), text))
