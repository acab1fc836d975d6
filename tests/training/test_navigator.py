import asyncio
import json

import pytest
from fastapi.testclient import TestClient
from harness import LOOPBACK, Project, web_api
from mcp import Client
from tasks_to_learn import result, ring_with_contents, train

from passagework.serving.mcp_front import mcp_server
from passagework.serving.service import Service
from passagework.serving.tools import Tools

QUERY = "The green owl lives in the castle."


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    project = ring_with_contents(Project(tmp_path_factory.mktemp("ring")))
    project.build()
    train(project, "navigator", "--epochs", 12, "--learning-rate", 0.02, "--q-learning")
    project.set("navigate.model=trained/navigator-1").build()
    return project


def test_it_learns_to_go_by_the_contents_to_targets_that_it_has_not_seen(ring):
    before, after = result(ring, "navigator-1", "most similar link", "synthetic")
    assert before < 0.6 and after > 0.9
    query = "SELECT stage, arg_max(held_out, step) > 0.9 FROM training_curves GROUP BY 1 ORDER BY 1"
    assert ring.sql(query) == [("paths", True), ("q-learning", True)]


def test_an_agent_gets_the_path_and_a_pages_links(ring):
    async def agent():
        async with Client(mcp_server(Service(Tools(ring.root), 100), "stdio")) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"navigate", "get_links"} <= names
            (target,) = ring.found(QUERY, 1)
            start = f"page{(int(target.removeprefix('page')) + 50) % 144}"
            found = await call("navigate", query=QUERY, start=start)
            assert [page["docid"] for page in found["path"]] == [start, "contents", target]
            assert (found["docid"], found["snippet"]) == (target, QUERY)
            assert (await call("navigate", query=QUERY))["path"] == [{"docid": target}]
            assert await call("navigate", query=QUERY, start="nowhere") is None

            links = (await call("get_links", docid="page0"))["links"]
            assert links[2:] == [{"docid": "page3"}, {"docid": "contents", "title": "Contents"}]

    asyncio.run(agent())


def test_the_routes(ring):
    web = TestClient(web_api(Tools(ring.root)), base_url=LOOPBACK)
    last = web.post("/get_links", json={"docid": "contents", "part": 2}).json()
    assert (last["parts"], len(last["links"])) == (2, 44)
    assert web.post("/get_links", json={"docid": "contents", "part": 3}).status_code == 400
    assert web.post("/get_links", json={"docid": "nowhere"}).status_code == 404
    assert web.post("/navigate", json={"query": QUERY}).json()["snippet"] == QUERY
    assert web.post("/navigate", json={"query": " "}).status_code == 400


def test_it_needs_the_embedder_that_it_was_trained_with(ring):
    outcome = ring.run("compare", "--try", "embed.model=intfloat/e5-small-v2")
    assert outcome.status == 2 and "all-MiniLM-L6-v2" in outcome.err


def test_links_lead_to_ids_paths_and_urls(project):
    site = project.folder / "site"
    (site / "guide").mkdir(parents=True)
    links = ["b%20c.md#part", "../top.md", "/top.md", "./", "http://www.example.org/x/", "a.md"]
    links += ["gone.md", "https://elsewhere.example/", "http://[bad", "copy.md"]
    files = {
        "guide/a.md": " ".join(f"[link](<{link}>)" for link in links),
        "guide/b c.md": "Beside.",
        "guide/index.md": "The folder's page.",
        "guide/copy.md": "Beside.",
        "b c.md": "A namesake.",
        "top.md": "Above.",
        "web.md": "---\nurl: https://example.org/x\n---\nOn the web.",
    }
    for name, text in files.items():
        (site / name).write_text(text)
    project.init("duplicates.collapse=exact", "synthetic.passages=0", sources=[site]).build()
    tools = Tools(project.root)
    found = [link["docid"] for link in tools.get_links("guide/a.md")["links"]]
    assert found == ["guide/b c.md", "top.md", "guide/index.md", "web.md"]
    response = TestClient(web_api(tools), base_url=LOOPBACK).post("/navigate", json={"query": "a"})
    assert response.status_code == 400 and "no navigator" in response.json()["error"]
