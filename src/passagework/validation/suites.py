"""Running the suites in include/expectations."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from passagework.startup import deferred, hidden
from passagework.validation.data_docs import make_offline, site_config
from passagework.workspace.files import fresh_folder


class Batch(NamedTuple):
    suite: str
    name: str
    measures: pa.Table
    parameters: dict[str, int]


class Check(NamedTuple):
    suite: str
    expectation: str
    success: bool
    observed: str


@cache
def library() -> Any:
    """Great Expectations, without the libraries for databases, clouds, charts and statistics."""
    with (
        hidden("sqlalchemy", "psycopg2", "boto3", "botocore", "shapely"),
        deferred("altair"),
        deferred("jsonschema"),
        deferred("scipy.stats"),
    ):
        import great_expectations

    return great_expectations


def run_suites(batches: Iterable[Batch], run_name: str, docs: Path) -> list[Check]:
    """Validate each batch against its suite, and write the Data Docs to `docs`."""
    gx = library()
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        data_docs_sites={"site": site_config(fresh_folder(docs))},
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    source = context.data_sources.add_pandas("snapshot")
    checks = []
    for batch in batches:
        file = files("passagework") / "include" / "expectations" / f"{batch.suite}.json"
        expectations = json.loads(file.read_bytes())["expectations"]
        # Data Docs read dots in a suite's name as folders.
        name = batch.name.replace(".", "_")
        suite = context.suites.add(gx.ExpectationSuite(name=name, expectations=expectations))
        data = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all")
        validation = gx.ValidationDefinition(name=name, data=data, suite=suite)
        outcome = context.validation_definitions.add(validation).run(
            batch_parameters={"dataframe": batch.measures.to_pandas()},
            expectation_parameters=batch.parameters,
            run_id=gx.RunIdentifier(run_name=run_name),
        )
        checks += [
            Check(batch.suite, _describe(batch, r), bool(r.success), _observed(r))
            for r in outcome.results
        ]
    context.build_data_docs()
    make_offline(docs)
    return checks


def _describe(batch: Batch, result: Any) -> str:
    return str(result.expectation_config.description) + batch.name.removeprefix(batch.suite)


def _observed(result: Any) -> str:
    found = result.result
    if "observed_value" in found:
        return f"found {found['observed_value']}"
    if "unexpected_count" not in found:
        return f"could not be checked: {str(result.exception_info)[:200]}"
    examples = ", ".join(str(value)[:60] for value in found.get("partial_unexpected_list", [])[:3])
    summary = f"{found['unexpected_count']:,} of {found['element_count']:,} rows fail"
    return f"{summary}, such as {examples}" if examples else summary
