"""Scripted servers on loopback: one that speaks the OpenAI API, and one that answers as TEI."""

import json
import threading
import time
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from passagework.models.degenerate import _CONTROLS

MODELS = ("embedder", "writer", "scorer", "rank1-served", "rewriter", "judge")
MAX_CHARS = 1000


def overlap(query, text):
    return len(set(query.lower().split()) & set(text.lower().split()))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": name} for name in MODELS]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.rpartition("/v1/")[2]
        self.server.requests.append((route, body, self.headers["Authorization"]))
        time.sleep(self.server.delay)
        if self.server.failures:
            return self.reply(self.server.failures.pop(0), {"error": {"message": "scripted"}})
        if refusal := self.server.refuse(body):
            return self.reply(refusal[0], {"error": {"message": refusal[1]}})
        if max(map(len, body.get("input") or body.get("documents") or [""])) > MAX_CHARS:
            return self.reply(400, {"error": {"message": "too long"}})
        return self.reply(200, getattr(self, route.replace("/", "_"))(body))

    def embeddings(self, body):
        def vector(text):
            buckets = [zlib.crc32(word.encode()) % 64 for word in text.lower().split()]
            return [buckets.count(n) + 0.01 for n in range(64)]

        data = [{"index": n, "embedding": vector(text)} for n, text in enumerate(body["input"])]
        return {"data": data[::-1]}

    def rerank(self, body):
        scores = [overlap(body["query"], text) for text in body["documents"]]
        return {"results": [{"index": n, "relevance_score": s} for n, s in enumerate(scores)][::-1]}

    def answer(self, body):
        """A script may say the same of all its test's texts, and still stand for a sound model."""
        if self.server.passes_controls:
            for text in _CONTROLS:
                if text in str(body["messages"]):
                    return f"{text[:20]}?"
        return self.server.answer(body)

    def chat_completions(self, body):
        text = self.answer(body)
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}

    def completions(self, body):
        if "logprobs" not in body:
            return {"choices": [{"index": 0, "text": " Let me see. "}]}
        assert body["prompt"].endswith("<think> Let me see. </think>")
        query, passage = (line.partition(": ")[2] for line in body["prompt"].splitlines()[1:3])
        odds = {" true": overlap(query, passage) - 20.0, " false": -10.0}
        return {"choices": [{"index": 0, "text": " true", "logprobs": {"top_logprobs": [odds]}}]}

    def reply(self, status, content):
        payload = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


class Tei(Handler):
    """Its routes, bodies and statuses are those in TEI's source. It takes four texts at a time."""

    def do_GET(self):
        self.reply(*(200, {"model_id": "org/scorer"}) if self.path == "/info" else (404, None))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, body, None))
        if not (key := {"/embed": "inputs", "/rerank": "texts"}.get(self.path)):
            return self.reply(404, None)
        texts, problem = body[key], None
        if len(texts) > 4:
            problem = f"batch size {len(texts)} > maximum allowed batch size 4"
        elif max(map(len, texts)) > MAX_CHARS and body.get("truncate") is False:
            problem = "Input validation error: `inputs` must have less than 512 tokens. Given: 600"
        if problem:
            return self.reply(self.server.too_long, {"error": problem, "error_type": "Validation"})
        if key == "inputs":
            data = self.embeddings({"input": texts})["data"]
            return self.reply(200, [one["embedding"] for one in reversed(data)])
        ranks = [{"index": n, "score": overlap(body["query"], t)} for n, t in enumerate(texts)]
        return self.reply(200, sorted(ranks, key=lambda rank: -rank["score"]))


@contextmanager
def model_server(handler=Handler):
    """Set `answer`, `refuse`, `failures` (statuses to give first) and `delay` to script it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False)
    server.request_queue_size = 64
    server.server_bind()
    server.server_activate()
    server.handle_error = lambda *_: None
    server.requests, server.failures, server.delay = [], [], 0
    server.answer = lambda body: f"what is topic{body.get('seed', 0) % 7}?"
    server.refuse, server.passes_controls = lambda body: None, True
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    server.setting = "servers=" + json.dumps(dict.fromkeys(MODELS, server.url))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
