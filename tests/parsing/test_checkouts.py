import pytest
from dulwich.index import Index, IndexEntry

from passagework.parsing.reasons import group

FILES = (
    "a.txt run.log keep.log build/out.txt docs/b.txt docs/old.log docs/draft.txt docs/own.txt "
    "data/c.txt data/d.log raw/e.txt"
)


@pytest.fixture
def checkout(save, drive):
    for name in FILES.split():
        save(name, "text")
    save(".gitignore", "# Ours.\r\n*.log\r\n!keep.log\r\n/build/\r\ndata/\r\nraw/*\r\n")
    save("docs/.gitignore", "draft*\n")
    save(".git/info/exclude", "own.txt\n")
    return drive


def ignored(result):
    return {path for path, reason in result.reasons.items() if group(reason) == "ignored"}


def test_what_git_ignores_is_named_and_not_read(read, checkout):
    result = read(checkout)
    assert set(result.texts) == {"a.txt", "keep.log", "docs/b.txt"}
    in_docs = {"old.log", "draft.txt", "own.txt"}
    assert ignored(result) == {"run.log", "build", "data", "raw/e.txt"} | {
        f"docs/{n}" for n in in_docs
    }
    assert ignored(read(checkout / "docs")) == in_docs
    assert set(read(checkout, gitignore=False).texts) == set(FILES.split())


def test_what_the_source_asks_for_is_read(read, checkout):
    assert set(read(checkout / "data").texts) == {"c.txt", "d.log"}
    assert set(read(checkout / "raw").texts) == {"e.txt"}
    assert set(read(checkout / "run.log").texts) == {"run.log"}
    assert set(read(checkout / "**/*.log").texts) == {"run.log", "keep.log", "docs/old.log"}
    assert set(read(checkout / "dat?/*").texts) == {"data/c.txt", "data/d.log"}


def test_a_tracked_file_is_read_whatever_the_rules_say(read, checkout):
    index = Index(checkout / ".git/index")
    index[b"data/c.txt"] = IndexEntry(0, 0, 0, 0, 0o100644, 0, 0, 4, b"0" * 40)
    index.write()
    result = read(checkout)
    assert "data/c.txt" in result.texts
    assert "data/d.log" in ignored(result)


def test_rules_hold_only_in_their_own_checkout(read, save, drive):
    save(".gitignore", "*.txt\n")
    save("a.txt", "text")
    save("clone/.git", "gitdir: ../missing\n")
    save("clone/.gitignore", "/c.txt\n")
    save("clone/b.txt", "text")
    save("clone/c.txt", "text")
    assert set(read(drive).texts) == {"a.txt", "clone/b.txt"}


def test_no_file_of_a_feed_is_ignored(read, save, drive):
    save(".git/info/exclude", "*.jsonl\n")
    save("1.jsonl", '{"id": "a", "op": "delete"}')
    assert [document.deleted for document in read(drive, feed=True).documents] == [True]
