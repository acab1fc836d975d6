"""The agent's tools: `python -m benchmarks.tools [tokens] [million]`. The second needs ripgrep.

The read is of the first hit, where a real agent would choose. Its size and the brief reply's were
chosen on the questions at even positions. ripgrep reads the same text from the file cache.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import passagework
from benchmarks import scale
from benchmarks.answers import built
from benchmarks.common import WORK, data, read_jsonl, report, with_interval
from passagework.evaluation.answers import answer_words, is_among, words_in
from passagework.explore import budget
from passagework.serving.tools import Tools
from passagework.workspace.files import fresh_folder
from passagework.workspace.parts import Table

READ_TOKENS = 325
CALLS = 200

type Handed = tuple[list[Any], list[tuple[str, str]]]
"""The replies, and each text in them with its document's id."""


def _texts(hits: Iterable[dict[str, Any]]) -> list[tuple[str, str]]:
    return [
        (hit["passage_id"].rpartition("#")[0], f"{hit.get('table_header', '')}\n{hit['snippet']}")
        for hit in hits
    ]


def full_passages(tools: Tools, query: str, k: int = 5, **options: Any) -> Handed:
    hits = tools.find(query, k=k, **options).listed()
    return [hits], _texts(hits)


def brief_then_read(tools: Tools, corpus: Any, query: str) -> Handed:
    hits = tools.find(query, brief=True).listed()
    read = corpus.read(passage_id=hits[0]["passage_id"], max_tokens=READ_TOKENS)
    text = f"{read.get('table_header', '')}\n{read['text']}"
    return [hits, read], [*_texts(hits), (read["docid"], text)]


def tokens(root: Path | None = None) -> None:
    """Settings were chosen on the questions at even positions, so the others are shown too."""
    from tokenizers import Tokenizer

    root = root or built("aws-docs", "lexical").root
    tools, corpus = Tools(root), passagework.open(root)
    questions = read_jsonl(data("aws-docs") / "questions.jsonl")
    gpt2 = Tokenizer.from_pretrained("openai-community/gpt2")
    policies: dict[str, Callable[[str], Handed]] = {
        "five full passages": partial(full_passages, tools),
        "two full passages": partial(full_passages, tools, k=2),
        "three full passages": partial(full_passages, tools, k=3),
        "a brief search alone": partial(full_passages, tools, brief=True),
        "a brief search, then one read": partial(brief_then_read, tools, corpus),
    }
    results = {}
    for name, policy in policies.items():
        rows = []
        for one in questions:
            replies, texts = policy(one["text"])
            own = " ".join(text for docid, text in texts if docid == one["docid"])
            sent = "".join(json.dumps(reply, ensure_ascii=False) for reply in replies)
            found = is_among(answer_words(one["answer"]), words_in(own))
            rows.append((found, budget.tokens(sent), len(gpt2.encode(sent))))
        found, counted, encoded = results[name] = np.array(rows, dtype=float).T
        report(
            f"{name}: answer handed over",
            with_interval(found, 2),
            f"{found[1::2].mean():.2f} not chosen on",
        )
        report(
            "  tokens, at four bytes and by GPT-2", f"{counted.mean():.0f}, {encoded.mean():.0f}"
        )
    full, *_, ours = results.values()
    gain, shares = ours[0] - full[0], ours[1:].sum(axis=1) / full[1:].sum(axis=1)
    report(
        "Answers, against five passages",
        with_interval(gain, 2),
        "at least 0",
        bool(gain.mean() >= 0),
    )
    report(
        "Tokens, against five passages",
        "{:.2f}, {:.2f}".format(*shares),
        "at most 0.5",
        bool(shares.max() <= 0.5),
    )


def _milliseconds(call: Callable[[Any], object], asked: Any) -> float:
    began = time.perf_counter()
    call(asked)
    return 1000 * (time.perf_counter() - began)


def _million() -> Path:
    """The scale benchmark's workspace, which is kept since it takes minutes to build."""
    return scale.Corpus(scale.MILLION).built()


