"""The search-and-reason loop for one question."""

import json
import threading
from collections import Counter
from concurrent.futures import CancelledError
from typing import Any

from passagework.agents import chat
from passagework.agents.options import Options
from passagework.agents.prompts import prompt
from passagework.agents.questions import Question
from passagework.agents.records import COMPLETED, SERVER_ERROR, Item, Record, Usage
from passagework.agents.toolbox import Toolbox
from passagework.explore.budget import TOKEN_BYTES

# This many turns in a row with no new call make a loop.
_LOOP_TURNS = 3


class Conversation:
    def __init__(self, question: Question, options: Options, toolbox: Toolbox) -> None:
        self._question, self._options, self._toolbox = question, options, toolbox
        self._model = chat.served_model(options.model, options.endpoint)
        self._messages: list[chat.Message] = []
        self._context = _tokens(toolbox.definitions)
        self._items: list[Item] = []
        self._replies: list[chat.Reply] = []
        self._reasoning = ""
        self._made: set[str] = set()

    def run(self, stop: threading.Event, metadata: dict[str, Any]) -> Record:
        try:
            status = self._converse(stop)
        except chat.ServerError as error:
            status, metadata = SERVER_ERROR, metadata | {"error": str(error)}
        except chat.RefusalError as error:
            status = "context_limit" if error.too_long else "refused"
            if not self._replies and not error.filtered:
                raise  # The settings are at fault, and every question would end alike.
            metadata = metadata | {"error": str(error)}
        return Record(
            metadata=metadata | {"turns": len(self._replies)},
            query_id=self._question.query_id,
            tool_call_counts=Counter(item.tool_name for item in self._items if item.tool_name),
            usage=Usage(
                input_tokens=_total([reply.input_tokens for reply in self._replies]),
                output_tokens=_total([reply.output_tokens for reply in self._replies]),
            ),
            status=status,
            retrieved_docids=list(self._toolbox.retrieved),
            result=self._items,
        )

    def _converse(self, stop: threading.Event) -> str:
        self._add(role="system", content=prompt("agent"))
        self._add(role="user", content=self._question.text)
        fields = self._options.request | {"tools": self._toolbox.definitions}
        idle = 0
        for turn in range(1, self._options.max_turns + 1):
            if stop.is_set():
                raise CancelledError
            if last := turn == self._options.max_turns:
                self._add(role="user", content=prompt("agent_last_turn"))
                fields["tool_choice"] = "none"
            if self._context > self._options.max_context:
                return "context_limit"
            reply = self._ask(fields)
            if not reply.calls:
                if reply.cut_off:
                    return "output_limit"
                # A server that was told to allow no calls passes one on as text.
                if reply.text.startswith("<tool_call>"):
                    return "turn_limit" if last else "no_answer"
                return COMPLETED if reply.text else "no_answer"
            if not last:
                idle = 0 if self._call_tools(reply) else idle + 1
            if idle == _LOOP_TURNS:
                return "loop"
        return "turn_limit"

    def _ask(self, fields: dict[str, Any]) -> chat.Reply:
        reply = chat.complete(self._model, self._messages, fields)
        self._replies.append(reply)
        self._add(**reply.message)
        if reply.input_tokens:  # The server's count replaces the estimate so far.
            self._context = reply.input_tokens + (reply.output_tokens or 0)
        # A model with no reasoning channel thinks aloud beside its calls.
        thoughts = [text for text in (reply.reasoning, reply.calls and reply.text) if text]
        if thoughts:
            self._reasoning = "\n".join(map(str, thoughts))
            self._items.append(Item(type="reasoning", output=thoughts))
        if reply.text and not reply.calls:
            self._items.append(Item(type="output_text", output=reply.text))
        return reply

    def _call_tools(self, reply: chat.Reply) -> bool:
        """Returns whether any of the calls was new."""
        before = len(self._made)
        for call in reply.calls:
            output = self._toolbox.run(call, self._reasoning)
            self._add(role="tool", tool_call_id=call.id, content=output)
            self._items.append(
                Item(type="tool_call", tool_name=call.name, arguments=call.written, output=output)
            )
            self._made.add(_identity(call))
        return len(self._made) > before

    def _add(self, **message: Any) -> None:
        self._messages.append(message)
        self._context += _tokens(message)


def _identity(call: chat.Call) -> str:
    arguments = dict(call.arguments or {})
    if isinstance(query := arguments.get("query"), str):
        arguments["query"] = query.casefold().split()
    return json.dumps([call.name, arguments], sort_keys=True)


def _tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode()) // TOKEN_BYTES


def _total(counts: list[int | None]) -> int | None:
    """Unknown unless the server counted every turn."""
    return None if not counts or None in counts else sum(filter(None, counts))
