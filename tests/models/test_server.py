import shutil
import time
from types import SimpleNamespace

import pytest
from harness import ANIMALS
from model_server import Tei, model_server

import passagework
from passagework.errors import InputError, UnreachableError
from passagework.models import hub, prefixes
from passagework.models.doc2query import GeneratorSpec, load_generator, watched
from passagework.models.embedder import embedder_spec, load_embedder
from passagework.models.replies import query_in
from passagework.models.rerankers import load_reranker
from passagework.models.server import check
from passagework.models.t5_sampler import QUERY_TOKENS
from passagework.recipe import Server
from passagework.signals import dense_doubts
from passagework.workspace import recipe_file
from passagework.workspace.manifest import Model

SERVED = (
    "expand.model=writer",
    "embed.model=embedder",
    "rerank.model=scorer",
    "tune.enabled=false",
)


@pytest.fixture
def server():
    with model_server() as server:
        yield server


def test_every_stage_can_call_a_server(project, server, monkeypatch):
    monkeypatch.setenv("PASSAGEWORK_API_KEY", "ours")
    monkeypatch.setenv("OPENAI_API_KEY", "not for this server")
    server.failures = [429, 503]
    project.write(ANIMALS | {"long": "lengthy " * 200}).judge({"barn owl": ["owl"]})
    project.init(server.setting, *SERVED, preset="cpu").build()
    assert project.score("dense") == project.score("hybrid+rerank") == 1
    assert project.sql("SELECT DISTINCT len(generated_queries) FROM passages") == [(3,)]
    assert project.latest("truncation", "stage, truncated") == [("embed", 1), ("expand", 0)]
    assert {key for _, _, key in server.requests} == {"Bearer ours"}

    with model_server() as moved:
        project.set(moved.setting).build()
        assert moved.requests == []
        assert project.found("barn owl", 1, "dense") == ["owl"]


def test_a_name_that_the_server_lacks_is_an_error_at_once(project, server):
    settings = ["--set", f"servers={{typo: '{server.url}'}}", "--set", "embed.model=typo"]
    outcome = project.write(ANIMALS).run("init", "--source", project.corpus, *settings)
    assert outcome.status == 2 and "does not serve typo. It serves: embedder" in outcome.err


def test_rewriting_feeds_neural_stages_only_and_falls_back(project, server):

    rewriting = ("rewrite.enabled=true", "rewrite.model=rewriter", "rewrite.timeout=1")
    project.write(ANIMALS).judge({"krill": ["whale"]})
    project.init(server.setting, *SERVED, *rewriting, preset="cpu").build()
    server.answer = lambda body: '<think>Hm.</think>\n"Honey bees dance"\nAnything else?'
    server.requests.clear()
    corpus = passagework.open(project.root)

    def search(query):
        return corpus.search(query, 5, "hybrid+q2q", reasoning="Insects, I think.", explain=True)

    ranks = {
        hit.docid: [s["rank"] for s in hit.explanation["stages"]] for hit in search("fox -owl")
    }
    assert (ranks["fox"][0], ranks["bee"][:3]) == (1, [None, None, 1])
    search("fox -owl")
    (prompt,) = (b["messages"][0]["content"] for r, b, _ in server.requests if r.startswith("chat"))
    assert "Insects, I think." in prompt and "query: fox\n" in prompt

    server.answer = lambda body: time.sleep(2)
    hit = search("camels")[0]
    assert (hit.docid, hit.explanation["query"]["question"]) == ("camel", "camels")
    assert "was not rewritten" in hit.notes[0]


def served(name, url, **request):
    return hub.served(name, Server(url=url, request=request))


def generate(server, texts, **request):
    model = served("writer", server.url, **request)
    generator = load_generator(GeneratorSpec(model=model, prompt="", queries=1, seed=0), None)
    return list(watched(generator, model)(texts))


def echo(body):
    return f"What of {body['messages'][0]['content'][:30]}?"


