"""Telling which language a document is in."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from passagework.hashing import digest
from passagework.recipe import LANGUAGES
from passagework.workspace.files import install_once, save_array, user_cache

_SAMPLES, _SAMPLE_CHARS = 3, 300
_SURE = 0.9
_ARRAYS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_row", "tk_output")
_NOT_PROSE = re.compile(r"[!-~]*[0-9_/\\=@{}<>|][!-~]*")


@cache
def _identifier() -> Any:
    from py3langid import __version__
    from py3langid.langid import LanguageIdentifier

    folder = install_once(
        user_cache() / f"languages-{digest(__version__, LANGUAGES)[:16]}", _unpack
    )
    weights, priors, codes, *automaton = (
        np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _ARRAYS
    )
    moves, rows, features = (one.data for one in automaton)
    return LanguageIdentifier(
        weights, priors, codes.tolist(), moves, features, norm_probs=True, tk_row=rows
    )


def _unpack(folder: Path) -> None:
    """The model comes compressed, and unpacking it takes longer than all the rest of `init`."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(LANGUAGES)
    for name in _ARRAYS:
        save_array(folder / f"{name}.npy", np.ascontiguousarray(getattr(identifier, name)))


def language_of(text: str, default: str) -> str:
    """One of `LANGUAGES`, judged from three places in the text. In doubt it is `default`."""
    step = max(_SAMPLE_CHARS, len(text) // _SAMPLES + 1)
    sample = " ".join(text[at : at + _SAMPLE_CHARS] for at in range(0, len(text), step))
    language, probability = _identifier().classify(_NOT_PROSE.sub(" ", sample))
    return str(language) if probability >= _SURE else default
