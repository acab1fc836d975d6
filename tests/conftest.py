import os
from pathlib import Path

import pytest
from harness import Project

from passagework import startup
from passagework.indexes.java import expect_little_work

# Most builds here run in this process, and are tiny.
startup.take_process()
expect_little_work()

LONGEST = (
    "real_scheduler", "crashes", "published_figures", "fine_tuning", "incremental", "toys",
    "walks", "plain_airflow", "upgrade", "with_models", "first_build", "ingest", "purge", "s3",
)  # fmt: skip


def pytest_addoption(parser):
    parser.addoption("--only-cuda-may-skip", action="store_true", help="fail any other skip")


def pytest_collection_modifyitems(items):
    """The longest files go first and the quickest last, so that the workers end together."""
    places = {f"test_{name}.py": place for place, name in enumerate(LONGEST)}
    items.sort(
        key=lambda i: (places.get(i.path.name, len(places)), i.path.parent.name == "parsing")
    )


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on every test's name, and archives have the time in their bytes."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    strict = item.config.getoption("--only-cuda-may-skip")
    if strict and report.skipped and "needs CUDA" not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data():
    """The public judged data, which a clone does not include."""
    folder = os.environ.get("PASSAGEWORK_DATA")
    if not folder:
        pytest.skip("set PASSAGEWORK_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture
def browser(tmp_path):
    from browsing import chromium

    with chromium(tmp_path / "chromium") as opened:
        yield opened


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
