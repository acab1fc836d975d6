import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from passagework.errors import InputError
from passagework.recipe import Ingest, Source
from passagework.sources.listing import list_files


@pytest.fixture
def tree(save, drive):
    for name in ("a.txt", "b.md", "sub/c.txt", "sub/deep/d.txt", "drafts/e.txt"):
        save(name, name)
    return drive


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("*.txt", {"a.txt"}),
        ("**/*.md", {"b.md"}),
        ("sub/**/*.txt", {"c.txt", "deep/d.txt"}),
        ("*/c.txt", {"sub/c.txt"}),
        ("s[tu]b", {"sub/c.txt", "sub/deep/d.txt"}),
        ("sub/c.txt", {"c.txt"}),
    ],
)
def test_names_are_relative_to_the_fixed_prefix(read, tree, glob, names):
    assert set(read(tree / glob).texts) == names


def test_exclude(read, tree):
    result = read(tree, exclude=["drafts/", "*.md", "**/deep/**"])
    assert (set(result.texts), result.rejects) == ({"a.txt", "sub/c.txt"}, [])


@pytest.mark.parametrize("name", ["missing", "*.pdf", "missing/*.txt"])
def test_a_source_with_nothing_behind_it_is_an_error(read, tree, name):
    with pytest.raises(InputError, match=r"does not exist|matches no file"):
        read(tree / name)


def test_a_folder_with_brackets_in_its_name_is_no_glob(read, save, drive):
    save("old [2020]/a.txt", "kept")
    assert read(drive / "old [2020]").texts == {"a.txt": "kept"}
    assert read(drive / "old [2020]/*.txt").texts == {"a.txt": "kept"}


def test_the_workspace_is_left_out_and_paths_are_relative_to_it(save, drive):
    path = save("a.txt", "text")
    save("workspace/recipe.yaml", "sources: [..]")
    (file,) = list_files(Source(path=".."), Ingest(), drive / "workspace")
    status = path.stat()
    assert (file.name, file.size, file.stamp) == ("a.txt", 4, str(status.st_mtime_ns))
    assert (file.modified, file.named) == (status.st_mtime, False)


def test_odd_entries_are_rejects(read, save, drive):
    save("z/a.txt", "text")
    save(".git/objects/one", "x")
    save(".env", "TOKEN=x")
    save(os.fsdecode(b"caf\xe9.txt"), "latin name")
    (drive / "z/loop").symlink_to(drive)
    (drive / "alias").symlink_to(drive / "z")
    (drive / "broken.txt").symlink_to(drive / "gone")
    os.mkfifo(drive / "pipe.txt")
    result = read(drive)
    assert result.texts == {"z/a.txt": "text", "caf\\xe9.txt": "latin name"}
    assert set(result.reasons) == {".git", ".env", "z/loop", "alias", "broken.txt", "pipe.txt"}


def test_a_folder_that_cannot_be_listed_is_a_passing_failure(save, drive, tmp_path):
    save("a.txt", "text")
    (drive / "sub").mkdir()
    save("z.txt", "text")
    save("later/b.txt", "text")
    listing = list_files(Source(path=str(drive)), Ingest(), tmp_path / "workspace")
    assert [next(listing).name for _ in range(3)] == ["a.txt", "z.txt", "later/b.txt"]
    (drive / "sub").rmdir()
    (reject,) = listing
    assert (reject.path, reject.unreadable, reject.transient) == ("sub", True, True)


def test_no_format_library_is_imported_until_it_is_needed():
    heavy = {"fsspec", "ir_datasets", "pyarrow", "lxml", "pypdfium2", "openpyxl", "numpy"}
    code = f"import sys, passagework.sources.listing, passagework.parsing.files; \
             sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_ir_datasets(read, monkeypatch, tmp_path):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path / "home"))
    import ir_datasets

    class Paper(NamedTuple):
        doc_id: str
        title: str
        text: str
        year: int

    class Papers(ir_datasets.formats.BaseDocs):
        def docs_iter(self):
            yield Paper("007", "Wings", "Lift and drag", 1958)

    ir_datasets.registry.register("local-papers/all", ir_datasets.Dataset(Papers()))
    for path in ("ir_datasets:local-papers/all", "irds:local-papers/all", "local-papers/all"):
        (paper,) = read(path).documents
        assert (paper.docid, paper.title, paper.text) == ("007", "Wings", "Lift and drag")
        assert paper.metadata == {"year": 1958}
    with pytest.raises(InputError, match="no dataset 'local-papers/none'"):
        read("irds:local-papers/none")
