"""`passagework compare`."""

from argparse import Namespace

from passagework.reports import comparisons
from passagework.terminal import one_line, table
from passagework.workflows import compare as comparing
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row


def compare(arguments: Namespace) -> None:
    workspace = Workspace(arguments.directory)
    ranking = comparing.compare(workspace, arguments.tries)
    show_ranking(ranking)
    print(comparisons.conclusion(workspace, ranking))


def show_ranking(ranking: list[Row]) -> None:
    print(table([list(map(one_line, row)) for row in comparisons.cells(ranking)]), end="\n\n")
