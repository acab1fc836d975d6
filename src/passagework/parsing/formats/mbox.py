"""Mailboxes, split as a stream: the standard library's `mailbox` needs a file it can seek."""

import io
import re
from collections.abc import Iterator

from passagework.parsing import limits
from passagework.parsing.items import Item, Member, Origin

_START = re.compile(rb"From \S+ .*\d\d:\d\d")
_QUOTED = re.compile(rb">+From ")


def read(item: Item) -> Iterator[Member]:
    for number, message in enumerate(_messages(item), 1):
        message.seek(0)
        yield Member("message.eml", message, Origin(record=number))


def _messages(item: Item) -> Iterator[io.BytesIO]:
    message = io.BytesIO()
    while line := item.stream.readline(1 << 20):
        if _START.match(line):
            if message.tell():
                yield message
            message = io.BytesIO()
        elif message.tell() <= limits.RECORD_SIZE:  # Enough for the email reader to refuse it.
            message.write(line[1:] if _QUOTED.match(line) else line)
    if message.tell():
        yield message