@pytest.mark.parametrize(
    "reply",
    [
        "What do whales eat?",
        "<think>\nThe user wants a question. Which one?\n</think>\n\nWhat do whales eat?",
        "They want a question, right?\n</think>What do whales eat?",
        "[THINK]Hm?[/THINK]What do whales eat?",
        'Sure! Here\'s a question that the text answers:\n\n"What do whales eat?"\n\nAnother?',
        "Certainly, here is one: What do whales eat?",
        "Of course!\n**Question:** *What do whales eat?*\n**Answer:** Krill.",
        "Voici une question :\n1. What do whales eat?\n2. How large are they?",
        "```text\nWhat do whales eat?\n```",
        "Q: What do whales eat? A: Krill.",
        'One could ask "What do whales eat?" of this.',
        "Hier ist meine Frage.\n- What do whales eat?",
    ],
)
def test_the_question_is_found_in_a_reply(reply):
    assert query_in(reply) == "What do whales eat?"


@pytest.mark.parametrize(
    "query",
    [
        "blue whale diet",
        "Describe how whales feed.",
        "鲸鱼吃什么？",
        'What does "ls -l" print?',
        "In Python: what does the ? in a?b mean?",
        "*args or *kwargs?",
        "How do I write a SQL query: joins or subqueries?",
        "What is the <think> tag for?",
        "Is there anything I must bring to the interview?",
    ],
)
def test_a_bare_query_is_kept_as_it_is(query):
    assert query_in(query) == query


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "<think>\nOkay, what should I ask?",
        "Sure!",
        "Sure! I'd be happy to help.",
        "Okay, so I need to figure out what this text answers. What is it about? Hmm",
        "Thinking Process:\n\n1. **Analyze the Request:**\n * Input: text",
        "Here are some questions:",
        "I'm sorry, but I can't help with that.",
        "Could you please provide the text?",
        "the the the the the the?",
        " ".join(f"word{n}" for n in range(40)),
    ],
)
def test_a_reply_without_a_query_gives_none(reply):
    assert query_in(reply) is None


@pytest.mark.parametrize("count", [1, 500])
@pytest.mark.parametrize("reply", [None, "<think>Let me", "What is the text about?"])
def test_degenerate_output_stops_early(server, reply, count):
    server.answer, server.passes_controls = lambda body: reply, False
    with pytest.raises(InputError, match=r"were not kept.*`request`"):
        generate(server, [f"text {n}" for n in range(max(count, 2 * bool(reply)))])
    assert len(server.requests) < 50


def test_a_few_passages_without_a_query_do_not_stop_a_sound_model(server):
    server.answer = lambda body: None if "odd" in echo(body) else echo(body)
    assert [one.queries for one in generate(server, ["odd"])] == [[]]
    texts = ["odd"] * 9 + [f"text {n}" for n in range(30)]
    assert sum(bool(one.queries) for one in generate(server, texts)) == 30


def test_a_model_that_often_gives_no_query_is_stopped_before_the_end(server):
    server.answer = lambda body: None if "odd" in echo(body) else echo(body)
    with pytest.raises(InputError, match="no query for 70 of 208"):
        generate(server, [f"text {n}" if n % 3 else "odd" for n in range(1000)])


def test_a_reply_that_would_fill_the_window_is_not_cured_by_a_shorter_text(server):
    words = "'max_tokens' is too large: 4000. This model's maximum context length is 4096 tokens."
    server.refuse = lambda body: (400, words)
    with pytest.raises(InputError, match="so lower max_tokens"):
        generate(server, ["whale " * 150], max_tokens=4000)
    assert len(server.requests) == 1


