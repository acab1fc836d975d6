"""A process that ranks for a busy server: `python -m passagework.serving.worker WORKSPACE`.

Its standard input is a socket. Each message on it is a pickled list, after its length.
"""

import pickle
import socket
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any

from passagework import startup

if __name__ == "__main__":
    startup.take_process(serving=True)  # Before the imports that it speeds up.

from passagework.hits import Hit, Hits
from passagework.models.memo import Memos
from passagework.ranking.search import Answer
from passagework.serving.snapshots import Asked, Served
from passagework.workspace.root import Workspace
from passagework.workspace.tokens import EVERYTHING, Access

LENGTH = struct.Struct("=I")
# It then ends, which frees its memory and lets go of its snapshot.
_IDLE_SECONDS = 60
# A hit's values are pickled several times as fast as the hit.
_FIELDS = [one.name for one in fields(Hit)]
_values = attrgetter(*_FIELDS)


def _framed(value: object) -> bytes:
    content = pickle.dumps(value)
    return LENGTH.pack(len(content)) + content


def questions(batch: Iterable[tuple[Served, Asked]]) -> bytes:
    return _framed(
        [
            (served.id, None if served.access is EVERYTHING else served.access, served.sight, *one)
            for served, one in batch
        ]
    )


def answers(content: bytes) -> Iterator[Answer | None]:
    for reply in pickle.loads(content):
        if reply is None:
            yield None
        else:
            values, notes, query = reply
            hits = (Hit(**dict(zip(_FIELDS, one, strict=True))) for one in values)
            yield Answer(Hits(hits, notes), query)


class _Ranker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._served = Served(workspace, workspace.current().snapshot_id, Memos())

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
    server.settimeout(_IDLE_SECONDS)
    with suppress(OSError), server.makefile("rb") as stream:
        server.sendall(_framed([]))  # It is ready.
        while head := stream.read(LENGTH.size):
            batch = pickle.loads(stream.read(*LENGTH.unpack(head)))
            server.sendall(_framed([ranker.reply(*one) for one in batch]))


if __name__ == "__main__":
    main(Workspace(sys.argv[1]), socket.socket(fileno=0))
