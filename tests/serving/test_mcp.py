import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from harness import ANIMALS
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client


@pytest.fixture
def connect(request, zoo):
    def client(transport, **options):
        if transport == "stdio":
            arguments = ["-m", "passagework", "serve", str(zoo.root), "--transport", "stdio"]
            server = StdioServerParameters(
                command=sys.executable, args=arguments, env=dict(os.environ)
            )
        elif transport == "http":
            server = str(request.getfixturevalue("web").base_url.join("/mcp"))
        else:
            url = str(request.getfixturevalue("guarded").base_url.join("/mcp"))
            server = sse_client(url, headers={"Authorization": "Bearer sesame"})
        return Client(server, **options)

    return client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    value = json.loads(result.content[0].text)
    assert result.structured_content["result"] == value
    return value


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
def test_an_agent_searches_reads_and_asks_the_reports(connect, zoo, transport):
    async def agent(client):
        async with client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == [
                "search",
                "get_document",
                "query_reports",
                "read",
                "grep",
                "browse",
            ]
            assert tools["search"].input_schema["required"] == ["query"]

            (hit,) = await call(client, "search", query="krill")
            assert (hit["docid"], hit["snippet"]) == ("whale", ANIMALS["whale"])
            assert hit["score"] == zoo.search("krill")[0].score
            assert "notes" not in hit
            (again,) = await call(client, "search", query="Krill", reasoning="What eats it?")
            assert again["seen"] and "before" in again["notes"][0]
            assert len(await call(client, "search", query="w0x")) == 5
            (north,) = await call(client, "search", query="fox", filters={"region": "north"})
            assert north["url"] == "https://example.org/arctic"
            (relaxed,) = await call(client, "search", query='"krill whales"')
            assert relaxed["notes"] == ["Relaxed: no phrase matched, so quotes were ignored."]

            assert await call(client, "search", query="unicorn") == []
            nothing = await client.call_tool("search", {"query": "unicorn"})
            assert "No passage has unicorn" in nothing.content[1].text
            assert "before" in nothing.content[2].text
            assert nothing.structured_content["snapshot_id"] == zoo.status()["snapshot_id"]
            wrong = await client.call_tool("search", {"query": "fox", "system": "magic"})
            assert wrong.is_error and "no system 'magic'" in wrong.content[0].text

            assert (await call(client, "get_document", docid="owl"))["text"] == ANIMALS["owl"]
            assert await call(client, "get_document", docid="null") is None
            counted = await call(client, "query_reports", sql="SELECT documents FROM snapshots")
            assert counted["rows"] == [[7]]

    asyncio.run(agent(connect(transport)))


@pytest.mark.parametrize(
    ("transport", "mode"), [("http", "auto"), ("sse", "legacy"), ("http", "2026-07-28")]
)
def test_agents_share_no_memory(connect, transport, mode):
    async def agent(client):
        async with client:
            return await call(client, "search", query="camels")

    for _ in range(2):
        (hit,) = asyncio.run(agent(connect(transport, mode=mode)))
        assert set(hit) == {"docid", "passage_id", "score", "snippet"}


@pytest.mark.parametrize("ending", ["end of input", "signal"])
def test_only_protocol_reaches_stdout(zoo, ending):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "search", "arguments": {"query": "owl"}},
        },
    ]
    # With this, Java writes to its standard output as it starts.
    environment = os.environ | {"_JAVA_OPTIONS": "-Xlog:gc:stdout"}
    command, pipe = [sys.executable, "-m", "passagework", "serve", zoo.root], subprocess.PIPE
    replies = []
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                replies.append(json.loads(server.stdout.readline()))
        if ending == "signal":
            server.send_signal(signal.SIGTERM)
            server.wait(60)
        rest, errors = server.communicate(timeout=60)
    assert [reply["id"] for reply in replies] == [1, 2]
    assert replies[1]["result"]["structuredContent"]["result"][0]["docid"] == "owl"
    assert (rest, server.returncode) == (b"", 0)
    assert b"[gc]" in errors and b"Traceback" not in errors