def test_reasoning_that_an_earlier_release_cached_is_left_out_aloud(project, server, monkeypatch):
    monkeypatch.setattr("passagework.models.doc2query.query_in", str)
    server.answer = lambda body: echo(body) if body["seed"] % 2 else "<think>"
    only = "expand.enabled=true", "expand.model=writer", "expand.prompt=''", "tune.enabled=false"
    outcome = project.write(ANIMALS).init(server.setting, *only).run("build")
    assert "call it writer@2" in outcome.err
    kept = project.sql("SELECT unnest(generated_queries) FROM passages")
    assert kept and ("<think>",) not in kept


def test_degenerate_output_is_not_cached_and_the_recipe_can_cure_it(project, server):
    server.answer = lambda body: echo(body) if body.get("max_tokens") == 900 else "<think>So"
    server.passes_controls = False
    only = "expand.enabled=true", "expand.model=writer", "expand.prompt=''", "tune.enabled=false"
    outcome = project.write(ANIMALS).init(server.setting, *only).run("build")
    assert outcome.status == 2 and "writer wrote no query" in outcome.err
    assert not list(project.root.glob("cache/expand-*/*.parquet"))
    request = "{max_tokens: 900, seed: null}"
    server.requests.clear()
    project.set(f"servers={{writer: {{url: '{server.url}', request: {request}}}}}").build()
    assert ("What of The red fox hunts mice in the ?",) in project.sql(
        "SELECT unnest(generated_queries) FROM passages"
    )
    assert not any("seed" in body for _, body, _ in server.requests)


def test_request_fields_keep_their_types_through_the_recipe(tmp_path):
    request = {"n": 9, "top_p": 0.5, "stop": ["1", "no"], "kwargs": {"think": False}, "seed": None}
    written = "{n: 9, top_p: 0.5, stop: ['1', no], kwargs: {think: False}, seed: ~}"
    (path := tmp_path / "recipe.yaml").write_text(
        f"sources: [a]\nservers: {{m: {{url: 'http://127.0.0.1/v1', request: {written}}}}}"
    )
    recipe = recipe_file.read_recipe(path)
    assert recipe.servers["m"].request == request
    changes = "servers.m.request.n=7", "servers.m.request.user=a: b"
    path.write_text(recipe_file.edited(path, recipe_file.changed(recipe, changes)))
    assert recipe_file.read_recipe(path).servers["m"].request == request | {"n": 7, "user": "a: b"}


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "This model's maximum context length is 512 tokens, and max_tokens is 64."),
        (400, "Das geht so nicht."),
        (413, "Request Entity Too Large"),
        (422, "`inputs` must have less than 512 tokens. Given: 900"),
        (500, "input is too large to process. increase the physical batch size"),
    ],
)
def test_a_long_text_is_shortened_whatever_the_status(server, status, words):
    server.answer = echo
    server.refuse = lambda body: len(body["messages"][0]["content"]) > 500 and (status, words)
    assert [one.truncated for one in generate(server, ["whale " * 150, "owl"])] == [True, False]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("status", "words", "error", "says"),
    [
        (400, "max_tokens must be at most 32.", InputError, "Give max_tokens another value"),
        (500, "The GPU fell over.", UnreachableError, "fell over"),
    ],
)
def test_another_refusal_is_not_taken_for_length(server, status, words, error, says):
    server.refuse = lambda body: (status, words)
    with pytest.raises(error, match=says):
        generate(server, ["whale " * 150])
    assert {len(body["messages"][0]["content"]) for _, body, _ in server.requests} == {900}


def test_max_tokens_is_renamed_for_a_server_that_asks(server):
    words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server.answer, server.refuse = echo, lambda body: "max_tokens" in body and (400, words)
    assert generate(server, ["owls"]) == [(["What of owls?"], False)]
    assert server.requests[-1][1]["max_completion_tokens"] == QUERY_TOKENS


