"""Finding or installing Java 21, and starting the JVM that Pyserini needs."""

import asyncio
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from functools import cache, wraps
from importlib.resources import files
from pathlib import Path
from typing import Any

from passagework.errors import UnreachableError, first_line
from passagework.hashing import digest
from passagework.progress import say
from passagework.workspace.files import install_once, user_cache

_VERSION = 21
_JVM = "lib/jvm"
_turn = threading.RLock()


def _serves(home: Path) -> bool:
    try:
        release = (home / "release").read_text("utf-8")
    except OSError:
        return False
    version = re.search(r'JAVA_VERSION="(\d+)', release)
    whole = "jdk.incubator.vector" in release and (home / "bin" / "javac").exists()
    return bool(version and int(version[1]) >= _VERSION and whole)


def installed_home() -> Path | None:
    """The user's JDK if it is new enough, and otherwise ours, if that is there."""
    homes = [Path(home)] if (home := os.environ.get("JAVA_HOME")) else []
    if program := shutil.which("java"):
        homes.append(Path(program).resolve().parent.parent)
    return next(filter(_serves, [*homes, user_cache() / f"java-{_VERSION}" / _JVM]), None)


def java_home() -> Path:
    """Ours is installed on first use."""
    return installed_home() or install_once(user_cache() / f"java-{_VERSION}", _install) / _JVM


def _install(folder: Path) -> None:
    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        specs = [f"openjdk {_VERSION}.*"]
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(records, target_prefix=folder, show_progress=False)

    say(f"Installing Java {_VERSION} from conda-forge into {folder.parent} (240 MB, once).")
    try:
        asyncio.run(install())
    except Exception as error:
        raise UnreachableError(
            f"Cannot install Java ({first_line(error)}). Set JAVA_HOME to JDK {_VERSION} or later, "
            "or use the cache that `passagework prepare` fills on a connected machine."
        ) from None


def _classes(home: Path) -> Path:
    """Our Java classes, compiled against Pyserini's Lucene."""
    sources = sorted(Path(str(files("passagework"))).glob("include/java/*.java"))
    (jar,) = Path(str(files("pyserini"))).glob("resources/jars/anserini-*.jar")

    def compile_into(folder: Path) -> None:
        options = ["--release", str(_VERSION), "-proc:none", "-cp", str(jar), "-d", str(folder)]
        subprocess.run([home / "bin" / "javac", *options, *sources], check=True, stdout=2)

    name = f"classes-{digest(*(one.read_text('utf-8') for one in sources), jar.name)[:16]}"
    return install_once(user_cache() / name, compile_into)


@cache
def _autoclass() -> Any:
    import jnius_config

    if not jnius_config.vm_running:
        home = java_home()
        os.environ["JAVA_HOME"] = str(home)
        jnius_config.add_classpath(str(_classes(home)))
        heap = os.environ.get("PASSAGEWORK_JAVA_HEAP", "1g")
        # -Xrs leaves Ctrl-C and termination signals to Python. The JVM also cuts the stack of the
        # thread that starts it to -Xss, and Python needs 8 MB to refuse deep JSON without a crash.
        jnius_config.add_options(f"-Xmx{heap}", "-Xrs", "-Xss8m", "-XX:+UseSerialGC", "-Xms64m")
    # Pyserini's search and index packages reach for the network when imported; this does not.
    from pyserini.pyclass import autoclass

    return autoclass


def in_turn[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Mark every function that calls Java, so that one thread does so at a time.

    pyjnius keeps the target of `object.method` in the method, which all of a class's objects
    share. Two threads would silently call it on each other's objects, and so would a stored
    `object.method`.
    """

    @wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> R:
        with _turn:
            return function(*arguments, **options)

    return guarded


@cache
@in_turn
def java(name: str) -> Any:
    return _autoclass()(name)


def lucene(name: str) -> Any:
    return java(f"org.apache.lucene.{name}")
