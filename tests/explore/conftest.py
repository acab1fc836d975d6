import pytest
from harness import Project, prose
from pdf_pages import Sheet

import passagework

BACKUP = f"""# Backups

Every night the database is saved.

## Dumping

Run pg_dump -j 4 for a parallel dump. It needs the directory format.

### Speed

{prose("speed", 90)}

The answer to the speed question is eleven minutes.

## Copying

Use rsync -avz to mirror the tree, or cp -a on one disk. A draft copy stays behind.

## Limits

| Plan | Size |
|---|---|
{"".join(f"| plan{n} | {n} GB |\n" for n in range(40))}"""
CODE = '''"""Stock."""

LIMIT = 10


class Shelf:
    def put(self, item):
        self.items.append(item)

    def take(self):
        # Ünïcödé ΣΊΣΥΦΟΣ 猫の本 🦊
        return self.items.pop()


def count(shelf) -> int:
    return len(shelf.items)
'''
NOTICE = "Visitors sign in at the gate and wear a badge at all times. " + prose("notice", 30)
FILES = {
    "ops/backup.md": BACKUP,
    "ops/parallel.md": "A parallel dump with pg_dump is parallel, says J. Smith of the draft.",
    "ops/sql/json.txt": "The operator ->> gives text.\n\nThe operator @> tests containment.\n",
    "ops/sql/other.txt": "An operator is an operator. This operator tests equality.",
    "ops/sql/vacuum.txt": "Set autovacuum_vacuum_scale_factor with care.",
    "src/stock.py": CODE,
    "src/[id].txt": "Windows lines\r\nend like this.\r\n",
    "site/north.txt": NOTICE,
    "site/south.txt": f"{NOTICE} Thanks.",
    "one-line.txt": f"{prose('before', 200)} the needle is here {prose('after', 200)}",
    "staff.csv": "id,text,team,date\n7,Runs the ferry,sea,2021-03-01\n"
    "8,Minds the lock,river,2024-06-01\n"
    "9,Paints the ferry,sea,2022-01-01\n",
}


def library_in(folder, *settings):
    for name, text in FILES.items():
        (path := folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    sheet = Sheet("Crew manual")
    for words in ("Anchors are oiled.", "Buoys are painted.", "Cabins are swept."):
        sheet.text(words).turn()
    (folder / "files" / "manual.PDF").write_bytes(sheet.pdf())
    quick = "tune.enabled=false", "synthetic.passages=0", "chunk.max_words=50"
    project = Project(folder).init(*quick, *settings, sources=[folder / "files"])
    project.build()
    return project


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Real files in folders. No test changes it."""
    return library_in(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="session")
def corpus(library):
    return passagework.open(library.root)


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """The same files, with overlapping passages and the indexes that older recipes have."""
    off = (f"{key}=false" for key in ("exact.enabled", "lexical.enabled", "document.enabled"))
    settings = *off, "chunk.structure=false", "chunk.overlap=20"
    return passagework.open(library_in(tmp_path_factory.mktemp("plain"), *settings).root)


@pytest.fixture(scope="session")
def texts(corpus):
    return {
        one["docid"]: corpus.get_document(one["docid"]).text
        for one in corpus.browse("**")["documents"]
    }
