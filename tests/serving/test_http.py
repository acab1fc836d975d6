import asyncio
import re
import threading

import httpx
import pytest
from harness import ANIMALS, web_api
from prometheus_client.parser import text_string_to_metric_families

from passagework.serving import server, service
from passagework.serving.service import OverloadedError, Service
from passagework.serving.tools import Tools
from passagework.workspace.tokens import EVERYTHING


def samples(web):
    families = text_string_to_metric_families(web.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_search_gives_the_library_ranking_and_names_the_snapshot(web, zoo):
    found = web.post("/search", json={"query": "fox meadow"}).json()
    expected = [(hit.passage_id, hit.score) for hit in zoo.search("fox meadow")]
    assert [(hit["passage_id"], hit["score"]) for hit in found["hits"]] == expected
    assert (found["snapshot_id"], found["cached"]) == (zoo.status()["snapshot_id"], False)
    assert web.post("/search", json={"query": "fox meadow"}).json() == found | {"cached": True}


def test_documents_and_reports(web, documents):
    document = web.post("/get_document", json={"docid": "arctic/fox #2"}).json()
    assert document["text"] == documents["arctic/fox #2"]["text"]
    assert document["metadata"] == {"region": "north"}
    assert web.post("/get_document", json={"docid": "unicorn"}).status_code == 404
    assert web.post("/query_reports", json={"sql": "SELECT 6 * 7"}).json()["rows"] == [[42]]


def test_retrieve_takes_both_of_search_r1s_forms(web):
    def retrieve(**body):
        return web.post("/retrieve", json=body).json()["result"]

    (one,) = retrieve(query="krill")
    assert (one["docid"], one["document"]["text"]) == ("whale", ANIMALS["whale"])
    assert len(retrieve(query="w0x")) == 5
    bears, nothing, many = retrieve(queries=["bears", "", "w0x"], topk=2, return_scores=True)
    title, text = bears[0]["document"]["contents"].split("\n")
    assert (title, text[:9]) == ('"Arctic fox"', "In winter")
    assert nothing == [] and len(many) == 2 and many[0]["score"] >= many[1]["score"] > 0
    assert retrieve(queries=["krill"], topk=None) == [[one["document"]]]


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("search", {}, 422, "query: Field required"),
        ("search", {"query": "fox", "k": 101}, 422, "less than or equal to 100"),
        ("search", {"query": "fox", "filters": {"a": {"like": 1}}}, 400, "not 'like'"),
        ("search", {"query": "x" * 200_001}, 400, "200,000 characters"),
        ("get_document", {"docid": "fox", "part": 2}, 400, "1 to 1, not 2"),
        ("retrieve", {}, 400, "either query or queries"),
        ("retrieve", {"queries": ["fox"] * 251, "topk": 100}, 400, "25,000 passages"),
    ],
)
def test_bad_requests_say_what_is_wrong(web, route, body, status, message):
    reply = web.post(f"/{route}", json=body)
    assert reply.status_code == status and message in reply.json()["error"]


def test_broken_unicode_is_searched(web):
    headers = {"Content-Type": "application/json"}
    reply = web.post("/search", content=rb'{"query": "krill \ud83d"}', headers=headers)
    assert reply.json()["hits"][0]["docid"] == "whale"


def test_a_large_body_is_refused_whether_or_not_it_is_announced(web):
    body = b" " * (server.MAX_BODY_BYTES + 1)
    assert web.post("/search", content=body).status_code == 413
    assert web.post("/mcp", content=iter([body])).status_code == 413


def test_calls_past_the_rate_are_refused(zoo, monkeypatch):
    class Clock:
        now = 0
        monotonic = perf_counter = staticmethod(lambda: Clock.now)

    async def statuses():
        transport = httpx.ASGITransport(web_api(Tools(zoo.root), rate=2))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            for Clock.now in (0, 0, 0, 0.5, 0.5):
                reply = await client.post("/search", json={"query": "fox"})
                yield reply.status_code, reply.headers.get("Retry-After")

    async def check():
        taken, refused = (200, None), (429, "1")
        assert [one async for one in statuses()] == [taken, taken, refused, taken, refused]

    monkeypatch.setattr(service, "time", Clock)
    asyncio.run(check())


def test_calls_that_wait_too_long_are_refused_and_so_are_new_ones_meanwhile(zoo, monkeypatch):
    class Clock:
        now = 0
        monotonic = perf_counter = staticmethod(lambda: Clock.now)

    async def check():
        busy, released = Service(Tools(zoo.root), rate=1000), threading.Event()
        threads = busy._threads._max_workers
        begun = threading.Semaphore(0)
        calls = [
            busy.call("search", lambda: begun.release() or released.wait())
            for _ in range(threads + 1)
        ]
        waiting = asyncio.gather(*calls, return_exceptions=True)
        await asyncio.to_thread(lambda: [begun.acquire() for _ in range(threads)])
        Clock.now = service.PATIENCE_SECONDS + 1
        try:
            with pytest.raises(OverloadedError, match="behind"):
                await busy.call("search", str)
        finally:
            released.set()
        *answered, last = await waiting
        assert answered == [True] * threads and isinstance(last, OverloadedError)
        assert await busy.call("search", lambda: "again") == "again"

    monkeypatch.setattr(service, "time", Clock)
    asyncio.run(check())


