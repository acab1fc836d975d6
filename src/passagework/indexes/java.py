"""Finding or installing Java 21, and starting the JVM that Pyserini needs."""

import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

from passagework import startup
from passagework.errors import UnreachableError, first_line
from passagework.hashing import digest
from passagework.machine import cores, memory
from passagework.progress import say
from passagework.workspace.files import install_once, remove_tree, user_cache

_VERSION = 21
_JVM = "lib/jvm"
# The JDK's other dependencies are for drawing, printing and sound, and would double its size.
_PACKAGES = ("openjdk", "libzlib", "libstdcxx", "libgcc", "libcxx")
_JAR, _ARCHIVE = "passagework.jar", "classes.jsa"
_SOURCES = Path(str(files("passagework"))) / "include" / "java"
_BRIEF = (
    "-XX:TieredStopAtLevel=1",
    "--enable-native-access=ALL-UNNAMED",
    f"-Djava.util.logging.config.file={_SOURCES / 'logging.properties'}",
    "-Dslf4j.internal.verbosity=WARN",
)
_brief = False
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
    import asyncio

    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        specs = [f"openjdk {_VERSION}.*"]
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        wanted = [one for one in records if one.name.normalized.startswith(_PACKAGES)]
        await rattler.install(wanted, folder, cache_dir=downloads, show_progress=False)

    say(f"Installing Java {_VERSION} from conda-forge into {folder.parent} (once).")
    downloads = folder / "downloads"
    try:
        asyncio.run(install())
    except Exception as error:
        raise UnreachableError(
            f"Cannot install Java ({first_line(error)}). Set JAVA_HOME to JDK {_VERSION} or later, "
            "or use the cache that `passagework prepare` fills on a connected machine."
        ) from None
    for unused in (downloads, folder / _JVM / "jmods"):
        remove_tree(unused)
    (folder / _JVM / "lib" / "src.zip").unlink(missing_ok=True)


def _class_path(home: Path) -> list[Path]:
    """Our classes, compiled against Pyserini's Lucene, and then that."""
    sources = sorted(_SOURCES.glob("*.java"))
    (jar,) = Path(str(files("pyserini"))).glob("resources/jars/anserini-*.jar")

    def compile_into(folder: Path) -> None:
        classes = folder / "classes"
        options = ["--release", str(_VERSION), "-proc:none", "-cp", str(jar), "-d", str(classes)]
        subprocess.run([home / "bin" / "javac", *options, *sources], check=True, stdout=2)
        with zipfile.ZipFile(folder / _JAR, "w") as packed:  # Only a jar's classes can be shared.
            for path in classes.rglob("*.class"):
                packed.write(path, path.relative_to(classes))
        remove_tree(classes)

    name = f"jar-{digest(*(one.read_text('utf-8') for one in sources), jar.name)[:16]}"
    return [install_once(user_cache() / name, compile_into) / _JAR, jar]


def _archive(home: Path) -> Path:
    """The classes that indexing and searching load, parsed and checked once for all processes.

    The JVM starts without the archive if it could not be made, or no longer fits.
    """

    def rehearse(folder: Path) -> None:
        command = [sys.executable, "-P", "-m", "passagework.indexes.rehearsal"]
        subprocess.run([*command, folder / _ARCHIVE], stdin=subprocess.DEVNULL, capture_output=True)

    paths = [home / "release", *_class_path(home)]
    name = f"shared-{digest([(str(path), path.stat().st_mtime) for path in paths])[:16]}"
    try:
        return install_once(user_cache() / name, rehearse) / _ARCHIVE
    except OSError:  # The cache is read-only.
        return user_cache() / name / _ARCHIVE


def expect_little_work() -> None:
    """If the JVM is yet to start, and the process is ours, leave out its optimising compiler.

    That costs seconds of a core, which only thousands of searches or passages repay.
    """
    global _brief
    _brief = startup.is_ours()


def start(*options: str) -> None:
    import jnius_config

    home = java_home()
    os.environ["JAVA_HOME"] = str(home)
    ours, anserini = map(str, _class_path(home))
    heap = os.environ.get("PASSAGEWORK_JAVA_HEAP") or f"{max(512, memory() // 8 >> 20)}m"
    # -Xrs leaves Ctrl-C and termination signals to Python. The JVM also cuts the stack of the
    # thread that starts it to -Xss, and Python needs 8 MB to refuse deep JSON without a crash.
    jnius_config.add_options(f"-Xmx{heap}", "-Xrs", "-Xss8m", "-XX:+UseSerialGC", "-Xms64m")
    # Its log would go to stdout, which carries results.
    jnius_config.add_options("-Xlog:disable", "-XX:-UsePerfData", *options)
    jnius_config.add_options(f"-XX:ActiveProcessorCount={cores()}")
    jnius_config.add_classpath(ours)
    if _brief:  # Without Pyserini's vector API, which needs that compiler.
        jnius_config.add_classpath(anserini)
        jnius_config.add_options(*_BRIEF)
        import_module("jnius").autoclass("java.lang.System")
    else:  # Pyserini's search and index packages reach for the network when imported; not this.
        import_module("pyserini.pyclass")
    assert jnius_config.vm_running  # Or the rehearsal would start one of its own, without end.


@cache
def _autoclass() -> Any:
    import jnius_config

    if not jnius_config.vm_running:
        start(f"-XX:SharedArchiveFile={_archive(java_home())}")
    return import_module("jnius").autoclass


def in_turn[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Mark every function that calls a Java object or gets one, so that threads take turns.

    pyjnius keeps the target of `object.method` in the method, which all of a class's objects
    share. Two threads would silently call it on each other's objects, and so would a stored
    `object.method`. A static method that returns numbers or text needs no turn, and runs without
    the GIL, so searches use only those.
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
