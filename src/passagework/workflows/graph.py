"""The stages as the DAG files read them, since those cannot import this package.

`python -m passagework.workflows.graph` renews the copy in dags/.
"""

import json
from importlib.resources import files
from pathlib import Path

from passagework.build.results import Documents, Published
from passagework.build.stage import Stage
from passagework.tasks.candidate import Recorded
from passagework.workflows.runner import makers, stages_for

FILE = "passagework_wiring/graph.json"


def text() -> str:
    graphs = {
        "build": stages_for(Published, lambda _: False),
        "candidate": stages_for(Recorded, lambda stage: stage.meets(Documents)),
    }
    described = {name: [_node(one, stages) for one in stages] for name, stages in graphs.items()}
    return json.dumps(described, indent=1) + "\n"


def _node(stage: Stage, stages: list[Stage]) -> dict[str, object]:
    def before(one: Stage) -> list[Stage]:
        return [other for other in makers(*one.needs) if other in stages]

    def implied(one: Stage) -> set[str]:
        """A stage that is off is skipped at once, so it does not wait for anything."""
        earlier = [] if one.enabled else before(one)
        return {name for other in earlier for name in (other.name, *implied(other))}

    redundant = {name for one in before(stage) for name in implied(one)}
    return {
        "name": stage.name,
        "doc": stage.doc,
        "after": [one.name for one in before(stage) if one.name not in redundant],
        "sharded": bool(stage.run_shard),
        "joined": bool(stage.join),
        "runs_model": stage.runs_model,
        "connects": stage.connects,
    }


if __name__ == "__main__":
    Path(str(files("passagework") / "dags" / FILE)).write_text(text(), "utf-8")
