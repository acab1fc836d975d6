"""`passagework train`."""

from argparse import Namespace

from passagework.reports import training
from passagework.terminal import one_line, table
from passagework.training.options import Options
from passagework.workspace.root import Workspace


def train(arguments: Namespace) -> None:
    workspace, options = Workspace(arguments.directory), Options.given(vars(arguments))
    # It loads torch, which a mistake need not wait for.
    from passagework.workflows import train as task

    rows, conclusion = training.summary(workspace, task.train(workspace, options))
    print(table([list(map(one_line, row)) for row in rows]), end="\n\n")
    print(conclusion)
