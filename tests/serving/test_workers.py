"""A busy server's worker processes give what it would have found itself."""

import asyncio
import itertools

import psutil
import pytest
from harness import prose

from passagework.errors import InputError
from passagework.serving import snapshots, workers
from passagework.serving.service import Service
from passagework.serving.tools import Tools
from passagework.workflows import purge
from passagework.workspace.tokens import EVERYTHING, Access

DOCUMENTS = {f"d{n}": {"text": f"{prose(n)} common", "team": n % 2} for n in range(30)}
ODD = Access(name="odd", filters={"team": {"gte": 1}}, reports=False)


def started():
    return [p for p in psutil.Process().children() if "passagework.serving.worker" in p.cmdline()]


@pytest.fixture
def crowd(monkeypatch):
    """Makes several searches at once, none of which is in the cache."""
    monkeypatch.setattr(workers, "_CROWDED", 4)
    monkeypatch.setattr(workers, "_SILENT_SECONDS", 600)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr("passagework.serving.service.PATIENCE_SECONDS", 600)
    words = (f"common w{n % 9}x other{n}" for n in itertools.count())

    async def search(service, access=EVERYTHING, **options):
        queries = list(itertools.islice(words, 8))
        found = await asyncio.gather(*(service.search(access, q, **options) for q in queries))
        return dict(zip(queries, found, strict=True))

    return search


def test_they_start_under_load_obey_tokens_and_purges_and_may_get_stuck(
    project, crowd, monkeypatch
):
    project.write(DOCUMENTS).init("synthetic.passages=0").build()
    service, alone = Service(Tools(project.root), 10**6), Tools(project.root)
    searched_here, search = [], snapshots.search
    monkeypatch.setattr(
        snapshots, "search", lambda *a, **k: searched_here.append(1) or search(*a, **k)
    )

    async def by_a_worker(access, **options):
        await service.search(access, "first", **options)  # This opens a new snapshot.
        searched_here.clear()
        found = await crowd(service, access, **options)
        assert not searched_here
        served = alone.snapshots.current(access)
        assert found == {query: alone.find(query, served=served, **options) for query in found}
        return {hit["passage_id"] for one in found.values() for hit in one.hits}

    async def check():
        for number in range(10):
            await service.search(EVERYTHING, f"one at a time {number}")
        assert not started()
        while not service.workers:
            await crowd(service)
            await asyncio.sleep(0.1)
        await by_a_worker(EVERYTHING, brief=True)
        assert await by_a_worker(ODD, k=20) == {f"d{n}#0" for n in range(1, 30, 2)}
        purge.hide(service.tools.workspace, ["d1"])
        assert "d1#0" not in await by_a_worker(ODD, k=20)
        project.run("purge")
        project.write(DOCUMENTS | {"new": {"text": "common", "team": 1}}).build()
        assert "new#0" in await by_a_worker(ODD, k=20)
        with pytest.raises(InputError, match="nearly"):
            await crowd(service, filters={"team": {"nearly": 1}})

        monkeypatch.setattr(workers, "_SILENT_SECONDS", 3)
        await by_a_worker(EVERYTHING)
        started()[0].suspend()
        assert all(one.hits for one in (await crowd(service)).values())
        assert searched_here and not service.workers

    asyncio.run(asyncio.wait_for(check(), 300))
    assert not started()


@pytest.mark.parametrize(
    ("changed", "value", "reason"),
    [("sys.executable", "false", "it ended"), ("code_digest", lambda: "older", "upgraded")],
)
def test_a_server_goes_on_alone_if_none_can_start(
    zoo, crowd, monkeypatch, capsys, changed, value, reason
):
    async def check():
        service, said = Service(Tools(zoo.root), 10**6), ""
        while "could not start" not in (said := said + capsys.readouterr().err):
            await crowd(service)
            await asyncio.sleep(0.1)
        assert reason in said
        for _ in range(5):
            assert len(await crowd(service)) == 8
            await asyncio.sleep(0.02)
        assert not service.workers and not capsys.readouterr().err

    monkeypatch.setattr(f"passagework.serving.workers.{changed}", value)
    asyncio.run(asyncio.wait_for(check(), 300))
