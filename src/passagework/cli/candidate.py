"""`passagework candidate`."""

from argparse import Namespace

from passagework.cli.compare import show_ranking
from passagework.errors import InputError
from passagework.reports.sections.variants import verdict
from passagework.workflows import candidate as task
from passagework.workspace.root import Workspace

_FLAGS = {"set": "start", "minutes": "build", "publish_anyway": "promote"}


def candidate(arguments: Namespace) -> None:
    workspace, action = Workspace(arguments.directory), arguments.action
    for name, owner in _FLAGS.items():
        if getattr(arguments, name) is not None and action != owner:
            raise InputError(f"--{name.replace('_', '-')} is for `candidate {owner}`.")
    if action == "start":
        if not arguments.set:
            raise InputError("Say how it differs, such as --set embed.model=intfloat/e5-small-v2.")
        print(task.start(workspace, arguments.set))
        print(f"Next: passagework candidate build {arguments.directory}")
    elif action == "build":
        print(task.build_some(workspace, arguments.minutes))
    elif action == "compare":
        show_ranking(ranking := task.compare_with_production(workspace))
        print(verdict(ranking[0]))
        print(f"Next: passagework candidate promote {arguments.directory}, or drop.")
    elif action == "promote":
        print(task.promote(workspace, publish_anyway=bool(arguments.publish_anyway)))
    else:
        print(task.drop(workspace))
