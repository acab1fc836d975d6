"""The gate with no judgments: 30 nights of ordinary edits, then 10 kinds of planted damage."""

import gzip
import json
import random
from collections.abc import Callable
from contextlib import redirect_stderr
from io import StringIO

from benchmarks.common import WORK, Bench, data, report, write_jsonl
from passagework.build.context import Options
from passagework.errors import RefusedError
from passagework.workflows.build import build_workspace
from passagework.workspace.root import Workspace

type Documents = list[dict[str, str]]

rng = random.Random(0)


def night(documents: Documents, spare: Documents) -> Documents:
    """Up to 3% each are deleted, added and edited, and up to 1% are rewritten altogether."""

    def some(share: float) -> list[int]:
        return rng.sample(range(len(documents)), rng.randint(0, int(share * len(documents))))

    documents = [dict(document) for document in documents]
    for place in some(0.03):
        sentences = documents[place]["text"].split(" . ")
        sentences[rng.randrange(len(sentences))] = rng.choice(spare)["text"].split(" . ")[0]
        documents[place]["text"] = " . ".join(sentences)
    for place in some(0.01):
        documents[place] = spare.pop() | {"_id": documents[place]["_id"]}
    deleted = set(some(0.03))
    added = [spare.pop() for _ in some(0.03)]
    spare += [documents[place] | {"_id": f"{rng.random()}"} for place in deleted]
    return [one for place, one in enumerate(documents) if place not in deleted] + added


def _some(share: float, change: Callable[[str], str]) -> Callable[[Documents], Documents]:
    return lambda documents: [
        one | {"title": "", "text": change(one["text"])} if rng.random() < share else one
        for one in documents
    ]


DAMAGE: dict[str, Callable[[Documents], Documents]] = {
    "The export stops half way": lambda documents: documents[: len(documents) // 2],
    "A fifth of the texts are empty": _some(0.2, lambda text: ""),
    "Every text is cut to 200 characters": _some(1, lambda text: text[:200]),
    "A fifth are a login page": _some(0.2, lambda text: "Please sign in to view this page."),
    "A third are decoded wrongly": _some(1 / 3, lambda t: t.encode().decode("utf-16", "replace")),
    "A third lose their spaces": _some(1 / 3, lambda text: text.replace(" ", "")),
    "OCR garbles a fifth of the letters": _some(
        1, lambda text: "".join(rng.choice("il1nm") if rng.random() < 0.2 else c for c in text)
    ),
    "Only titles are exported": lambda documents: [d | {"text": d["title"]} for d in documents],
    "Ids shift by one row": lambda documents: [
        one | {"_id": documents[place - 1]["_id"]} for place, one in enumerate(documents)
    ],
    "Each document comes five times under new ids": lambda documents: (
        documents + [one | {"_id": f"-{n}-{one['_id']}"} for one in documents for n in range(4)]
    ),
}


def main() -> None:
    with gzip.open(data("cranfield") / "corpus.jsonl.gz") as file:
        everything = [one for line in file if (one := json.loads(line))["text"]]
    documents, spare = everything[:900], everything[900:]
    corpus = write_jsonl(WORK / "gate.jsonl", documents)
    bench = Bench("gate", "--source", corpus, "--preset", "lexical", settings=(), cache=None)

    def refusal(tonight: Documents) -> str | None:
        write_jsonl(corpus, tonight)
        try:
            with redirect_stderr(StringIO()):
                build_workspace(Workspace(bench.root), Options())
        except RefusedError as error:
            return str(error).splitlines()[0].partition(": ")[2]
        return None

    refusal(documents)
    refused = 0
    for _ in range(30):
        documents = night(documents, spare)
        refused += refusal(documents) is not None
    report("Ordinary nights refused", f"{refused} of 30", "none", not refused)

    caught = 0
    for name, damage in DAMAGE.items():
        reason = refusal(damage(documents))
        print(f"  {name}: {reason or 'published'}")
        caught += reason is not None
        if reason is None:
            bench.run("rollback").check_returncode()
            bench.run("release").check_returncode()
    report("Kinds of damage refused", f"{caught} of {len(DAMAGE)}", "at least 9", caught >= 9)


if __name__ == "__main__":
    main()