@pytest.mark.parametrize(("suffix", "status"), [("", 413), ("/v1", 422)])
def test_tei_embeds_and_reranks(suffix, status):
    texts = [*ANIMALS.values(), "barn " * 400]
    with model_server(Tei) as tei:
        tei.too_long, url = status, tei.url.removesuffix("/v1") + suffix
        check(model := served("org/scorer", url))
        with pytest.raises(InputError, match="It serves: org/scorer"):
            check(served("other", url))
        embedder = load_embedder(embedder_spec(model), None)
        vectors, truncated = embedder.embed(texts, queries=False)
        assert truncated == [False] * 5 + [True]
        assert (vectors @ embedder.embed(texts[2:3], queries=True)[0][0]).argmax() == 2
        scores = load_reranker(model, None).score([("barn owl", text) for text in texts])
        assert scores == [0, 2, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        ("nomic-embed-text:latest", "search_query: ", "search_document: "),
        ("intfloat/multilingual-e5-large-instruct", "Instruct: ", None),
        ("multilingual-e5-small-q8_0.gguf", "query: ", "passage: "),
        ("Qwen/Qwen3-Embedding-0.6B", "Instruct: ", None),
        ("Snowflake/snowflake-arctic-embed-l-v2.0", "query: ", None),
        ("Snowflake/snowflake-arctic-embed-m-v1.5", "Represent ", None),
    ],
)
def test_prefixes_are_known_by_the_name(name, query, passage):
    spec = embedder_spec(served(name, "http://127.0.0.1/v1"))
    assert spec.query_prefix.startswith(query) and spec.passage_prefix == passage


def test_a_prefix_that_only_the_card_gives_is_noticed(tmp_path):
    (tmp_path / "README.md").write_text('model.encode(["search_query: What is a tide?"])')
    assert prefixes.on_card(tmp_path) == "search_query: "
    (tmp_path / "config_sentence_transformers.json").write_text('{"prompts": {"query": "q: "}}')
    assert prefixes.on_card(tmp_path) is None


@pytest.mark.parametrize("passage", ["text: ", None])
def test_a_newly_known_prefix_does_not_embed_a_corpus_again(project, server, monkeypatch, passage):
    only = "embed.enabled=true", "embed.model=embedder", "tune.enabled=false"
    generated = "expand.enabled=true", "expand.model=writer", "expand.embed=true"
    project.write(ANIMALS).init(server.setting, *only, *generated * (not passage)).build()
    monkeypatch.setitem(prefixes._ON_CARDS, "embedder", ("ask: ", passage))
    server.requests.clear()
    outcome = project.write(ANIMALS | {"new": "Otters hold hands."}).run("build")
    assert "query_prefix: 'ask: '" in outcome.err
    sent = [text for _, body, _ in server.requests for text in body.get("input", ())]
    assert sent and not any(text.startswith(("text: ", "ask: ")) for text in sent)


@pytest.mark.parametrize(("device", "used"), [("cpu", "cpu"), ("cuda", "auto")])
def test_searches_obey_the_recipes_device_as_it_is_now(project, device, used):
    project.write(ANIMALS).init("tune.enabled=false").build()
    project.set(f"device={device}")
    assert passagework.open(project.root)._current()._runtime.device == used


def test_vectors_that_format_1_misread_are_warned_of_until_they_are_deleted(tmp_path):
    (pooling := tmp_path / "sides" / "1_Pooling").mkdir(parents=True)
    (pooling / "config.json").write_text('{"include_prompt": false}')
    model, cache = Model(name="sides", revision="1", local=True), tmp_path / "cache"
    job = SimpleNamespace(model=model, cache=lambda _: SimpleNamespace(folder=cache))

    def doubts(version):
        build = SimpleNamespace(
            workspace=SimpleNamespace(root=tmp_path),
            plan=SimpleNamespace(parent=SimpleNamespace(format_version=version)),
        )
        return " ".join(dense_doubts.doubts(build, job, embedder_spec(model)))

    assert not doubts(2)
    assert f"delete {cache}" in doubts(1) and f"delete {cache}" in doubts(2)
    shutil.rmtree(cache)
    assert not doubts(2)
