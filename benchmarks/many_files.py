"""A run in which none of 500,000 small files has changed: `python -m benchmarks.many_files`."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.common import WHOLE, WORK, Bench, made_up_texts, report
from passagework.workspace.files import fresh_folder

FILES = 500_000
_PER_FOLDER = 1000
_ROUNDS = 5
_LISTING = """
import os, sys
folders, files = [sys.argv[1]], []
while folders:
    for entry in os.scandir(folders.pop()):
        if entry.is_dir():
            folders.append(entry.path)
        else:
            status = entry.stat()
            files.append((entry.path, status.st_size, status.st_mtime_ns))
"""


def first_build(corpus: Path) -> None:
    fresh_folder(corpus)
    for number, text in enumerate(made_up_texts(FILES, 1, 1)):
        folder = corpus / f"{number // _PER_FOLDER:03}"
        folder.mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text(f"{number} {text[:100]}", encoding="utf-8")
    options = "--source", corpus, "--preset", "lexical"
    settings = WHOLE, "synthetic.passages=0"
    seconds = Bench("many-files", *options, settings=settings, cache=None).build()
    report("The first build", f"{seconds:.0f} s")


def main() -> None:
    corpus, root = WORK / "many-files-corpus", WORK / "many-files"
    if not any(root.glob("pointer/*.json")):
        first_build(corpus)
    commands: dict[str, list[object]] = {
        "An unchanged run": [sys.executable, "-m", "passagework", "build", root],
        "Listing with os.scandir": [sys.executable, "-c", _LISTING, corpus],
        "Listing with find": ["find", corpus, "-type", "f", "-printf", "%p %s %T@\n"],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(_ROUNDS):
        for name, command in commands.items():
            began = time.perf_counter()
            subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
            times[name].append(time.perf_counter() - began)
    (name, ours), *listings = ((name, median(each)) for name, each in times.items())
    report(f"{name} over {FILES:,} files", f"{ours:.1f} s")
    for name, theirs in listings:
        figure = f"{theirs:.1f} s, so {ours / theirs:.1f} times"
        report(name, figure, "at most 3 times", ours <= 3 * theirs)


if __name__ == "__main__":
    main()
