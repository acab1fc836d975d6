"""`passagework token`."""

import json
from argparse import Namespace

from passagework.cli.search import read_filters
from passagework.errors import InputError
from passagework.indexes.catalog import Catalog
from passagework.progress import say
from passagework.ranking.filters import DocumentFilter
from passagework.terminal import one_line, table
from passagework.workspace.root import Workspace
from passagework.workspace.tokens import Access

_UNFILTERED = (
    "Warning: {} can read every document through query_reports, whatever its filter. To prevent "
    "that, revoke it and add it again without --reports."
)


def token(arguments: Namespace) -> None:
    workspace, action, name = Workspace(arguments.directory), arguments.action, arguments.name
    if (name is None) != (action == "list"):
        raise InputError("Write `token add DIR NAME`, `token revoke DIR NAME` or `token list DIR`.")
    if action != "add" and (arguments.filter or arguments.reports):
        raise InputError("--filter and --reports are for `token add`.")
    if action == "add":
        _add(workspace, name, arguments.filter, arguments.reports)
    elif action == "revoke":
        workspace.tokens.revoke(name)
        print(f"Revoked {name}. Running servers refuse it from now on.")
    else:
        listed = workspace.tokens.listed().values()
        print(table([("Name", "Documents", "Reports", "Added"), *sorted(map(_row, listed))]))
        for wide in sorted(one.name for one in listed if one.filters and one.reports):
            say(_UNFILTERED.format(wide))


def _row(access: Access) -> tuple[str, ...]:
    sees = one_line(json.dumps(access.filters, ensure_ascii=False)) if access.filters else "all"
    return access.name, sees, "yes" if access.reports else "no", f"{access.created_at:%Y-%m-%d}"


def _add(workspace: Workspace, name: str, conditions: list[str], reports: bool) -> None:
    filters = read_filters(conditions)
    catalog = Catalog(workspace.snapshot(workspace.current().snapshot_id).folder)
    documents = DocumentFilter(catalog.documents)
    passing = documents.matching(filters)
    for field in filters:
        if not documents.has_field(field):  # With != a misspelt field would show everything.
            raise InputError(f"No document has the field {field!r}. Check its spelling and case.")
    print(workspace.tokens.add(name, filters, reports=reports))
    say(f"It sees {passing.sum():,} of {len(passing):,} documents. Keep it: only a hash is stored.")
    if reports and filters:
        say(_UNFILTERED.format(name))
