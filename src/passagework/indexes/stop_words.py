"""The words of a query that say nothing of what it is about."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from passagework.indexes.java import in_turn, java

# Lucene's short English list has no question words, and its long one has `off`, `before` and `all`.
_ENGLISH = """
    a an the this that these those there such and or but if then than so as at by for from in into
    of on to with about no not i me my we our you your he him his she her it its they them their
    am is are was were be been being do does did have has had can could would should will shall
    might how what when where which who whom whose why please
    i'm i've it's what's how's where's who's there's isn't aren't don't doesn't didn't can't won't
"""
_SNOWBALL = {
    "da": "danish", "de": "german", "es": "spanish", "fi": "finnish", "fr": "french",
    "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese",
    "ru": "russian", "sv": "swedish",
}  # fmt: skip
# In a query this short, such as `where clause`, every word is meant.
_SHORT = 2
AROUND = "\"'‘’.,;:!?¿¡()[]"


@cache
@in_turn
def _stop_words(language: str) -> frozenset[str]:
    if language == "en":
        return frozenset(_ENGLISH.split())
    name = _SNOWBALL.get(language)
    path = f"snowball/{name}_stop.txt" if name else f"{language}/stopwords.txt"
    loader = java("java.lang.ClassLoader")
    if (stream := loader.getSystemResourceAsStream(f"org/apache/lucene/analysis/{path}")) is None:
        return frozenset()
    return frozenset(re.sub(r"[|#].*", "", stream.readAllBytes().tostring().decode()).split())


def telling(words: Sequence[str], languages: Iterable[str]) -> list[str]:
    """The words that are stop words in none of these languages, or that are written as names."""
    if len(words) <= _SHORT:
        return list(words)
    lists, kept = [_stop_words(language) for language in languages], []
    for before, word in zip([".", *words], words, strict=False):
        bare = word.strip(AROUND).replace("’", "'")
        within = bare[:1].isupper() and before[-1] not in ".!?:" and not re.match(r"I\b", bare)
        is_name = within or (len(bare) > 1 and bare.isupper())
        if bare and (is_name or not any(bare.lower() in one for one in lists)):
            kept.append(word)
    return kept
