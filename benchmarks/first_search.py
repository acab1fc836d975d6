"""From a folder to its first hit. `python -m benchmarks.first_search [five] [aws]`.

Every time is of whole processes, from a new workspace. What a machine does only once, such as
compiling bytecode and Java, is done beforehand for each side.
"""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

import passagework
from benchmarks.answers import measured
from benchmarks.common import WORK, data, read_jsonl, report

RELEASE = "286a0ba"
ROOT = Path(__file__).parent.parent
FOLDER = WORK / "first-search"
WORKSPACE = FOLDER / "workspace"
QUERY = "Amazon instance"
PEER = FOLDER / "llamaindex"
PEER_PACKAGES = "llama-index-core==0.14.26", "llama-index-retrievers-bm25==0.8.0"
PASSAGEWORK = sys.executable, "-P", "-m", "passagework"


def run(*command: object, **variables: str) -> str:
    line = list(map(str, command))
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{' '.join(line)} failed:\n{done.stderr}")
    return done.stdout


def documents() -> Path:
    if not (folder := FOLDER / "aws-docs").exists():
        with tarfile.open(data("aws-docs") / "files.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    return folder


def five_files() -> Path:
    """Pages of 2 to 6 kB, evenly spread over the guides."""
    small = [one for one in sorted(documents().rglob("*.md")) if 2000 < one.stat().st_size < 6000]
    (folder := FOLDER / "five").mkdir(exist_ok=True)
    for path in small[:: len(small) // 5][:5]:
        shutil.copy(path, folder)
    return folder


def release() -> dict[str, str]:
    """The variables under which `PASSAGEWORK` is the release."""
    if not (folder := FOLDER / RELEASE).exists():
        run("git", "-C", ROOT, "archive", "--output", FOLDER / "release.tar", RELEASE)
        shutil.unpack_archive(FOLDER / "release.tar", folder, filter="data")
    return {"PYTHONPATH": str(folder / "src")}


def commands(source: Path, preset: str = "lexical", **variables: str) -> float:
    """`init`, `build` and `search`, each waiting for the one before to end."""
    shutil.rmtree(WORKSPACE, ignore_errors=True)
    began = time.perf_counter()
    run(*PASSAGEWORK, "init", WORKSPACE, "--source", source, "--preset", preset, **variables)
    run(*PASSAGEWORK, "build", WORKSPACE, **variables)
    assert json.loads(run(*PASSAGEWORK, "search", WORKSPACE, QUERY, "--json", **variables))
    return time.perf_counter() - began


def start(source: Path, preset: str) -> float:
    """Until the server that `start` runs has answered a search."""
    shutil.rmtree(WORKSPACE, ignore_errors=True)
    line = [*PASSAGEWORK, "start", WORKSPACE, "--source", source, "--preset", preset, "--port", "0"]
    began = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            (entry,) = json.loads(server.stdout.readline())["mcpServers"].values()
            url, body = entry["url"].replace("/mcp", "/search"), json.dumps({"query": QUERY})
            request = Request(url, body.encode(), {"Content-Type": "application/json"})
            assert json.load(build_opener(ProxyHandler({})).open(request))["hits"]
            return time.perf_counter() - began
        finally:
            server.send_signal(signal.SIGINT)


def llamaindex(source: Path, splitter: str) -> float:
    """Until its first hit. It then answers aws-docs' questions, into a file."""
    script, questions = Path(__file__).with_name("llama_bm25.py"), data("aws-docs")
    line = [PEER / "bin" / "python", "-P", script, source, splitter, QUERY]
    line += [questions / "questions.jsonl", FOLDER / "hits.json"]
    began = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as peer:
        assert peer.stdout and peer.stdout.readline(), "LlamaIndex found nothing."
        return time.perf_counter() - began


def install_peer() -> None:
    if not PEER.exists():
        uv = ROOT / ".tools" / "bin" / "uv"
        run(uv, "venv", "--python", sys.executable, PEER)
        # NLTK reads no data file that is a hard link.
        run(uv, "pip", "install", "--link-mode=copy", "--python", PEER, *PEER_PACKAGES)


def timed(what: str, work: Callable[[], float]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = work()
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    report(what, f"{seconds:.1f} s", f"{used:.1f} s of CPU to its end")
    return seconds


def ratio(what: str, theirs: float, ours: float, aim: float) -> None:
    report(f"  {what}", f"{theirs / ours:.2f} times", f"at least {aim}", theirs / ours >= aim)


def quality(what: str, found: list[list[Any]], questions: list[Any]) -> None:
    rows = list(map(measured, questions, found))
    for measure in rows[0]:
        report(f"  {what}: {measure}", f"{np.mean([row[measure] for row in rows]):.2f}")


def five() -> None:
    source, old = five_files(), release()
    if not (ready := FOLDER / "release.ready").exists():
        commands(source, **old)
        ready.touch()
    start(source, "cpu")
    commands(source)
    theirs = timed(f"Five files, {RELEASE}, lexical", partial(commands, source, **old))
    for what, work in (
        ("init, build, search, lexical", partial(commands, source)),
        ("start, lexical", partial(start, source, "lexical")),
        ("start, cpu", partial(start, source, "cpu")),
    ):
        ratio("as fast as the release", theirs, timed(f"Five files, {what}", work), 5)


def aws() -> None:
    source, questions = documents(), read_jsonl(data("aws-docs") / "questions.jsonl")
    install_peer()
    llamaindex(five_files(), "sentences")
    theirs = {}
    for splitter in ("sentences", "markdown"):
        work = partial(llamaindex, source, splitter)
        theirs[splitter] = timed(f"aws-docs, LlamaIndex, split by {splitter}", work)
        hits = (FOLDER / "hits.json").read_bytes()
        found = json.loads(hits, object_hook=lambda hit: SimpleNamespace(**hit, table_header=None))
        quality("LlamaIndex", found, questions)
    for preset in ("lexical", "cpu"):
        ours = timed(f"aws-docs, start, {preset}", partial(start, source, preset))
        for splitter, seconds in theirs.items():
            ratio(f"as fast as LlamaIndex, split by {splitter}", seconds, ours, 1.5)
        if preset == "lexical":
            corpus = passagework.open(WORKSPACE)
            quality("ours", [corpus.search(one["text"], 100) for one in questions], questions)


PARTS = {part.__name__: part for part in (five, aws)}

if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
