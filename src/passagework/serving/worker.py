"""A process that ranks for a busy server: `python -m passagework.serving.worker WORKSPACE`.

Its standard input is a socket. Each message on it comes after its length. The first says that it
is ready, and which code it runs. The rest are batches, as pickled lists.
"""

import pickle
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any

from passagework import startup

if __name__ == "__main__":
    startup.take_process(serving=True)  # Before the imports that it speeds up.

from passagework.code_digest import code_digest
from passagework.hits import Hit, Hits
from passagework.models.memo import Memos
from passagework.ranking.search import Answer
from passagework.ranking.syntax import Query
from passagework.serving.snapshots import Asked, Served
from passagework.workspace.root import Workspace
from passagework.workspace.tokens import EVERYTHING, Access

LENGTH = struct.Struct("=I")
# A hit's values are pickled several times as fast as the hit.
_FIELDS = [one.name for one in fields(Hit)]
_values = attrgetter(*_FIELDS)


def _framed(content: bytes) -> bytes:
    return LENGTH.pack(len(content)) + content


def questions(batch: Iterable[tuple[Served, Asked]]) -> bytes:
    listed = [
        (served.id, None if served.access is EVERYTHING else served.access, served.sight, *asked)
        for served, asked in batch
    ]
    return _framed(pickle.dumps(listed))


def answers(content: bytes) -> list[Answer | None]:
    return [reply and _answer(*reply) for reply in pickle.loads(content)]


def _answer(values: list[tuple[Any, ...]], notes: list[str], query: Query) -> Answer:
    hits = (Hit(**dict(zip(_FIELDS, one, strict=True))) for one in values)
    return Answer(Hits(hits, notes), query)


class _Ranker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._served = Served(workspace, workspace.current().snapshot_id, Memos())
        self._served.searcher.lucene.terms("This starts Java.")

    def reply(self, snapshot_id: str, access: Access | None, sight: str, *asked: Any) -> object:
        """None if anything fails. The server then searches for itself, and reports the error."""
        with suppress(Exception):
            if self._served.id != snapshot_id:
                self._served = Served(self._workspace, snapshot_id, Memos())
            if (view := self._served.seen_by(access or EVERYTHING)).sight == sight:
                hits, query = view.search(Asked(*asked))
                return list(map(_values, hits)), hits.notes, query
        return None


def main(workspace: Workspace, server: socket.socket) -> None:
    ranker = _Ranker(workspace)
    with suppress(OSError), server.makefile("rb") as stream:
        server.sendall(_framed(code_digest().encode()))
        while head := stream.read(LENGTH.size):
            batch = pickle.loads(stream.read(*LENGTH.unpack(head)))
            server.sendall(_framed(pickle.dumps([ranker.reply(*one) for one in batch])))


if __name__ == "__main__":
    main(Workspace(sys.argv[1]), socket.socket(fileno=0))
