"""Two teams' documents in one corpus, on a real server. Every name of a team's has its colour."""

import asyncio
import json
import re

import httpx
import pytest
from harness import Project, prose
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from model_server import model_server
from tasks_to_learn import train

TEAMS = ("crimson", "indigo")
COUNT = 45
SYSTEMS = ("best", "bm25", "bm25+rm3", "bm25+doc2query", "dense", "hybrid+rerank")


def document(team, other, n):
    return {
        "title": f"Report of {team}",
        "text": f"The {team}{n} plan is shared by all. {prose(n, 20, 40)}",
        "url": f"https://{team}.example/{n}",
        "team": team,
        f"{team}_desk": n,
        "links": [f"{other}-{n}", f"{team}-{(n + 1) % COUNT}", f"https://{other}.example/{n + 2}"],
    }


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    documents = {
        f"{team}-{n}": document(team, other, n)
        for team, other in (TEAMS, TEAMS[::-1])
        for n in range(COUNT)
    }
    # Only a feedback term from the other team's note leads from the first to the last.
    documents["crimson-start"] = {"text": "Harbour.", "team": "crimson"}
    documents["indigo-note"] = {"text": "Harbour merger merger.", "team": "indigo"}
    documents["crimson-end"] = {"text": "Merger.", "team": "crimson"}
    documents["indigo-copy"] = documents["crimson-end"] | {"team": "indigo"}
    documents["indigo-tools"] = {"text": "Call -quiet for zeppelins ->> here.", "team": "indigo"}
    documents["nobodys"] = "The ochre plan is shared by all."
    project = Project(tmp_path_factory.mktemp("office")).write(documents)
    with model_server() as server:
        models = "expand.model=writer", "embed.model=embedder", "rerank.model=scorer"
        more = "expand.queries=1", "duplicates.collapse=exact", "synthetic.passages=0"
        feedback = "systems={bm25+rm3: {retrievers: {kind: bm25, rm3: true}}}"
        project.init(*models, *more, feedback, server.setting, preset="cpu").build()
        train(project, "navigator", "--epochs", 1, "--generated", 100)
        project.set("navigate.model=trained/navigator-1").build()
        project.tokens = {
            team: project.act("token", "add", team, "--filter", f"team={team}").out.strip()
            for team in TEAMS
        }
        project.tokens["all"] = project.act("token", "add", "all", "--reports").out.strip()
        yield project


@pytest.fixture(scope="module", name="web")
def office_server(serving, office):
    with serving(office) as client:
        yield client


def bearer(office, name):
    return {"Authorization": f"Bearer {office.tokens[name]}"}


def names(template):
    return st.builds(template.format, st.sampled_from(TEAMS), st.integers(0, 3))


DOCIDS = names("{}-{}") | st.sampled_from(["indigo-copy", "nobodys", "crimson-end"])
WORDS = names("{}{}") | names("site:{}.example") | names('"{}{} plan"') | names("-{}{}")
WORDS |= st.sampled_from(["crim*", "indi*", "crimsn1", "indgo1", "->>"])
WORDS |= st.sampled_from(["plan", "shared", "w1x", "OR", "ochre", '"shared by all"', "topic3"])
QUERIES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
TESTS = st.sampled_from([*TEAMS, list(TEAMS), *({t: c} for t in ("not", "gte") for c in TEAMS)])
FILTERS = st.dictionaries(st.sampled_from(["team", "title", "docid"]), TESTS | DOCIDS, max_size=2)
FILTERS |= st.sampled_from([{"absent": 1}, {"team": "absent"}])
PATHS = DOCIDS | st.sampled_from(["corpus.jsonl", "*", "*-1", "absent"])
SCOPE = {"filters": FILTERS, "path": PATHS, "type": st.sampled_from(["jsonl", "pdf"])}
SEARCH = SCOPE | {"k": st.integers(1, 100), "system": st.sampled_from(SYSTEMS)}
PATTERNS = WORDS | st.sampled_from(["The ", "The \\w+"])
ARGUMENTS = {
    "search": st.fixed_dictionaries(
        {"query": QUERIES},
        optional=SEARCH | {"prefer_unseen": st.booleans(), "brief": st.booleans()},
    ),
    "read": st.fixed_dictionaries(
        {"docid": DOCIDS | names("{}-{}#0")},
        optional={"outline": st.booleans(), "pages": st.just("1")},
    ),
    "grep": st.fixed_dictionaries({"pattern": PATTERNS}, optional=SCOPE | {"regex": st.booleans()}),
    "browse": st.fixed_dictionaries(
        {}, optional=SCOPE | {"field": st.sampled_from(["team", "docid", "url", "absent"])}
    ),
    "get_document": st.fixed_dictionaries({"docid": DOCIDS}, optional={"part": st.integers(0, 2)}),
    "get_links": st.fixed_dictionaries({"docid": DOCIDS}, optional={"part": st.integers(0, 2)}),
    "navigate": st.fixed_dictionaries({"query": QUERIES}, optional={"start": DOCIDS}),
    "query_reports": st.sampled_from([{}, {"sql": "FROM passages"}, {"describe": "documents"}]),
    "retrieve": st.fixed_dictionaries(
        {"queries": st.lists(QUERIES, max_size=2), "topk": st.just(99)}
    ),
}
PAGES = ("health", "metrics")


