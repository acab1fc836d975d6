"""`passagework purge`."""

from argparse import Namespace

from passagework.terminal import one_line, table
from passagework.workflows import purge as task
from passagework.workspace.root import Workspace


def purge(arguments: Namespace) -> None:
    workspace = Workspace(arguments.directory)
    task.hide(workspace, arguments.docids)
    rows = task.summary(task.erase(workspace, arguments.docids))
    print(table([(heading, one_line(text)) for heading, text in rows]))
