import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passagework.parsing.layout import Layout, paragraphs
from passagework.parsing.records import Block
from passagework.recipe import Chunk
from passagework.text.language import language_of
from passagework.text.passages import cut, cut_along


def sentences(count, word="word"):
    """Of five words each."""
    return " ".join([f"The {word} goes on here."] * count)


def passages(layout, **chunk):
    spans = cut_along(layout.text, layout.blocks, Chunk(**chunk), "en")
    return [(layout.text[span.start : span.end], span) for span in spans]


def outlined(*sections):
    layout = Layout()
    for level, heading, count in sections:
        layout.add_heading(heading, level)
        layout.add(sentences(count))
    return layout


def test_passages_start_at_headings_and_know_their_path():
    layout = outlined((1, "Locks", 0), (2, "Gates", 12), (3, "Hinges", 4), (2, "Pumps", 4))
    found = [
        (text.split()[0], span.headings, span.outer)
        for text, span in passages(layout, max_words=50)
    ]
    assert found == [
        ("Locks", ("Locks", "Gates"), 0),
        ("The", ("Locks", "Gates"), 2),
        ("Hinges", ("Locks", "Gates", "Hinges"), 2),
        ("Pumps", ("Locks", "Pumps"), 1),
    ]


def test_a_tiny_section_joins_its_own_chapter():
    layout = outlined((1, "A", 1), (2, "A1", 4), (2, "A2", 1), (1, "B", 4))
    assert [text.split("\n")[0] for text, _ in passages(layout, max_words=100)] == ["A", "B"]
    assert len(passages(layout, max_words=100, split_at_headings=True)) == 4


def test_a_passage_ends_with_a_paragraph_where_it_can():
    layout = Layout()
    layout.add(sentences(6, "first"))
    layout.add(sentences(6, "second"))
    assert [text for text, _ in passages(layout, max_words=50)] == layout.text.split("\n\n")


def test_rows_stay_whole_under_their_header():
    rows = [[f"Pump {n}", "Oil it. Then wait. Then run it.", str(n)] for n in range(30)]
    layout = Layout()
    layout.add_heading("Pumps", 1)
    layout.add_table([["Part", "Care", "Bar"], *rows])
    layout.add(sentences(8))
    (first, opening), *middle, (last, closing) = passages(layout, max_words=40)
    assert first.startswith("Pumps\n\nPart | Care | Bar\nPump 0") and opening.table_header is None
    assert {span.table_header for _, span in middle} == {"Part | Care | Bar"}
    assert last.startswith("The word") and closing.table_header is None
    lines = {line for text, _ in [(first, None), *middle] for line in text.split("\n")}
    assert lines >= {" | ".join(row) for row in rows}


def test_a_row_that_fits_alone_is_not_cut_to_fill_a_passage():
    layout = Layout()
    layout.add_table([["Part", "Care"], ["Pump", " ".join(["oil"] * 18)]])
    assert [text for text, _ in passages(layout, max_words=20)] == layout.text.split("\n")


def test_code_is_cut_between_lines_and_keeps_its_indentation():
    lines = ["def run():", *(f"    say('Step {n}. Wait. Go on.')" for n in range(20))]
    layout = Layout()
    layout.add_code("\n".join(lines))
    found = [text for text, _ in passages(layout, max_words=17)]
    assert len(found) > 3 and "\n".join(found).split("\n") == lines


def test_a_definition_is_a_heading_and_a_slide_ends_its_own():
    text = "def one(): pass\ndef two(): pass"
    blocks = Block("code", 0, 15, name="one"), Block("code", 16, 31, name="two")
    assert [s.heading for s in cut_along(text, blocks, Chunk(max_words=3), "en")] == ["one", "two"]
    layout = Layout()
    layout.slide = 1
    layout.add_heading("Plan", 1)
    layout.slide = 2
    layout.add("No title here.")
    assert [(s.page, s.headings) for _, s in passages(layout)] == [(1, ("Plan",)), (2, ())]


def test_a_plain_text_is_cut_as_it_is_without_structure():
    text, chunk = sentences(30), Chunk(max_words=40, overlap=10)
    assert cut_along(text, paragraphs(text), chunk, "en") == cut(text, (), chunk, "en")


LINES = st.lists(
    st.sampled_from(["a", "Bc.", "中文。", "  ", "(", "x" * 95, "\n"]), max_size=12
).map(" ".join)
BLOCKS = st.tuples(st.sampled_from("hptclP"), st.lists(LINES, min_size=1, max_size=4))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(BLOCKS, max_size=8), st.integers(1, 20), st.data())
def test_no_text_is_lost_and_passages_are_bounded(blocks, max_words, data):
    layout = Layout()
    for kind, lines in blocks:
        layout.page = (layout.page or 1) + (kind == "P")
        if kind == "h":
            layout.add_heading(lines[0], len(lines))
        elif kind == "t":
            layout.add_table([[line, "cell"] for line in lines])
        elif kind == "l":
            layout.add_list(lines)
        else:
            (layout.add_code if kind == "c" else layout.add)("\n".join(lines))
    found = passages(layout, max_words=max_words, overlap=data.draw(st.integers(0, max_words // 2)))
    covered = {place for _, span in found for place in range(span.start, span.end)}
    assert all(place in covered or char.isspace() for place, char in enumerate(layout.text))
    for text, span in found:
        assert 0 < len(text.split()) <= span.words <= max_words
        assert len((span.table_header or "").split()) <= max_words
        assert {b.page for b in layout.blocks if b.start < span.end and span.start < b.end} == {
            span.page
        }


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Die Schleuse wird jeden Montag geprüft und danach wieder geöffnet.", "de"),
        ("Les écluses sont contrôlées chaque lundi avant leur ouverture.", "fr"),
        ("Шлюзы проверяют каждый понедельник перед открытием.", "ru"),
        ("船闸在每周一开放之前进行检查，自2024", "zh"),
        ("水門は毎週月曜日に点検されます。", "ja"),
        ("수문은 매주 월요일에 점검합니다.", "ko"),
        ("The gates are checked every Monday before they open.", "en"),
        ("x_1 = f(y) | 42", "sv"),
        ("", "sv"),
    ],
)
def test_a_language_is_told_or_else_is_the_default(text, language):
    assert language_of(text, "sv") == language
