from passagework.parsing.records import Block
from passagework.text.places import Places


def test_a_passage_has_the_last_anchor_or_its_page_or_its_line_of_code():
    blocks = [Block("paragraph", 0, 4), Block("heading", 5, 9, anchor="a b"), Block("list", 10, 20)]
    page = Places("x" * 20, blocks)
    assert [page.at(start).fragment for start in (0, 5, 15)] == [None, "#a%20b", "#a%20b"]
    assert Places(" word", [Block("paragraph", 1, 5, page=3)]).at(0) == (None, "#page=3")
    code = Places("a\nb\nc\nd", [Block("code", 0, 7, line=12)])
    assert [code.at(start) for start in (0, 2, 6)] == [(12, "#L12"), (13, "#L13"), (15, "#L15")]
    assert Places("a record", []).at(2) == (None, None)
