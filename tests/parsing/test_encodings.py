import gzip
import json

import pytest

from passagework.errors import InputError
from passagework.recipe import Ingest

SENTENCES = {
    "utf-8": "Übung macht den Meister, 日本語 🦊",
    "utf-8-sig": "Übung macht den Meister",
    "utf-16": "Übung macht den Meister, 日本語 🦊",
    "utf-16-le": "Only plain letters",
    "utf-16-be": "Ça ira mieux demain",
    "cp1252": "The “awning” costs €40 – déjà vu",
    "cp1250": "Proszę zamknąć drzwi, gdy będziesz wychodzić z łazienki",
    "cp1251": "Пожалуйста, закройте дверь, когда будете уходить",
    "cp1253": "Παρακαλώ κλείστε την πόρτα όταν φεύγετε",
    "cp932": "この表は、ソフトウェアの設定を変更する方法を示します。",
    "gbk": "请在离开房间的时候把门关上，谢谢你的合作。",
}


def test_a_folder_of_mixed_encodings_reads_whole(read, save, drive):
    expected = {}
    for encoding, text in SENTENCES.items():
        record = {"id": f"{encoding}.id", "text": text}
        forms = {
            "txt": text,
            "csv": f'id,text\r\n{encoding}.csv,"{text}"\r\n',
            "jsonl": json.dumps(record, ensure_ascii=False).replace(".id", ".jsonl") + "\n",
            "json": json.dumps([record], ensure_ascii=False).replace(".id", ".json"),
        }
        for suffix, content in forms.items():
            save(f"{encoding}.{suffix}", content.encode(encoding))
            expected[f"{encoding}.{suffix}"] = text
    result = read(drive)
    assert (result.texts, result.rejects) == (expected, [])


@pytest.mark.parametrize("text", ["café", "£5", "It’s fine", "Müller", "25°C"])
def test_a_very_short_file(read, save, text):
    assert read(save("a.txt", text.encode("cp1252"))).texts == {"a.txt": text}


@pytest.mark.parametrize("name", ["a.csv.gz", "a.txt.gz"])
def test_the_first_sign_of_a_code_page_may_come_late(read, save, name):
    content = "id,text\n" + f"1,{'plain words ' * 400}\n" * 300 + f"2,{SENTENCES['cp1251']}\n"
    result = read(save(name, gzip.compress(content.replace(", ", " ").encode("cp1251"), 1)))
    assert result.documents[-1].text.strip().endswith("когда будете уходить")


def test_two_bytes_of_a_character_may_lie_in_two_windows(read, save, monkeypatch):
    rows = [{"id": str(n), "text": "x" * n + SENTENCES["cp932"]} for n in range(9)]
    path = save("a.json", json.dumps(rows, ensure_ascii=False).encode("cp932"))
    monkeypatch.setattr("passagework.parsing.json_cursor._WINDOW", 101)
    assert read(path).texts == {row["id"]: row["text"] for row in rows}


def test_exports_that_were_joined(read, save):
    western = SENTENCES["cp1252"]
    content = "id,text\n1,naïve\n".encode() + f"2,{western}\n".encode("cp1252") + "3,été\n".encode()
    assert read(save("a.csv", content)).texts == {"1": "naïve", "2": western, "3": "été"}


def test_damaged_utf8_is_not_taken_for_a_code_page(read, save):
    result = read(save("a.txt", "déjà vu, naïve café".encode() + b" \xff"))
    assert (result.texts, result.rejects[0].reason[:14]) == ({}, "not valid text")


@pytest.mark.parametrize(
    "text", ["\x1b$B \x1b[0m ~{ab~} +AGE-", "%PNG café", "# coding: cp1251\né"]
)
def test_valid_utf8_is_never_read_as_anything_else(read, save, text):
    assert read(save("a.txt", text)).texts == {"a.txt": text}


def test_an_encoding_in_the_recipe_is_obeyed_unless_it_is_the_old_default(read, save):
    path = save("a.txt", "café".encode("cp1252"))
    assert Ingest(encoding="utf-8-sig") == Ingest()
    assert read(path, encoding="cp1251").texts == {"a.txt": "cafй"}
    assert "not valid utf-8 text" in read(path, encoding="utf-8").reasons["a.txt"]
    with pytest.raises(InputError, match="unknown encoding 'klingon'"):
        read(path, encoding="klingon")
