"""`passagework serve`, and `passagework queries`, which exports what it logged."""

import contextlib
import json
import os
import signal
from argparse import Namespace

from passagework.errors import InputError
from passagework.reports import database
from passagework.workspace.root import Workspace

_PORT = 8000


def serve(arguments: Namespace) -> None:
    from passagework.mirror.following import Follower
    from passagework.serving import server
    from passagework.serving.guard import TOKEN_VARIABLE
    from passagework.serving.service import Service
    from passagework.serving.tools import Tools

    has_address = arguments.host is not None or arguments.port is not None
    transport = arguments.transport or ("http" if has_address else "stdio")
    if arguments.rate < 1:
        raise InputError(f"--rate must be 1 or more, not {arguments.rate}.")
    follower = Follower(arguments.directory, arguments.follow) if arguments.follow else None
    if follower:
        follower.start()
    tools = Tools(arguments.directory, log_queries=arguments.log_queries)
    tools.snapshots.follower = follower
    service = Service(tools, arguments.rate)
    # Being told to stop is how a server's work ends, and the query log must still be written.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.closing(tools), contextlib.suppress(KeyboardInterrupt):
            if transport == "stdio":
                server.run_on_stdio(service)
                return
            token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
            host = "127.0.0.1" if arguments.host is None else arguments.host
            port = _PORT if arguments.port is None else arguments.port
            has_tokens = bool(token) or tools.workspace.tokens.are_required()
            with server.listen(host, port, has_tokens) as listener:
                server.run_on_socket(service, server.web_app(service, transport), listener, token)
    finally:
        signal.signal(signal.SIGTERM, before)


def queries(arguments: Namespace) -> None:
    from passagework.evaluation.own_sets import logged_id

    if arguments.limit < 1:
        raise InputError(f"--limit must be 1 or more, not {arguments.limit}.")
    workspace = Workspace(arguments.directory)
    workspace.current()
    database.refresh(workspace)
    with database.connect(workspace.reports) as db:
        frequent = "SELECT query FROM frequent_queries WHERE query != '' LIMIT ?"
        rows = db.execute(frequent, [arguments.limit]).fetchall()
    if not rows:
        raise InputError("No searches are logged. Run `passagework serve` with --log-queries.")
    for (query,) in rows:
        print(json.dumps({"_id": logged_id(query), "text": query}))
