"""The commands that change which snapshot is served, or check those that are kept."""

from argparse import Namespace

from passagework.build.context import Options
from passagework.cli.estimates import format_estimates
from passagework.workflows import operate as pointer
from passagework.workflows.build import build_workspace
from passagework.workflows.dry_run import dry_run
from passagework.workflows.verify import verify as verify_workspace
from passagework.workspace.root import Workspace


def build(arguments: Namespace) -> None:
    options = Options(full=arguments.full, publish_anyway=arguments.publish_anyway)
    workspace = Workspace(arguments.directory)
    if not arguments.dry_run:
        print(build_workspace(workspace, options))
        return
    found = dry_run(workspace, options)
    print(found if isinstance(found, str) else format_estimates(found))


def publish(arguments: Namespace) -> None:
    print(pointer.override(Workspace(arguments.directory), arguments.snapshot))


def rollback(arguments: Namespace) -> None:
    print(pointer.rollback(Workspace(arguments.directory), arguments.snapshot))


def verify(arguments: Namespace) -> None:
    print(verify_workspace(Workspace(arguments.directory)))


def release(arguments: Namespace) -> None:
    print(pointer.release(Workspace(arguments.directory)))
