"""Calling a model server: one with the OpenAI API, such as vLLM or llama.cpp, or TEI."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from passagework.errors import InputError, UnreachableError, first_line
from passagework.workers import bounded_map
from passagework.workspace.manifest import Model

# Requests in flight at once, for a server to batch.
CONCURRENCY = 16
_TIMEOUT_SECONDS = 300
_RETRIES = 4
_SHORTEST = 100
_NO_CREDIT = "insufficient_quota"
# vLLM refuses a long text with 400, TEI with 413 or 422, and llama.cpp with 400 or 500.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too long|too large to process|maximum (model|input) length"
    r"|less than \d+ (tokens|characters)|allowed batch size|tokens per request",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"context length is (\d+)")
_WHAT_IS_ASKED = {"model", "messages", "prompt", "input", "inputs", "query", "documents", "texts"}
# Of the servers that have asked for max_completion_tokens, the newer name of max_tokens.
_RENAMING: set[Model] = set()


class RefusedError(InputError):
    """The server turned a request down, and would again."""


class TooLongError(RefusedError):
    """The server may take a shorter text, or fewer."""


def says_too_long(response: Any) -> bool:
    status = response.status_code
    return status == 413 or (status in (400, 422, 500) and bool(_TOO_LONG.search(response.text)))


def _spare_retries(response: Any) -> None:
    """The SDK retries every 429 and 5xx, even those that say why they will come again."""
    if response.is_error:
        response.read()
        if response.status_code == 501 or says_too_long(response) or _NO_CREDIT in response.text:
            response.headers["x-should-retry"] = "false"


@cache
def _client(endpoint: str, key: str) -> Any:
    import openai

    return openai.OpenAI(
        base_url=endpoint,
        api_key=key,
        timeout=_TIMEOUT_SECONDS,
        max_retries=_RETRIES,
        http_client=openai.DefaultHttpxClient(event_hooks={"response": [_spare_retries]}),
    )


@contextmanager
def calling(model: Model) -> Iterator[Any]:
    """A client that retries with back-off, and whose failures become messages for the user."""
    import openai

    where = f"The server for {model.name} at {model.endpoint}"
    try:
        # Never OPENAI_API_KEY, which would go to whichever server a recipe names.
        yield _client(model.endpoint, os.environ.get("PASSAGEWORK_API_KEY") or "none")
    except openai.APIStatusError as error:
        raise _explained(where, error) from None
    except openai.APIConnectionError as error:
        raise UnreachableError(f"{where} did not answer: {first_line(error)}") from None
    except (openai.APIError, AttributeError, LookupError, TypeError):
        raise InputError(f"{where} does not answer as the OpenAI API does.") from None


def _explained(where: str, error: Any) -> InputError:
    status, body = error.status_code, error.body
    said = body.get("message") if isinstance(body, dict) else body
    words = f"{first_line(Exception(said or error)).rstrip('.')} (HTTP {status})."
    if _NO_CREDIT in error.response.text:
        return InputError(f"{where} says that the account has no quota left.")
    sent = json.loads(error.request.content or "{}")
    if says_too_long(error.response):
        reply = sent.get("max_tokens") or sent.get("max_completion_tokens") or 0
        if (window := _WINDOW.search(words)) and reply > 0.75 * int(window[1]):
            return RefusedError(
                f"{where} refused: {words} That leaves too little room for the text, so lower "
                "max_tokens under this server's `request` in the recipe."
            )
        return TooLongError(f"{where} refused: {words}")
    if status == 429 or (status >= 500 and status != 501):
        return UnreachableError(f"{where} did not answer: {words}")
    if status not in (400, 422):
        return InputError(
            f"{where} refused: {words}{' Set PASSAGEWORK_API_KEY.' * (status == 401)}"
        )
    if named := sorted((sent.keys() - _WHAT_IS_ASKED) & set(re.findall(r"\w+", words))):
        return RefusedError(
            f"{where} refused: {words} Give {named[0]} another value, or null to leave it out, "
            "under this server's `request` in the recipe."
        )
    # Each server has its own words for a long text, and only a shorter one can tell.
    return TooLongError(f"{where} refused: {words}")


def fields(model: Model, **ours: Any) -> dict[str, Any]:
    """Our fields for a request, with the recipe's over them."""
    theirs = json.loads(model.request or "{}")
    if "max_completion_tokens" in theirs:
        ours.pop("max_tokens", None)
    return {name: value for name, value in (ours | theirs).items() if value is not None}


def beside_v1(model: Model, route: str) -> str:
    return f"{str(model.endpoint).rstrip('/').removesuffix('/v1')}/{route}"


def _offered(model: Model) -> tuple[list[str], bool]:
    """The names that the server answers to, and whether it is TEI, which has no /models."""
    import openai

    with calling(model) as client:
        client = client.with_options(timeout=30, max_retries=1)
        with suppress(openai.NotFoundError):
            return [one.id for one in client.models.list()], False
        with suppress(openai.NotFoundError):
            info = client.get(beside_v1(model, "info"), cast_to=object)
            names = (
                info["model_id"],
                info.get("served_model_name"),
                PurePosixPath(info["model_id"]).name,
            )
            return list(dict.fromkeys(filter(None, names))), True
    raise InputError(f"{model.endpoint} lists no models. A server's URL usually ends in /v1.")


@cache
def is_tei(model: Model) -> bool:
    return _offered(model)[1]


def check(model: Model) -> None:
    offered, _ = _offered(model)
    if not {model.name, f"{model.name}:latest"} & set(offered):  # Ollama lists the tag.
        listed = ", ".join(offered[:5]) or "none"
        raise InputError(f"{model.endpoint} does not serve {model.name}. It serves: {listed}.")


def chat(model: Model, prompt: str, *, deadline: float | None = None, **options: Any) -> list[str]:
    """The text of each choice. With a `deadline` in seconds, there is one attempt."""
    body = fields(model, messages=[{"role": "user", "content": prompt}], **options)
    if model in _RENAMING and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    try:
        with calling(model) as client:
            if deadline:
                client = client.with_options(timeout=deadline, max_retries=0)
            body["model"] = model.name
            choices = client.post("/chat/completions", body=body, cast_to=object)["choices"]
            return [_text(choice["message"].get("content")) for choice in choices]
    except RefusedError as error:
        renamed = "max_tokens" in body and "max_completion_tokens" in str(error)
        if isinstance(error, TooLongError) or not renamed:
            raise
    _RENAMING.add(model)
    return chat(model, prompt, deadline=deadline, **options)


def _text(content: Any) -> str:
    """Content is text, null, or a list of parts."""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return (content or "").encode(errors="replace").decode()


def fitted[T](ask: Callable[[str], T], text: str) -> tuple[T, bool]:
    """Ask with the text, halving it while the server refuses. Also says whether it was cut."""
    length = len(text)
    while True:
        try:
            return ask(text[:length]), length < len(text)
        except TooLongError:
            if length < _SHORTEST:
                raise
            length //= 2


def each_fitted[T](
    ask: Callable[[Sequence[str]], list[T]], texts: Sequence[str]
) -> list[tuple[T, bool]]:
    """As `fitted`, for a route that takes many texts. A list that is refused is halved first."""
    if len(texts) == 1:
        return [fitted(lambda cut: ask([cut])[0], texts[0])]
    try:
        return [(answer, False) for answer in ask(texts)]
    except TooLongError:
        half = len(texts) // 2
        return each_fitted(ask, texts[:half]) + each_fitted(ask, texts[half:])


def concurrently[T, R](ask: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        yield from bounded_map(pool, ask, items, CONCURRENCY)
