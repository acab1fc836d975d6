"""Run by a release's own code: build the workspaces that today's code must open.

    python released_workspaces.py FOLDER

Beside each workspace it leaves `expected.json`, with what that release answered.
"""

import json
import sys
from pathlib import Path

from harness import ANIMALS, Project, prose

DOCUMENTS = {docid: {"text": text, "shelf": "A"} for docid, text in ANIMALS.items()}
DOCUMENTS["owl"]["shelf"] = "B"
SECRET = {"secret": "The vault opens with the word marzipan."}
JUDGMENTS = {"who hunts mice": ["fox"], "ocean krill": ["whale"], "desert": ["camel"]}
LATER = {"cat": "Cats purr by the fire."}
CANDIDATE = "chunk.max_words=6"


def answers(project):
    rankings = project.rankings([*JUDGMENTS, "purr"], project.status()["systems"])
    return {
        f"{system}: {query}": [[passage_id, round(score, 4)] for passage_id, score in ranking]
        for (system, query), ranking in rankings.items()
    }


def documents(preset):
    """Enough for tuning to run, where that costs no model time."""
    filler = {f"w{n}": prose(n) for n in range(60 * (preset == "lexical"))}
    return DOCUMENTS | filler


def build(folder, preset):
    project, corpus = Project(folder / preset), documents(preset)
    judged = {text[:40]: [docid] for docid, text in corpus.items() if isinstance(text, str)}
    project.write(corpus | SECRET).judge(JUDGMENTS | judged)
    project.init("expand.queries=2", "expand.keep=0.5", "expand.embed=true", preset=preset).build()
    assert project.run("purge", "secret").status == 0
    before = answers(project)
    project.write(corpus | SECRET | LATER).build()
    token = project.act("token", "add", "visitor", "--filter", "shelf=B").out.strip()
    project.act("candidate", "start", "--set", CANDIDATE)
    project.act("candidate", "build")
    expected = {
        "token": token,
        "before": before,
        "now": answers(project),
        "status": project.status(),
        "leaderboard": project.sql("SELECT system, measure, value FROM leaderboard ORDER BY ALL"),
    }
    (project.folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    for name in ("lexical", "cpu"):
        build(Path(sys.argv[1]), name)
