"""Files of many records: JSON, CSV, TSV, Parquet and TREC."""

import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from passagework.errors import InputError
from passagework.parsing.dates import iso_date
from passagework.parsing.files import FileReader
from passagework.recipe import Ingest, Source
from passagework.sources.listing import list_files

ROWS = [{"id": "007", "text": "red, fox"}, {"id": "NA", "text": "café"}]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", jsonl(ROWS)),
        ("a.JSONL", "\ufeff\r\n" + jsonl(ROWS).replace("\n", "\r\n\r\n")),
        ("a.jsonl", jsonl(ROWS).replace('"id"', '"Doc ID"').replace('"text"', '"Contents"')),
        ("a.jsonl", json.dumps(ROWS, indent=2)),
        ("a.json", jsonl(ROWS)),
        ("a.json", "\ufeff" + json.dumps(ROWS)),
        ("a.json", json.dumps({"version": 1, "documents": ROWS}, indent=2)),
        ("a.csv", 'id,text\n007,"red, fox"\nNA,café\n'),
        ("a.csv", "\ufeffsep=;\r\nID;Text;\r\n007;red, fox;\r\n;;\r\nNA;café;\r\n"),
        ("a.csv", 'Content\n\nExported, today\n id , text\r007, "red, fox"\rid , text\rNA,café'),
        ("a.tsv", "text\t_id\nred, fox\t007\ncafé\tNA\n"),
    ],
)
def test_files_as_people_save_them(read, save, name, content):
    result = read(save(name, content))
    assert (result.texts, result.rejects) == ({"007": "red, fox", "NA": "café"}, [])


def test_ids_are_kept(read, save):
    ids = ["007", "7", "a.b", "a b", "a#1", "a_1", "NA", "null"]
    assert list(read(save("a.jsonl", jsonl({"id": i, "text": "x"} for i in ids))).texts) == ids
    assert list(read(save("a.csv", "id,text\n" + "".join(f"{i},x\n" for i in ids))).texts) == ids
    path = save("b.jsonl", jsonl([{"id": 0, "text": "x"}, {"text": "x"}]))
    assert list(read(path, id_prefix="web/").texts) == ["web/0", "web/b.jsonl#2"]


def test_fields_are_sorted_into_their_places(read, save):
    row = {"_id": "1", "title": "T", "text": "x", "links": ["2"], "score": float("nan")}
    row["metadata"] = {"url": "https://example.org", "date": "3 March 2024", "score": 2}
    (document,) = read(save("a.jsonl", jsonl([row]))).documents
    assert (document.title, document.url) == ("T", "https://example.org")
    assert (document.date, document.links) == ("2024-03-03", ("2",))
    assert document.metadata == {"score": None, "metadata.score": 2}


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("01/02/2024", "01/02/2024"),
        ("13/02/2024", "2024-02-13"),
        ("2024/2/1", "2024-02-01"),
        ("1958", "1958"),
        ("Fri, 15 Mar 2024 10:00:00 +0100", "2024-03-15T10:00:00+01:00"),
    ],
)
def test_dates_are_never_guessed(written, stored):
    assert iso_date(written) == stored


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_cleaning(read, save, name):
    rows = [
        {"id": "a", "text": "x\0y\ud800z", "note": "\udfff"},
        {"id": "b", "title": "Only a title", "text": None},
        {"id": "c", "title": "long " * 300, "text": "body"},
        {"id": "d", "text": " \n"},
    ]
    result = read(save(name, json.dumps(rows) if name == "a.json" else jsonl(rows)))
    a, b, c = result.documents
    assert (a.text, a.metadata, b.text) == ("x y\ufffdz", {"note": "\ufffd"}, "Only a title")
    assert c.text.split() == ["long"] * 300 + ["body"]
    assert len(c.title) < 300
    assert [(r.record, r.reason) for r in result.rejects] == [(4, "empty: no text (id d)")]


def test_a_bad_line_costs_only_itself(read, save):
    lines = (
        b'{"id": "0"}\n{"id": "1", "te\n[1]\n{"text": "\xc3\xa9t\xc3"}\n{"id": "5", "text": "ok"}'
    )
    result = read(save("a.jsonl", lines))
    assert result.texts == {"5": "ok"}
    assert [reject.record for reject in result.rejects] == [1, 2, 3, 4]
    assert "ingest.encoding" in result.rejects[3].reason
    assert not any(reject.unreadable for reject in result.rejects)

    result = read(save("a.csv", 'id,text\n1,"open\n2,a,b\n3,"two\nlines"\n'))
    assert result.texts == {"3": "two\nlines"}
    assert [reject.record for reject in result.rejects] == [2, 3]


