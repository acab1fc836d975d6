import gzip

import pytest

from passagework.errors import InputError
from passagework.judgments.qrels import read_qrels
from passagework.judgments.queries import read_queries


@pytest.mark.parametrize(
    "content",
    [
        '{"_id": "1", "text": "red, fox"}\n\n{"query_id": 2, "Query": "café"}',
        '[{"id": "1", "text": "red, fox"}, {"id": "2", "text": "café"}]',
        "1\tred, fox\n2\tcafé\n",
        "\ufeffOur queries\r\n\r\n1\tred, fox\t\r\n2\tcafé\t\r\n",
        "Export\nQuery;Notes;QID\nred, fox;;1\n;;\ncafé;x;2\n",
        '1,"red, fox"\r2,café\r',
        "<top>\n<num> Number: 001\n<title> Topic: red,\nfox\n<desc> Description:\nno\n</top>\n"
        "<TOP><NUM>2</NUM><TITLE>caf&#233;</TITLE></TOP>",
        '<topics><topic number="1"><query>red, fox</query></topic>'
        '<topic number="2"><query>café</query></topic></topics>',
        gzip.compress("1\tred, fox\n2\tcafé\n".encode()),
    ],
)
def test_queries(save, content):
    assert read_queries(save("queries", content)) == {"1": "red, fox", "2": "café"}


@pytest.mark.parametrize(
    "content",
    [
        "1 0 007 2\n1 Q0 NA 0\n2  0 d -1\n",
        "Exported in 2024\n1\t0\t007\t2\n1 0\tNA\t0\n\n2 0 d -1\n",
        "query-id\tcorpus-id\tscore\n1\t007\t2\n1\tNA\t0\n2\td\t-1\n",
        "\ufeffJudgments\r\nScore;Query ID;Doc ID\r\n2,0;1;007\r\n;;\r\n0;1;NA\r\n-1;2;d\r\n",
        "1,007,2.0\n1,NA,0\n2,d,-1\n1,NA,0\n",
    ],
)
def test_qrels(save, content):
    assert read_qrels(save("qrels", content)) == {"1": {"007": 2, "NA": 0}, "2": {"d": -1}}


def test_ids_with_spaces(save):
    assert read_qrels(save("qrels", "q 1\ta b\t1\n")) == {"q 1": {"a b": 1}}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_queries, "1\ta\n1\tb\n", "line 2: two queries have the id 1"),
        (read_queries, "\tno id\n2\tb\n", "line 1: expected an id, a tab"),
        (read_queries, "1 no tab\n2\tb\n", "line 1: expected an id, a tab"),
        (read_queries, '{"id": 1, "words": "a"}', "line 1: .* found: id, words"),
        (read_queries, b"1\ta\n2\tcaf\xe9\n", "line 2: not UTF-8"),
        (read_queries, "", "has no queries"),
        (read_qrels, "1 0 a 1\n1 0 b 0.5\n", "line 2: the grade '0.5'"),
        (read_qrels, "1 0 a 1\n1 0 a 2\n", "line 2: query 1 grades a both 1 and 2"),
        (read_qrels, "1 0 a 1\n1 0 b 1\n1 0 7\n", "line 3: expected"),
        (read_qrels, "1 Q0 a 1 9.5 run\n", "line 1: expected"),
        (read_qrels, "query-id\tcorpus-id\tscore\n", "has no judgments"),
    ],
)
def test_errors_name_the_file_and_line(save, read, content, message):
    with pytest.raises(InputError, match=f"given.txt.*{message}"):
        read(save("given.txt", content))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*none\.tsv: No such file"):
        read_qrels(tmp_path / "none.tsv")
