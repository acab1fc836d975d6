"""Blocks, and the measure of what a text lacks."""

from passagework.parsing.fidelity import measure
from passagework.parsing.layout import Layout, cells
from passagework.parsing.records import Fidelity, blocks_from_json, blocks_to_json


def test_blocks_point_into_the_text_and_survive_storage():
    layout = Layout()
    layout.page = 2
    layout.add_heading(" Gates\n", 2, "gates")
    layout.add_plain("one\r\n\r\n\r\n two")
    layout.add_table([["", "", ""], ["", "a", ""], ["", "|", "\\|"]], header_rows=2)
    texts = [layout.text[block.start : block.end] for block in layout.blocks]
    assert layout.text.startswith("Gates\n\none\r\n\r\n\r\n two\n\n")
    assert texts[:3] == ["Gates", "one", "two"]
    assert [cells(line) for line in texts[3].split("\n")] == [["a", ""], ["|", "\\|"]]
    assert layout.blocks[3].header_rows == 1
    assert blocks_from_json(blocks_to_json(layout.blocks)) == layout.blocks


def test_a_lost_passage_shows_though_its_words_stand_elsewhere():
    kept = "open the gate and then shut the paddle. "
    lost = "paddle shut gate open"
    assert measure(kept + lost, kept) == Fidelity(12, 4, lost)


def test_spelling_of_the_same_words_is_no_loss():
    plain = "The ﬁrst inter-\nnational vine\u00adyard, x2"
    assert measure(plain, "x 2 | the first international vineyard") == Fidelity(6, 0, "")


def test_scripts_without_spaces_are_counted_by_character():
    assert measure("東京は日本の首都です。", "東京は日本") == Fidelity(10, 5, "の 首 都 で す")


def test_what_was_removed_on_purpose_is_not_counted():
    assert measure("menu one two", "one", removed="menu") == Fidelity(2, 1, "two")
