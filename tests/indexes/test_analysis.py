import pytest

from passagework.indexes.analysis import terms
from passagework.indexes.java import java
from passagework.recipe import LANGUAGES


def test_the_languages_are_anserinis():
    codes = java("io.anserini.analysis.AnalyzerMap").analyzerMap.keySet().toArray()
    assert {*codes, "en"} == {*LANGUAGES}


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_analyzer_loads(language):
    assert terms("1984", language)


@pytest.mark.parametrize(
    ("language", "word", "text"),
    [
        ("de", "Häuser", "Das Haus steht."),
        ("ja", "東京", "私は東京に住んでいます"),
        ("th", "ภาษา", "ฉันชอบเรียนภาษามาก"),
        ("ko", "학교", "나는 학교에 갑니다"),
    ],
)
def test_the_snapshots_language_is_used_to_search(project, language, word, text):
    project.write({"a": text, "b": "Other."}).init(f"language={language}").build()
    project.set("language=en")
    assert project.found(word) == ["a"]
