"""Telling which language a document is in."""

import re
from functools import cache
from typing import Any

from passagework.recipe import LANGUAGES

_SAMPLES, _SAMPLE_CHARS = 3, 300
_SURE = 0.9
_NOT_PROSE = re.compile(r"[!-~]*[0-9_/\\=@{}<>|][!-~]*")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(LANGUAGES)
    return identifier


def language_of(text: str, default: str) -> str:
    """One of `LANGUAGES`, judged from three places in the text. In doubt it is `default`."""
    step = max(_SAMPLE_CHARS, len(text) // _SAMPLES + 1)
    sample = " ".join(text[at : at + _SAMPLE_CHARS] for at in range(0, len(text), step))
    language, probability = _identifier().classify(_NOT_PROSE.sub(" ", sample))
    return str(language) if probability >= _SURE else default
