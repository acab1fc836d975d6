"""One turn of a model that can call tools, through the chat completions API."""

import json
import re
from dataclasses import dataclass
from typing import Any

from passagework.errors import InputError, UnreachableError, first_line
from passagework.models import server
from passagework.models.replies import split_thinking
from passagework.parsing.cleaning import jsonable
from passagework.parsing.fields import as_text
from passagework.workspace.manifest import Model

type Message = dict[str, Any]

_TIMEOUT_SECONDS = 900  # A reasoning model may think for minutes.
_FILTERED = re.compile(r"content[ _](filter|policy|management)|invalid_prompt", re.I)


class ServerError(UnreachableError):
    """The server is up but keeps failing on this request, perhaps on the model's own output."""


class RefusalError(InputError):
    """The server turned the request down, and would again."""

    def __init__(self, message: str, response: Any) -> None:
        super().__init__(message)
        self.too_long = server.says_too_long(response)
        self.filtered = bool(_FILTERED.search(response.text))


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    written: str
    arguments: dict[str, Any] | None
    """None unless the model wrote a JSON object."""


@dataclass(frozen=True)
class Reply:
    message: Message
    """To send back with the next request."""
    reasoning: str
    text: str
    calls: list[Call]
    cut_off: bool
    input_tokens: int | None
    output_tokens: int | None


def served_model(name: str, endpoint: str) -> Model:
    return Model(name=name, revision="served", endpoint=endpoint)


def complete(model: Model, messages: list[Message], fields: dict[str, Any]) -> Reply:
    import openai

    with server.calling(model) as client:
        client = client.with_options(timeout=_TIMEOUT_SECONDS)
        try:
            response = client.chat.completions.with_raw_response.create(
                model=model.name, messages=messages, extra_body=fields
            )
        except openai.APIStatusError as error:
            where, why = f"The server for {model.name}", first_line(error)
            if error.status_code == 400 or server.says_too_long(error.response):
                raise RefusalError(f"{where} refused: {why}", error.response) from None
            if error.status_code >= 500:
                raise ServerError(f"{where} failed: {why}") from None
            raise
        try:
            body = jsonable(json.loads(response.content))
        except ValueError:
            body = None  # Which `calling` reports, as it does any other wrong shape.
        return _reply(body, len(messages))


def _reply(body: Any, position: int) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    # Servers want their own fields back, such as reasoning and its signatures.
    message = {name: value for name, value in choice["message"].items() if value}
    thought, text = split_thinking(as_text(message.get("content")))
    reasoning = as_text(message.get("reasoning_content") or message.get("reasoning")) or thought
    calls = [
        _repair(call, f"call_{position}_{number}")
        for number, call in enumerate(message.get("tool_calls", ()))
    ]
    return Reply(
        {"role": "assistant", "content": ""} | message,
        reasoning.strip(),
        text,
        calls,
        choice.get("finish_reason") == "length",
        usage.get("prompt_tokens"),
        usage.get("completion_tokens"),
    )


def _repair(call: dict[str, Any], spare_id: str) -> Call:
    """Read a call, and make it well-formed in place: servers refuse a history that is not."""
    function = call.get("function") or {}
    name, written = as_text(function.get("name")) or "unnamed", function.get("arguments")
    written = written if isinstance(written, str) else json.dumps(written)
    try:
        parsed = jsonable(json.loads(written, strict=False))
    except (ValueError, RecursionError):
        parsed = None
    arguments = parsed if isinstance(parsed, dict) else None
    call |= {
        "id": call.get("id") or spare_id,
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments or {}, ensure_ascii=False)},
    }
    return Call(call["id"], name, written, arguments)