def calls(tools):
    return st.sampled_from(tools).flatmap(lambda one: st.tuples(st.just(one), ARGUMENTS[one]))


def assert_hidden(team, arguments, answer):
    """A note may repeat the caller's own words, and nothing else of another team's."""
    (other,) = set(TEAMS) - {team}
    for hit in re.findall(
        r'"(?:docid|passage_id|id|snippet|text|title|url|value|heading)": ?"([^"]*)', answer
    ):
        assert other not in hit and "ochre" not in hit and hit != "nobodys"
    assert other in json.dumps(arguments) or other not in answer


def test_every_route_is_tried(office, web):
    paths = web.get("/openapi.json", headers=bearer(office, "all")).json()["paths"]
    assert set(paths) == {f"/{name}" for name in (*ARGUMENTS, *PAGES)}
    for name in (*ARGUMENTS, *PAGES, "mcp", "docs", "openapi.json"):
        assert web.post(f"/{name}", json={}).status_code == 401


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(calls(list(ARGUMENTS)), st.permutations([*TEAMS, "all"]))
def test_no_route_shows_one_team_the_others_documents(office, web, call, order):
    tool, arguments = call
    arguments = arguments | ({"session": "ours"} if tool == "search" else {})
    for name in order:  # Each in turn, so that each meets what the others left in the caches.
        if name == "all" and tool == "query_reports":
            continue
        response = web.post(f"/{tool}", json=arguments, headers=bearer(office, name))
        expected = dict.fromkeys(["search", "retrieve", "browse"], (200,)) | {
            "query_reports": (403,)
        }
        assert response.status_code in expected.get(tool, (200, 400, 404))
        if name == "all":
            continue
        assert_hidden(name, arguments, response.text)
        for key in {"docid", "start", "path"} & arguments.keys():
            is_own = arguments[key].startswith((name, "*", "corpus"))
            if tool != "search" and (not is_own or arguments[key] == "indigo-copy"):
                absent = arguments | {key: "absent"}
                same = web.post(f"/{tool}", json=absent, headers=bearer(office, name))
                assert (response.status_code, response.text) == (same.status_code, same.text)


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(st.lists(calls([one for one in ARGUMENTS if one != "retrieve"]), min_size=15, max_size=15))
def test_no_tool_does(office, web, some):
    async def agent(team):
        async with httpx.AsyncClient(headers=bearer(office, team), trust_env=False) as http:
            url = str(web.base_url.join("/mcp"))
            async with Client(streamable_http_client(url, http_client=http)) as client:
                offered = {tool.name for tool in (await client.list_tools()).tools}
                told = f"{client.instructions} {await client.list_tools()}"
                own = await client.call_tool("get_document", {"docid": f"{team}-1"})
                answers = [await client.call_tool(*call) for call in some]
        assert offered == set(ARGUMENTS) - {"retrieve"} and f"{team}1 plan" in own.content[0].text
        assert f"{COUNT + 2} documents" in told and f"{team}_desk" in told
        assert_hidden(team, {}, told)
        for (tool, arguments), answer in zip(some, answers, strict=True):
            assert_hidden(team, arguments, " ".join(block.text for block in answer.content))
            assert answer.is_error or tool != "query_reports"

    for team in TEAMS:
        asyncio.run(agent(team))


