import pytest

from passagework.errors import InputError
from passagework.judgments.evidence import Evidence
from passagework.judgments.questions import has_questions, read_judgments


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 1, "text": "who", "docid": "a b", "answer": ["x, y", 7], "pages": [4, 5]}\n'
        '{"id": "2", "text": "why", "docid": "7", "answer": null, "evidence": ["p", "q"]}',
        '[{"_id": "1", "query": "who", "doc_id": ["a b"], "answers": {"text": ["x, y", "7"]},'
        ' "metadata": {"page": "4-5"}}, {"_id": 2, "query": "why", "doc": 7, "quote": "p\\nq"}]',
        "id,text,docid,answer,pages,evidence\n1,who,a b,\"['x, y', '7']\",\"[4, 5]\",\n"
        '2,why,7,,,"[""p"", ""q""]"\n',
        "\ufeffOur questions\r\nQuestion;File;Page;Answer;ID;Passage\r\nwho;a b;4,0;x, y;1\r\n"
        ';;;\r\nwho;a b;p. 5;7;1;\r\nwhy;7;;;2;"p\nq"\r\n',
        "qid\tquery\tdocid\tgrade\tanswer\tpages\tevidence\n1\twho\ta b\t1\tx, y\t4; 5\t\n"
        '1\twho\ta b\t1\t7\t\t\n2\twhy\t7\t1\t\t\t"p\nq"\n',
    ],
)
def test_one_file_of_questions(save, content):
    path = save("questions", content)
    read = read_judgments(path, path)
    assert has_questions(path) and not read.warnings
    assert read.qrels == {"1": {"a b": 1}, "2": {"7": 1}}
    assert read.evidence == {
        "1": {"a b": Evidence(answers=("x, y", "7"), pages=(4, 5))},
        "2": {"7": Evidence(passages=("p\nq",))},
    }


@pytest.mark.parametrize(
    ("content", "grade"),
    [
        ("1 0 7 2\n", 2),
        ("qid\tdocid\tstars\n1\t7\t2\n", 2),
        ("qid\tquery\tdocid\tstars\n1\twho\t7\t2\n", 2),
        ("id\ttext\tdocid\n1\twho\t7\n", 1),
        ("id\ttext\tdocid\tpage\n1\twho\t7\t2\n", 1),
    ],
)
def test_only_a_grade_is_read_as_one(save, content, grade):
    path = save("qrels", content)
    assert read_judgments(path, path).qrels == {"1": {"7": grade}}


def test_a_queries_file_adds_evidence_and_its_other_fields_stop_nothing(save):
    queries = save(
        "queries",
        '{"_id": "1", "text": "who", "metadata": {"answers": ["x"], "start": 0, "end": 9}}\n'
        '{"_id": "2", "text": "why", "page": "/home"}\n',
    )
    read = read_judgments(save("qrels", "1 0 a 1\n1 0 b 0\n2 0 a 1\n"), queries)
    assert read.evidence == {"1": {"a": Evidence(answers=("x",), spans=((0, 9),))}}
    assert "line 2: write pages as numbers" in read.warnings[0] and not has_questions(queries)


def test_a_question_with_no_document_is_reported(save):
    path = save("questions", "id,text,docid\n1,who,a\n2,why,\n")
    assert "not scored: 1, such as line 3" in read_judgments(path, path).warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text,docid,pages\n1,who,a,0\n", "line 2: write pages as numbers from 1"),
        ("id,text,docid,start\n1,who,a,5\n", "line 2: start and end must be offsets"),
        ("id,text,docid,answer\n1,who,a,x, y\n", "line 2: too many cells"),
        ('{"id": 1, "docid": ["a", "b"], "page": 1}', "line 1: pages and offsets belong to one"),
        ('{"id": 1, "text": "who", "answer": "x"}', "give each question a field named docid"),
        ("id,text,answer\n1,who,42\n", "give each question a field named docid"),
    ],
)
def test_errors_name_the_file_and_line(save, content, message):
    path = save("given.txt", content)
    with pytest.raises(InputError, match=f"given.txt.*{message}"):
        read_judgments(path, path)
