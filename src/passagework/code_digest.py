"""Telling whether two processes rank alike. A version number does not change with every upgrade."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from passagework.hashing import digest, file_digest


@cache
def code_digest() -> str:
    package = Path(__file__).parent
    sources = sorted([*package.rglob("*.py"), *package.glob("include/java/*.java")])
    return digest(list(map(file_digest, sources)), version("pyserini"))