@pytest.mark.parametrize(
    ("tool", "hidden", "absent"),
    [
        ("search", {"query": "zeppelins"}, {"query": "xylophone"}),
        ("search", {"query": "zeppelinz"}, {"query": "xylophone"}),
        ("search", {"query": "zepp*"}, {"query": "xylo*"}),
        ("search", {"query": "->>"}, {"query": "<=>"}),
        ("search", {"query": "plan -quiet"}, {"query": "plan -xylo"}),
        ("search", {"query": "plan", "path": "indigo-1"}, {"query": "plan", "path": "xylo"}),
        ("grep", {"pattern": "zeppelins"}, {"pattern": "xylophone"}),
        ("grep", {"pattern": "zeppelinz"}, {"pattern": "xylophone"}),
        ("browse", {"field": "indigo_desk"}, {"field": "xylophone"}),
        ("browse", {"filters": {"indigo_desk": 1}}, {"filters": {"xylophone": 1}}),
        ("browse", {"filters": {"team": "indigo"}}, {"filters": {"team": "xylophone"}}),
    ],
)
def test_counts_and_advice_treat_what_is_hidden_as_absent(office, web, tool, hidden, absent):
    def told(name, arguments):
        """The reply, without the caller's own words."""
        more = {"system": "bm25", "brief": True} if tool == "search" else {}
        reply = web.post(f"/{tool}", json=arguments | more, headers=bearer(office, name)).json()
        words = re.findall(r"zepp\w*|xylo\w*|indigo_desk|->>|<=>", json.dumps(arguments))
        shown = json.dumps(reply | {"cached": None})
        return re.sub("|".join(words), "WORD", shown) if words else shown

    assert told("crimson", hidden) == told("crimson", absent)
    assert told("indigo", hidden) != told("indigo", absent)


def test_a_filter_with_reports_is_warned_of(office):
    added = office.act("token", "add", "wide", "--filter", "team=indigo", "--reports")
    for outcome in (added, office.act("token", "list")):
        assert outcome.err.count("Warning") == 1
        assert "wide can read every document through query_reports" in outcome.err
    office.act("token", "revoke", "wide")


def test_each_team_gets_all_of_its_own(office, web):
    def post(name, tool, **arguments):
        return web.post(f"/{tool}", json=arguments, headers=bearer(office, name)).json()

    for system in SYSTEMS:
        assert len(post("indigo", "search", query="plan", k=COUNT, system=system)["hits"]) == COUNT
    assert [one["docid"] for one in post("indigo", "get_links", docid="indigo-1")["links"]] == [
        "indigo-2"
    ]
    assert post("indigo", "navigate", query="plan", start="indigo-1")["path"]
    assert post("all", "query_reports", sql="SELECT count(*) FROM documents")["rows"] == [[95]]
    assert web.get("/health", headers=bearer(office, "indigo")).json()["documents"] == COUNT + 2
    assert "crimson" not in web.get("/metrics", headers=bearer(office, "indigo")).text

    def fed_back(name):
        return {
            h["docid"] for h in post(name, "search", query="harbour", system="bm25+rm3")["hits"]
        }

    assert "crimson-end" in fed_back("all") and fed_back("crimson") == {"crimson-start"}


def test_a_token_is_stored_hashed_and_revoked_without_a_restart(office, web):
    token = office.act("token", "add", "guest", "--filter", "team=indigo").out.strip()
    headers = {"Authorization": f"Bearer {token}"}
    assert web.get("/health", headers=headers).status_code == 200
    assert not any(token[3:] in f"{p} {p.read_text()}" for p in office.root.glob("tokens/*"))
    assert "guest" in office.act("token", "list").out
    office.act("token", "revoke", "guest")
    assert web.get("/health", headers=headers).status_code == 401
    assert "no token named" in office.act("token", "revoke", "guest", expect=2).err
    assert "taem" in office.act("token", "add", "x", "--filter", "taem!=indigo", expect=2).err
