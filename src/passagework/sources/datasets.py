"""Collections from ir_datasets, each presented as one JSONL file."""

import json
import re
from pathlib import Path

from passagework.errors import InputError
from passagework.parsing.cleaning import jsonable
from passagework.parsing.fields import TEXT, matching
from passagework.parsing.selection import SourceFile

PREFIXES = ("ir_datasets:", "irds:")


def is_registered(name: str) -> bool:
    if not re.fullmatch(r"\w[\w.+-]*(/[\w.+-]+)*", name):
        return False
    import ir_datasets

    try:
        ir_datasets.load(name)
    except KeyError:
        return False
    return True


def describe(name: str) -> SourceFile:
    """Downloads nothing. A dataset changes only with the library that defines it."""
    import ir_datasets

    if not is_registered(name):
        raise InputError(f"ir_datasets has no dataset {name!r}: see https://ir-datasets.com")
    if not ir_datasets.load(name).has_docs():
        raise InputError(f"the ir_datasets id {name!r} has no documents: name one of its subsets")
    return SourceFile(f"{name}.jsonl", PREFIXES[0] + name, 0, ir_datasets.__version__, None, True)


def export(name: str, target: Path) -> None:
    import ir_datasets

    with target.open("w", encoding="utf-8") as out:
        for document in ir_datasets.load(name).docs_iter():
            # Raw page bytes are left to the dataset, which knows how to get their text.
            row = {k: v for k, v in document._asdict().items() if not isinstance(v, bytes)}
            if not matching(list(row), TEXT) and hasattr(document, "default_text"):
                row["text"] = document.default_text()
            out.write(json.dumps(jsonable(row), ensure_ascii=False) + "\n")
