import json

import duckdb
import lxml.html
import pytest
from harness import Project, prose

from passagework.reports import schema


class Facts:
    """The reports' tables and views over rows that a test writes. 00001 is current."""

    def __init__(self):
        self.db = duckdb.connect()
        schema.create(self.db, "tables")
        schema.create(self.db, "views")
        self.snapshot("00001")
        self.db.execute("INSERT INTO report_state VALUES ('00001', false, '')")

    def add(self, table, **row):
        row = {"snapshot_id": "00001"} | row
        values = ", ".join("?" * len(row))
        self.db.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({values})", [*row.values()]
        )

    def snapshot(self, snapshot_id, settings=None, **row):
        row = {"created_at": "2026-01-01", "documents": 5, "passages": 5, "rejected": 0} | row
        self.add("builds", snapshot_id=snapshot_id, settings=json.dumps(settings or {}), **row)
        if not row.get("reason"):
            self.add("pointer_moves", snapshot_id=snapshot_id)

    def scores(self, systems, query_set="test", snapshot_id="00001"):
        """`systems` maps a name to its nDCG@10 on the queries 0, 1, ..."""
        insert = """
            INSERT INTO query_scores
            SELECT $1, $2, $3, unnest(range(len($4))), 'nDCG@10', unnest($4)
        """
        for system, values in systems.items():
            self.db.execute(insert, [snapshot_id, system, query_set, [*map(float, values)]])

    def sql(self, query):
        return self.db.execute(query).fetchall()


@pytest.fixture
def facts():
    return Facts()


@pytest.fixture(scope="session")
def hostile():
    return "</td><img/src=x/onerror=f()><script>f()</script>'\"&lt;{{7*7}}$x"


@pytest.fixture(scope="session")
def nights(tmp_path_factory, hostile):
    """A published snapshot, then a refused one, with hostile text wherever a user's can go."""
    documents = {f"d{n}": prose(n, words=20 + 5 * n) for n in range(30)}
    judgments = {prose(n, words=3): [f"d{n}", f"d{(n + 1) % 30}"] for n in range(30)}
    judgments = {query.replace(" ", ","): docids for query, docids in judgments.items()}
    odd = {
        f"id:{hostile}": "Zebras graze.",
        f"copy:{hostile}": documents["d0"],
        f"empty:{hostile}": "",
    }
    judgments |= {f"zebras,graze,{hostile}": [f"id:{hostile}"]}
    judgments |= {f"unicorn,{hostile}": ["d3", "absent"]}
    project = Project(tmp_path_factory.mktemp("nights") / "<b>folder")
    project.write(documents | odd).judge(judgments).init("chunk.unit=document").build()
    spoiled = {docid: prose(docid, vocabulary=9) for docid in [*documents, f"id:{hostile}"][1:]}
    project.write(documents | odd | spoiled).set("retention.snapshots=4").build(expect=3)
    return project


@pytest.fixture
def browse(browser):
    """Opens a file in Chromium, and gives the page as it stands once any script has run."""

    def page(path):
        browser.get(path.as_uri())
        return lxml.html.document_fromstring(browser.page_source)

    return page
