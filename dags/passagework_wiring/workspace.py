"""A workspace as Airflow sees it: its DAGs' common settings, its asset and its notifiers."""

import os
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset
from airflow.sdk.configuration import conf

from . import notices, registry  # noqa: TID251
from .settings import Settings, parse, read_settings  # noqa: TID251


def page_url(dag_id: str, page: str) -> str:
    """Of a page that the plugin serves."""
    return f"{conf.get('api', 'base_url', fallback='').rstrip('/')}/passagework/{dag_id}/{page}"


@dataclass(frozen=True)
class Workspace:
    name: str
    path: str
    python: str
    settings: Settings = field(repr=False)
    problem: str | None
    """Why the recipe could not be read, if it could not."""

    @property
    def asset(self) -> Asset:
        """Has an event whenever the served snapshot changes."""
        return Asset(f"passagework://index/{self.name}")

    def dag(self, kind: str, doc: str | None, **arguments: Any) -> DAG:
        doc, arguments = doc or "", {"max_active_runs": 1} | arguments
        facts = f"Workspace: `{self.path}`\n\nAsset: `{self.asset.uri}`\n\n"
        if self.problem:
            facts += f"**Builds fail until this is fixed:** `{self.problem}`\n\n"
        build = registry.dag_id(self.name, "build")
        report, checks = page_url(build, "report"), page_url(build, "data_docs")
        links = f"**[Report]({report})** · **[Data Docs]({checks})**"
        failing = self.settings.on_failure
        return DAG(
            registry.dag_id(self.name, kind),
            description=doc.partition("\n")[0],
            doc_md=f"{links}\n\n{doc}\n{facts}",
            tags={"passagework", self.name[:100]},
            catchup=False,
            default_args={
                "owner": "passagework",
                "workspace": self,
                "retries": self.settings.retries,
                "retry_delay": timedelta(minutes=1),
                "retry_exponential_backoff": 4,
                "execution_timeout": self.settings.timeout,
                "on_failure_callback": [partial(notices.failed, self.path, failing)]
                * bool(failing),
            },
            **arguments,
        )

    def model_task(self) -> dict[str, Any]:
        """The operator arguments of a task that runs a model."""
        # Airflow never schedules a task whose pool is missing, and neither a DAG file nor a task
        # can ask whether it is. So there is no pool until someone who made one names it.
        pool = self.settings.model_pool or os.environ.get("PASSAGEWORK_POOL")
        limit = {"pool": pool} if pool else {"max_active_tis_per_dag": 1}
        queue = self.settings.model_queue or os.environ.get("PASSAGEWORK_QUEUE")
        return limit | ({"queue": queue} if queue else {})

    def check(self) -> str | None:
        """Why a build should not start. A broken notifier must show before it is needed."""
        for key in ("on_failure", "on_unknown"):
            try:
                list(map(notices.notifier, getattr(self.settings, key)))
            except Exception as error:
                return f"{self.path}/recipe.yaml: airflow.{key} cannot be used: {error!r}"
        return self.problem


def workspaces() -> list[Workspace]:
    entries = registry.entries(Path(__file__).parent.parent)
    read = [_read(entry) for entry in entries]
    names = registry.names((e.path, s.name) for e, (s, _) in zip(entries, read, strict=True))
    return [
        Workspace(name, entry.path, entry.python, *outcome)
        for name, entry, outcome in zip(names, entries, read, strict=True)
    ]


def _read(entry: registry.Entry) -> tuple[Settings, str | None]:
    recipe = Path(entry.path) / "recipe.yaml"
    try:
        return read_settings(recipe), None
    except Exception as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        problem = f"{recipe} cannot be used: {reason[:500]}"
    try:
        # With its name, schedule and notifiers kept, the DAG fails aloud instead of going quiet.
        return parse(entry.airflow, []), problem
    except Exception:
        return Settings(), problem
