import zipfile

import pytest

from passagework.parsing.selection import SourceFile
from passagework.sources.origin import file_metadata, file_url

NOON = 1709294400.7


def test_a_file_gets_facts_but_keeps_its_own_keys():
    own = {"type": "memo", "file.size": "big"}
    assert file_metadata(own, "hr/2024/A.MD.gz", None, "hr/2024/A.MD.gz", 9, NOON) == own | {
        "file.folder": "hr/2024",
        "file.type": "md",
        "file.modified": "2024-03-01T12:00:00+00:00",
    }
    facts = {"file.folder": "", "file.type": "", "file.size": 9}
    assert file_metadata({}, "README", None, "README", 9, 1e18) == facts
    assert file_metadata(own, "a.csv", 2, "a.csv", 9, NOON) == own


def test_a_member_has_its_own_size_and_time(read, drive):
    with zipfile.ZipFile(drive / "a.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("in/b.txt", (2020, 1, 2, 3, 4, 6)), "four")
        archive.writestr("c.csv", "id,text\n1,x")
    member, row = read(drive).documents
    assert row.metadata == {}
    assert file_metadata(member.metadata, member.path, None, "a.zip", 500, NOON) == {
        "file.folder": "a.zip/in",
        "file.type": "txt",
        "file.size": 4,
        "file.modified": "2020-01-02T03:04:06",
    }


@pytest.mark.parametrize(
    ("own", "prefix", "url"),
    [
        (None, "https://example.org/docs", "https://example.org/docs/a%20b/%231.pdf"),
        (None, "https://example.org/?path=", "https://example.org/?path=a%20b/%231.pdf"),
        ("https://example.org/own", "https://example.org/", "https://example.org/own"),
        (None, None, None),
    ],
)
def test_urls(own, prefix, url):
    assert file_url(own, prefix, "a b/#1.pdf") == url


def test_only_a_fresh_file_without_a_tag_is_unsettled():
    file = SourceFile("a", "a", 1, "100", 100, False)
    assert (file.is_settled(101), file.is_settled(104)) == (False, True)
    assert file._replace(stamp="tag:1").is_settled(101)