def million(root: Path | None = None) -> None:
    if not (ripgrep := shutil.which("rg")):
        sys.exit("Install ripgrep, so that `rg` is on the PATH.")
    root, rng = root or _million(), random.Random(0)
    corpus, snapshot = passagework.open(root), max((root / "snapshots").iterdir())
    plain, texts = fresh_folder(WORK / "tools-text"), []
    for number, batch in enumerate(Table(snapshot, "documents").columns("text").to_batches(2500)):
        some = batch["text"].to_pylist()
        (plain / f"{number}.txt").write_text("\n".join(some), "utf-8")
        texts += rng.sample(some, min(len(some), 10))
    ids = Table(snapshot, "passages").columns("passage_id")["passage_id"]

    def run_of(words: int) -> str:
        some = rng.choice(texts).split()
        return " ".join(some[(start := rng.randrange(len(some) - words)) : start + words])

    def rg(pattern: str, *options: str) -> int:
        command = [
            ripgrep,
            "--no-ignore",
            "-i",
            "--count-matches",
            "-I",
            *options,
            "--",
            pattern,
            str(plain),
        ]
        return sum(
            map(int, subprocess.run(command, capture_output=True, check=False).stdout.split())
        )

    claims = [one["text"] for one in read_jsonl(data("scifact") / "queries.jsonl")]
    literals = {
        "one word": [run_of(1) for _ in range(CALLS)],
        "three words": [run_of(3) for _ in range(CALLS)],
        "two words that may never meet": [f"{run_of(1)} {run_of(1)}" for _ in range(CALLS)],
    }
    calls: dict[str, tuple[Callable[[Any], object], list[Any]]] = {
        "search": (corpus.search, rng.sample(claims, CALLS)),
        "search with bm25": (partial(corpus.search, system="bm25"), rng.sample(claims, CALLS)),
        "read": (corpus.read, [ids[rng.randrange(len(ids))].as_py() for _ in range(CALLS)]),
    } | {f"grep, {kind}": (corpus.grep, asked) for kind, asked in literals.items()}
    for call, asked in calls.values():  # The JVM compiles what it runs often.
        for one in asked[: CALLS // 2]:
            call(one)
    # The kinds take turns, so that each meets the same machine.
    times = np.array(
        [
            [_milliseconds(call, asked[n]) for call, asked in calls.values()]
            for n in range(CALLS // 2, CALLS)
        ]
    ).T
    size = sum(path.stat().st_size for path in plain.iterdir())
    report(
        f"{len(ids):,} passages, {size / 1e9:.2f} GB of text",
        "median, p95",
        "against search, and bm25",
    )
    for name, taken in zip(calls, times, strict=True):
        ratio, to_plain = np.median(taken) / np.median(times[:2], axis=1)
        met = None if name.startswith("search") else bool(ratio <= 2)
        report(
            f"  {name}",
            "{:.1f}, {:.1f} ms".format(*np.percentile(taken, [50, 95])),
            f"{ratio:.2f}, {to_plain:.2f}; at most 2",
            met,
        )
    for kind, asked in literals.items():
        some = asked[-20:]
        replies = list(map(corpus.grep, some))
        for pattern, reply in zip(some, replies, strict=True):
            count = rg(pattern, "-F")
            if count < reply["count"] or (reply["complete"] and count != reply["count"]):
                sys.exit(f"ripgrep counts {count} of {pattern!r}, and grep {reply['count']}.")
        whole = np.median([_milliseconds(lambda one: rg(one, "-F"), one) for one in some])
        # Ten lines of each of the hundred files: it then stops early, as grep does.
        early = np.median(
            [_milliseconds(lambda one: rg(one, "-F", "-m", "10"), one) for one in some]
        )
        complete = sum(reply["complete"] for reply in replies)
        report(
            f"  ripgrep, {kind}: all, or stopping early",
            f"{whole:.0f}, {early:.0f} ms",
            f"grep counted {complete} of 20 fully",
        )
    for pattern in (r"\bIL-\d+ (signaling|receptor)", r"\d{5}-\d{5}"):
        ours = _milliseconds(partial(corpus.grep, regex=True), pattern)
        reply = corpus.grep(pattern, regex=True)
        report(
            f"  {pattern}: grep, ripgrep",
            f"{ours:.0f}, {_milliseconds(rg, pattern):.0f} ms",
            f"counted {reply['count']:,} of {rg(pattern):,}",
        )
    index = sum(path.stat().st_size for path in snapshot.glob("exact_index/*"))
    report("  the index for exact search", f"{index / size:.2f} times the text")
    shutil.rmtree(plain)


PARTS = {part.__name__: part for part in (tokens, million)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
