"""One record past a limit is named, and costs no other."""

import json

import pytest

from passagework.parsing import limits, separated
from passagework.parsing.reasons import group

LIMIT = 1000
LONG = "word " * 300


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SIZE", LIMIT)


def rejected(result):
    assert not any(reject.unreadable for reject in result.rejects)
    return [(reject.record, group(reject.reason)) for reject in result.rejects]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [LIMIT, LIMIT + 1, LIMIT + 2, 5 * LIMIT])
def test_a_long_line(read, save, small, ending, size):
    lines = [
        '{"id": 1, "text": "a"}',
        '{"text": "'.ljust(size - 2, "x") + '"}',
        "{",
        '{"text": "b"}',
    ]
    result = read(save("a.jsonl", ending.join(lines)))
    assert list(result.texts.values()) == ["a", "b"]
    assert rejected(result) == [(2, "too large"), (3, "bad line")]


@pytest.mark.parametrize(
    "cell",
    [
        LONG,
        f'"{LONG}"',
        '"' + 'say ""so"", ' * 300 + '"',
        '"' + "9,looks like a row\n" * 200 + '"',
        f'"{LONG}\n9,looks like a row\nend"',
        f'"start\n{LONG}\n9,""looks"" like a row\n{LONG}"',
    ],
    ids=["bare", "quoted", "quotes", "many lines", "long first line", "long last line"],
)
def test_a_long_row(read, save, small, cell):
    result = read(save("a.csv", f'id,text\n1,a\n2,{cell}\n3,"b\nc"\n4,x,y\n'))
    assert result.texts == {"1": "a", "3": "b\nc"}
    assert rejected(result) == [(3, "too large"), (6 + cell.count("\n"), "bad row")]


@pytest.mark.parametrize("last", ["", 'z,"quoted"\n'])
def test_a_stray_quote_is_no_long_row(read, save, small, last):
    rows = "".join(f"{n},some words\n" for n in range(500))
    result = read(save("a.csv", f'id,text\na,"stray\n{rows}{last}'))
    assert [document.record for document in result.documents] == [*range(3, 503 + bool(last))]
    assert rejected(result) == [(2, "bad row")]


def test_quotes_that_never_close_are_followed_once(monkeypatch):
    fed = []
    reader = separated.csv.reader

    def counting(lines, **options):
        return reader((fed.append(line) or line for line in lines), **options)

    monkeypatch.setattr(separated.csv, "reader", counting)
    assert len(list(separated.split_rows(['a","b\n'] * 300, ","))) == 300
    assert len(fed) <= 3 * 300


def test_a_long_record_in_an_array_or_in_trec(read, save, small, monkeypatch):
    monkeypatch.setattr("passagework.parsing.json_cursor._WINDOW", 37)
    rows = [{"text": "a"}, {"text": ['\\"]}' * 900, {}]}, {"text": "b"}]
    result = read(save("a.json", json.dumps(rows, indent=1)))
    assert (list(result.texts.values()), rejected(result)) == (["a", "b"], [(2, "too large")])
    assert "line 5" in result.rejects[0].reason

    docs = (f"<DOC><DOCNO>{n}</DOCNO>{text}</DOC>\n" for n, text in enumerate(["a", LONG, "b"]))
    result = read(save("a.trec", "".join(docs)))
    assert (result.texts, rejected(result)) == ({"0": "a", "2": "b"}, [(2, "too large")])


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize(
    ("field", "depth"), [("m", limits.METADATA_DEPTH + 1), ("m", 900), ("m", 10**5), ("text", 900)]
)
def test_nesting(read, save, name, field, depth):
    def record(field, depth):
        return f'{{"text": "x", "{field}": {"[" * depth}1{"]" * depth}}}'

    records = [record("m", limits.METADATA_DEPTH), record(field, depth), record("m", 1)]
    result = read(save(name, "\n".join(records) if name == "a.jsonl" else f"[{','.join(records)}]"))
    assert [document.record for document in result.documents] == [1, 3]
    assert rejected(result) == [(2, "nested too deeply")]


def test_nesting_in_front_matter(read, save, drive):
    for depth in (3, 100, 5000):
        save(f"{depth}.md", f"---\ntags: {'[' * depth}{']' * depth}\n---\nText")
    result = read(drive)
    assert result.texts == {"3.md": "Text"}
    assert [group(reject.reason) for reject in result.rejects] == ["nested too deeply"] * 2


@pytest.mark.parametrize(
    ("reason", "name"),
    [
        (
            "unsupported format: .dwg; to read it as text, set ingest.formats",
            "unsupported format: .dwg",
        ),
        ("unsupported format: image/gif at http://example.org/a", "unsupported"),
        ("empty: no text (id 7)", "empty"),
        ("empty file", "empty"),
        ("bad line: not valid JSON (Expecting value)", "bad line"),
        ("bad row: not valid utf-8 text: set ingest.encoding", "not valid text"),
        ("truncated: its last record is incomplete", "corrupt or truncated"),
        (
            "no column is named 'a'; set ingest.id_field to one of the columns: b",
            "columns not recognised",
        ),
        ('its id "a:b" is already taken by a.csv in docs', "repeated id"),
        ("purged", "purged"),
        ("Row 7 of x.y failed", "other"),
    ],
)
def test_reasons_have_groups(reason, name):
    assert group(reason) == name