def test_only_a_search_that_is_known_to_be_quick_stays_on_the_event_loop(zoo, monkeypatch):
    async def threads(*queries):
        busy, names = Service(Tools(zoo.root), rate=1000), []
        answer = busy.tools.answer
        busy.tools.answer = lambda *a: names.append(threading.current_thread().name) or answer(*a)
        for query in queries:
            assert (await busy.search(EVERYTHING, query, system="bm25")).hits[0]["docid"] == "owl"
        return [name.startswith("tool") for name in names]

    monkeypatch.setattr("passagework.serving.snapshots._QUICK_SECONDS", 600)
    assert asyncio.run(threads("owl", "barn owl", "owl " * 200)) == [True, False, True]
    monkeypatch.setattr("passagework.serving.snapshots._QUICK_SECONDS", -1)
    assert asyncio.run(threads("owl", "barn owl")) == [True, True]


def test_a_full_queue_of_statements_refuses_more_but_lets_searches_by(zoo):
    async def check():
        busy, released = Service(Tools(zoo.root), rate=1000), threading.Event()
        calls = [busy.call("query_reports", released.wait) for _ in range(service.MAX_WAITING_SQL)]
        waiting = asyncio.gather(*calls)
        await asyncio.sleep(0)
        try:
            with pytest.raises(OverloadedError, match="64 such calls"):
                await busy.query_reports(EVERYTHING, "SELECT 1", None)
            found = await busy.call("search", lambda: busy.find("owl", busy.served(EVERYTHING)))
            assert found.hits[0]["docid"] == "owl"
        finally:
            released.set()
        assert all(await waiting)

    asyncio.run(check())


def test_health_and_metrics(web, zoo):
    health, before = web.get("/health").json(), samples(web)
    assert (health["status"], health["documents"]) == ("ok", 7)
    for _ in range(3):
        web.post("/search", json={"query": "hive"})
    after = samples(web)
    counted = [("calls_total", "ok", "search"), ("searches_total", "hit")]
    keys = [(f"passagework_{name}", *labels) for name, *labels in counted]
    assert [after[key] - before.get(key, 0) for key in keys] == [3, 2]
    assert after["passagework_snapshot_info", zoo.status()["snapshot_id"]] == 1
    assert after["passagework_snapshot_age_seconds",] >= health["snapshot_age_seconds"] > 0


def test_the_openapi_page_shows_every_route_and_loads_nothing(web):
    page = web.get("/docs").text
    assert all(f" {path}</h2>" in page for path in web.get("/openapi.json").json()["paths"])
    assert "<code>return_scores</code>" in page
    assert re.findall(r'(?:src|href)="(.*?)"', page) == ["openapi.json"]


def test_a_wrong_token_is_refused_on_every_route(guarded, zoo):
    tools = Service(Tools(zoo.root), rate=1)
    paths = {route.path for kind in ("http", "sse") for route in server.web_app(tools, kind).routes}
    assert {"/mcp", "/messages", "/health", "/metrics", "/docs", "/openapi.json"} < paths
    wrong = ["Bearer sesam", "Bearer sesame1", "Bearer", "sesame", "Basic c2VzYW1lOg==", "Basic ="]
    for path in [*paths, "/messages/", "/absent"]:
        for method in ("GET", "POST"):
            for headers in [{}, *({"Authorization": value} for value in wrong)]:
                assert guarded.request(method, path, headers=headers).status_code == 401
    assert guarded.get("/health", headers={"Authorization": "Bearer sesame"}).status_code == 200
    assert guarded.get("/docs", auth=("anyone", "sesame")).status_code == 200


@pytest.mark.parametrize("path", ["/health", "/mcp"])
def test_pages_of_other_sites_are_refused(web, path):
    assert web.get(path, headers={"Host": "localhost.example.org"}).status_code == 421
    assert web.get(path, headers={"Origin": "https://example.org"}).status_code == 403
    assert web.get(path, headers={"Origin": "null"}).status_code == 403
    local = {"Host": "localhost:1", "Origin": "http://[::1]:2"}
    assert web.get("/health", headers=local).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.org"])
def test_other_addresses_need_a_token(zoo, monkeypatch, host):
    monkeypatch.setenv("PASSAGEWORK_TOKEN", " ")
    monkeypatch.setattr(server.socket, "create_server", lambda *_, **__: pytest.fail("It bound."))
    outcome = zoo.run("serve", "--host", host)
    assert outcome.status == 2 and "set PASSAGEWORK_TOKEN" in outcome.err


def test_a_port_in_use_is_reported(zoo, web):
    outcome = zoo.run("serve", "--port", web.base_url.port)
    assert outcome.status == 2 and "Cannot listen" in outcome.err
