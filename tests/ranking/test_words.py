"""A folder of real kinds of files, searched with the defaults."""

import pytest
from harness import Project, prose

import passagework

ROWS = "".join(f"| Sluice{n:03} | {n + 10} | {n + 200} |\n" for n in range(120))
REPORT = "# Annual report\n\n{opening}\n\n## Staff\n\n{filler}\n\n## Cash\n\n{cash} {filler}"
FILES = {
    "accent.txt": "Send your résumé to São Paulo.",
    "no-accent.txt": "Send your resume to the office.",
    "decomposed.txt": "The Mu\u0308hlbach crêperie is shut.",
    "ligature.txt": "A bafﬂing oﬃcer waved.",
    "invisible.txt": "An or\u00adchard and a mea\u200bdow, in ＦＵＬＬ bloom.",
    "apostrophe.txt": "D’Arcangelo read the duke of york’s will.",
    "snake.txt": "Raise pool_idle_limit if links drop.",
    "camel.txt": "Use parseLedgerEntry here.",
    "dotted.txt": "It calls shutil.copytree first.",
    "part.txt": "Order gasket KT‑7731 early.",
    "joined.txt": "Order washer MB4402 early.",
    "apart.txt": "Order MB or 4402 early.",
    "cpp.txt": "Our engine is written in C++ by a large and patient team.",
    "sharp.txt": "Our editor is written in C# by a large and patient team.",
    "c.txt": "Plan C works.",
    "number.txt": "The dredger cost 4,750,000 and weighs 12.5 tons.",
    "bare.txt": "The tug cost 9800000 and weighs 125 tons.",
    "stop.txt": "It is what it is, the pilot said after a long and thoughtful pause.",
    "stops.txt": "What is it? Is it? What? It, it, is, is.",
    "faq.txt": "How do I do what I can? How can I? Why do I?",
    "roses.txt": "Gardeners prune in spring, with clean shears and some care for the buds.",
    "near.txt": "We saw the tide gauge beside the old wall.",
    "far.txt": "The tide rose and the old wall hid a gauge.",
    "de.txt": "Die Häuser am Hafen wurden im letzten Winter gestrichen, weil sie alt waren.",
    "fr.txt": "Les chevaux de l'écurie sont nourris chaque matin par les enfants du village.",
    "ru.txt": "Капитаны читали старые книги во время долгого плавания.",
    "ko.txt": "부산에서 열린 회의에 참석했습니다.",
    "zh.txt": "港口的灯塔每天晚上都会亮起。",
    "th.txt": "เรือประมงออกจากท่าเรือทุกเช้า",
    "suppliers/Quillfeather Rope.md": "Pays within ten days.",
    "table.md": f"# Works\n\n## Sluices\n\n| Name | Width | Head loss |\n|---|---|---|\n{ROWS}",
    **{
        f"reports/{name}.md": REPORT.format(
            opening=f"{prose(1, 60)}", filler=prose(2, 200), cash=cash
        )
        for name, cash in [
            ("NORTHQUAY_2019", "Dividends paid were 7."),
            ("NORTHQUAY_2021", "Dividends paid were 9."),
            ("Ashby_2019", "Dividends paid: 3."),
        ]
    },
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("words"))
    for name, text in FILES.items():
        (path := project.folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    project.init("synthetic.passages=0", sources=[project.folder / "files"]).build()
    project.opened = passagework.open(project.root)
    return project


FIRST = {
    "Sao Paulo": "accent",
    "résumé": "accent",
    "resume": "no-accent",
    "Mühlbach": "decomposed",
    '"muhlbach creperie"': "decomposed",
    '"baffling officer"': "ligature",
    "orchards": "invisible",
    '"meadow in full bloom"': "invisible",
    "D'Arcangelo": "apostrophe",
    "Darcangelo": "apostrophe",
    '"duke of york"': "apostrophe",
    '"duke of york\'s will"': "apostrophe",
    "idle limit": "snake",
    "poolIdleLimit": "snake",
    "ledger entries": "camel",
    "parse_ledger_entry": "camel",
    "copytree": "dotted",
    "KT7731": "part",
    '"KT-7731"': "part",
    "MB-4402": "joined",
    "C++": "cpp",
    '"c++"': "cpp",
    "C#": "sharp",
    "C": "c",
    "4750000": "number",
    "4.750.000": "number",
    "9,800,000": "bare",
    "12.5": "number",
    "125": "bare",
    "it is what it is": "stop",
    "How do I prune?": "roses",
    "tide gauge": "near",
    "Haus": "de",
    "cheval": "fr",
    "ecurie": "fr",
    "книга": "ru",
    "부산": "ko",
    '"부산"': "ko",
    "灯塔": "zh",
    "ท่าเรือ": "th",
}


@pytest.mark.parametrize("query", FIRST)
def test_words_match_as_typed(built, query):
    first = built.opened.search(query, 1)[0]
    assert (first.docid, first.notes) == (f"{FIRST[query]}.txt", [])


def found(built, query, system=None, **options):
    return [hit.docid for hit in built.opened.search(query, 10, system, **options)]


def test_other_spellings_follow_the_exact_one_and_are_excluded_with_it(built):
    assert found(built, "resume") == ["no-accent.txt", "accent.txt"]
    assert found(built, "KT7731") == ["part.txt"] and found(built, "KT88,MB2 MB3") == []
    assert found(built, "send -resume") == []
    assert found(built, "How do I prune?") == ["roses.txt"]


def test_bm25_still_matches_as_anserini_does(built):
    assert found(built, "resume", "bm25") == ["no-accent.txt"]
    assert found(built, "idle", "bm25") == found(built, "Quillfeather", "bm25") == []


def test_a_file_is_found_by_its_name_and_folder(built):
    assert (
        found(built, "quillfeather")
        == found(built, "supplier")
        == ["suppliers/Quillfeather Rope.md"]
    )
    assert found(built, "quillfeather", filters={"docid": "c.txt"}) == []


def test_the_name_chooses_the_document_and_the_words_its_passage(built):
    for query, name in [
        ("North Quay FY2019", "NORTHQUAY_2019"),
        ("northquay 2021", "NORTHQUAY_2021"),
    ]:
        first = built.opened.search(f"{query} dividends paid")[0]
        assert (first.docid, first.headings) == (f"reports/{name}.md", ["Annual report", "Cash"])


def test_a_document_brings_no_passage_that_does_not_match(built):
    assert ["Sluice100" in hit.snippet for hit in built.opened.search('"Sluice100"')] == [True]
    assert all("Dividends" in hit.snippet for hit in built.opened.search("dividends"))


def test_a_row_comes_with_its_header_and_headings(built):
    first = built.opened.search("Sluice100 head loss")[0]
    assert "Sluice100 | 110 | 300" in first.snippet.split("\n")
    assert first.table_header == "Name | Width | Head loss"
    assert (first.heading, first.headings) == ("Sluices", ["Works", "Sluices"])
    assert first.snippet == built.opened.get_document("table.md").text[first.start : first.end]
    stages = built.opened.search("Sluice100", explain=True)[0].explanation["stages"]
    assert [stage["rank"] for stage in stages] == [1, 1, 1]
    shown = built.run("search", "Sluice100 head loss", "-k", 1).out
    assert "Sluices" in shown and first.table_header in shown


def test_a_moved_file_is_found_by_its_new_name_alone(project):
    (folder := project.folder / "files").mkdir()
    (folder / "other.txt").write_text("Nothing moves here.")
    (old := folder / "larch.txt").write_text("Pays within ten days.")
    project.init("synthetic.passages=0", sources=[folder]).build()
    old.rename(folder / "rowan.txt")
    project.build()
    assert (project.found("larch"), project.found("rowan")) == ([], ["rowan.txt"])
    assert project.computed()["document_index"] == 1
