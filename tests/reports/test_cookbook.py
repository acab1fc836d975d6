import re
from pathlib import Path

import pytest

from passagework.reports import schema

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = re.findall(
    r"^## (.+?)$.*?^```sql\n(.+?)^```",
    (DOCS / "cookbook.md").read_text(),
    re.DOTALL | re.MULTILINE,
)
# No agent has run on that workspace.
MAY_BE_EMPTY = {"With which system does an agent answer best?"}


@pytest.mark.parametrize(("question", "query"), RECIPES, ids=[question for question, _ in RECIPES])
def test_each_query_answers_on_a_built_workspace(nights, question, query):
    assert nights.sql(query) or question in MAY_BE_EMPTY


def test_no_query_is_missed():
    assert len(RECIPES) == (DOCS / "cookbook.md").read_text().count("```sql")


def test_the_docs_name_every_view():
    page = (DOCS / "reports.md").read_text()
    assert [name for name, _ in schema.statements("views") if f"`{name}" not in page] == []
