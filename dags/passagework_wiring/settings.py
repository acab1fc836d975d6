"""What a DAG needs from recipe.yaml. The `begin` step validates the recipe in full."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import Asset, AssetAny, AssetOrTimeSchedule, CronTriggerTimetable, yaml


@dataclass(frozen=True)
class Settings:
    name: str | None = None
    schedule: Any = None
    candidate_schedule: Any = None
    verify_schedule: Any = None
    model_pool: str | None = None
    model_queue: str | None = None
    retries: int = 2
    timeout: timedelta = timedelta(hours=12)
    on_failure: list[dict[str, Any]] = field(default_factory=list)
    on_unknown: list[dict[str, Any]] = field(default_factory=list)
    connections: list[str] = field(default_factory=list)
    has_budget: bool = False


def read_settings(path: Path) -> Settings:
    text = path.read_bytes()
    # Scalars stay text, as for the pipeline: YAML would turn the name `007` into 7.
    recipe = yaml.load(text, yaml.BaseLoader)
    if not isinstance(recipe, dict):
        raise ValueError("it must hold `key: value` lines")
    section = _given(recipe).get("airflow", {})
    if not isinstance(section, dict):
        raise ValueError("`airflow` must have keys under it")
    for key in ("on_failure", "on_unknown"):
        if _given(section).get(key):  # A notifier's arguments do need their types.
            section[key] = yaml.safe_load(text)["airflow"][key]
    places = [*_listed(recipe.get("sources")), recipe.get("publish")]
    given = [_given(one) for one in places if isinstance(one, dict)]
    settings = parse(section, [str(one["connection"]) for one in given if "connection" in one])
    budget = recipe.get("budget")
    return replace(settings, has_budget=isinstance(budget, dict) and "minutes" in _given(budget))


def parse(section: dict[str, Any], connections: list[str]) -> Settings:
    """Raises on any value that Airflow would reject, since that would hide every DAG in a file."""
    given = _given(section)
    if "schedule" in given or given.get("assets"):
        given.setdefault("verify_schedule", "@weekly")
    schedules = "schedule", "candidate_schedule", "verify_schedule"
    for key in ("name", *schedules, "model_pool", "model_queue"):
        if not isinstance(value := given.get(key, ""), str) or len(value) > 250:
            raise ValueError(f"airflow.{key} must be one short value")
    retries = int(given.get("retries", Settings.retries))
    hours = given.get("timeout_hours")
    timeout = Settings.timeout if hours is None else timedelta(hours=float(hours))
    if not 0 <= retries < 2**31 or timeout <= timedelta(0):
        raise ValueError("airflow.retries must be 0 or more, and airflow.timeout_hours above 0")
    return Settings(
        name=given.get("name"),
        schedule=_schedule("schedule", given, _listed(given.get("assets"))),
        candidate_schedule=_schedule("candidate_schedule", given, []),
        verify_schedule=_schedule("verify_schedule", given, []),
        model_pool=given.get("model_pool"),
        model_queue=given.get("model_queue"),
        retries=retries,
        timeout=timeout,
        on_failure=_listed(given.get("on_failure")),
        on_unknown=_listed(given.get("on_unknown")),
        connections=connections,
    )


def _schedule(key: str, given: dict[str, Any], names: list[str]) -> Any:
    cron = given.get(key)
    timetable = CronTriggerTimetable(cron, timezone="UTC") if cron else None
    try:
        if timetable:
            timetable.validate()
    except Exception:
        raise ValueError(f"airflow.{key} {cron!r} is not a cron expression") from None
    if not names:
        return timetable
    assets = AssetAny(*(Asset(name) if "://" in name else Asset.ref(name=name) for name in names))
    return AssetOrTimeSchedule(timetable=timetable, assets=assets) if timetable else assets


def _given(section: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if value not in (None, "", "~", "null")}


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
