"""`passagework check`: keep a search that went well as a test for every later build."""

from argparse import Namespace

from passagework.cli.search import format_hits
from passagework.corpus import open_for_use
from passagework.errors import InputError
from passagework.evaluation.answers import Handed, answer_words, words_in
from passagework.gating.must_find import failures
from passagework.models.memo import Memos
from passagework.ranking.search import search
from passagework.terminal import one_line
from passagework.workspace import recipe_file
from passagework.workspace.files import write_text
from passagework.workspace.root import RECIPE, Workspace


def check(arguments: Namespace) -> None:
    workspace = Workspace(arguments.directory)
    recipe, snapshot = workspace.recipe(), workspace.snapshot(workspace.current().snapshot_id)
    searcher = open_for_use(workspace, snapshot, Memos())
    hits, query = search(searcher, arguments.query, arguments.k, None)
    if not hits:
        raise InputError(one_line(f"That search finds nothing. {' '.join(hits.notes)}"))
    rule = {"query": arguments.query, "docid": arguments.docid, "words": arguments.words}
    if not (arguments.docid or arguments.words):
        held = answer_words(query.text) & words_in(Handed(hits[0]).text)
        rule |= {"docid": hits[0].docid, "words": " ".join(sorted(held)) or None}
    given = recipe.model_dump(mode="json")
    others = [one for one in given["gate"]["must_find"] if one["query"] != arguments.query]
    given["gate"]["must_find"] = [*others, rule | {"k": arguments.k}]
    changed = recipe_file.validate(given, "The check")
    for failure in failures(changed.gate.must_find[-1:], searcher):
        raise InputError(one_line(f"The check was not saved, since it fails today: {failure}."))
    path = workspace.root / RECIPE
    write_text(path, recipe_file.edited(path, changed))
    parts = [
        rule["docid"] and f"find {rule['docid']!r}",
        rule["words"] and f"hand over {rule['words']!r}",
    ]
    wanted = " and ".join(filter(None, parts))
    print(format_hits(hits[:1]))
    print(one_line(f"Saved in gate.must_find: every build must {wanted} in its top {arguments.k}."))