def test_tsv_without_header_or_quoting(read, save):
    path = save("collection.tsv", '0\t"Half a quote\n1\t"Quoted" and more\n')
    assert read(path).texts == {"0": '"Half a quote', "1": '"Quoted" and more'}


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "id,text,body\n1,x,y\n"), ("a.jsonl", '{"id": "1", "text": "x", "body": "y"}')],
)
def test_ambiguous_columns(read, save, drive, name, content):
    path = save(name, content)
    message = "set ingest.text_field to one of the columns: id, text, body"
    with pytest.raises(InputError, match=message):
        read(path)
    assert message in read(drive).reasons[name]
    assert read(path, text_field=["body", "text"]).texts == {"1": "y\n\nx"}
    with pytest.raises(InputError, match=r"'key'; set ingest\.id_field"):
        read(path, text_field="body", id_field="key")
    with pytest.raises(InputError, match=message):
        read(path, text_field="words")


def test_a_table_that_is_no_corpus_is_one_document(read, save, drive):
    path = save("budget.csv", "item,cost,kind\nchairs,120,goods\ncopy,9,text\n")
    text = "item | cost | kind\nchairs | 120 | goods\ncopy | 9 | text"
    assert read(drive).texts == {"budget.csv": text}
    with pytest.raises(InputError, match="item, cost, kind"):
        read(path)


def test_json_values_may_cross_the_window(read, save, monkeypatch):
    rows = [{"id": str(n), "text": '🦊"' * n, "n": -1.5e-9, "b": False} for n in range(1, 30)]
    path = save("a.json", json.dumps({"count": 123456789, "data": rows}, indent=1))
    for size in range(1, 40):
        monkeypatch.setattr("passagework.parsing.json_cursor._WINDOW", size)
        assert read(path).texts == {row["id"]: row["text"] for row in rows}
    result = read(save("cut.json", '[\n{"id": 1, "text": "x"},\n{"id": 2, "te'))
    assert (result.texts, result.rejects[0].unreadable) == ({"1": "x"}, True)
    assert "line 3" in result.rejects[0].reason


def test_parquet(read, drive):
    table = pa.table({"docid": [7, 8], "body": ["seven", None], "tags": [["a"], []]})
    pq.write_table(table, drive / "a.parquet")
    result = read(drive)
    assert [(d.docid, d.text, d.metadata) for d in result.documents] == [
        ("7", "seven", {"tags": ["a"]})
    ]
    assert [reject.record for reject in result.rejects] == [2]


def test_trec(read, save):
    content = """<DOC>
<DOCNO> FT-1 </DOCNO><HEADLINE><P>Salt &amp; pepper</P></HEADLINE><BYLINE>A. Cook</BYLINE>
<TEXT><P>If a < b > c</P></TEXT><TEXT>More</TEXT></DOC><DOC><DOCNO>WEB-1</DOCNO>
<DOCHDR>
http://example.org/
</DOCHDR><html><title>Page</title><p>Web text</p></html>
</DOC>
<DOC><DOCNO>FT-2</DOCNO><TEXT>cut"""
    result = read(save("ft911_1", content))
    news, page = result.documents
    assert (news.docid, news.title, news.text) == ("FT-1", "Salt & pepper", "If a < b > c\n\nMore")
    assert news.metadata == {"byline": "A. Cook"}
    assert (page.docid, page.url, page.text) == ("WEB-1", "http://example.org/", "Web text")
    assert [reject.unreadable for reject in result.rejects] == [True]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
def test_memory_does_not_grow_with_the_file(read, save, tmp_path, name):
    read(save("warm.json", json.dumps(ROWS)))
    rows = [{"text": "word " * 4000}] * 400
    forms = {"a.jsonl": jsonl(rows), "a.json": json.dumps(rows)}
    path = save(name, forms.get(name, "text\n" + f"{rows[0]['text']}\n" * 400))
    (file,) = list_files(Source(path=str(path)), Ingest(), tmp_path)
    with FileReader(Ingest(), tmp_path) as reader:
        tracemalloc.start()
        count = sum(bool(record.text) for record in reader.read(path, file))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 400
    assert peak < file.size / 2
