"""One file, so that one worker builds the workspaces."""

import asyncio
import json
import re

import pytest
from harness import ANIMALS, LOOPBACK, cli, web_api
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client
from starlette.testclient import TestClient

import passagework
from passagework import InputError
from passagework.explore import budget, grep
from passagework.ranking import patterns
from passagework.serving.mcp_front import mcp_server
from passagework.serving.service import Service
from passagework.serving.tools import Tools

BACKUP, STOCK = "ops/backup.md", "src/stock.py"


def docids(hits):
    return [hit.docid for hit in hits]


class TestReading:
    def test_the_next_passage_comes_with_a_hit(self, corpus, texts):
        hits = corpus.search("w0x w1x w2x w3x", path=BACKUP)
        last = max((h for h in hits if "eleven" not in h.snippet), key=lambda hit: hit.start)
        around = corpus.read(passage_id=last.passage_id)
        assert last.snippet in around["text"] and "eleven minutes" in around["text"]
        assert around["text"] in texts[BACKUP] and "notes" not in around
        assert corpus.read(last.passage_id, around=0)["text"] == last.snippet
        section = corpus.read(last.passage_id, around="section")
        assert section["heading"] == "Backups > Dumping > Speed"
        assert re.fullmatch(r"Speed\n.*eleven minutes\.\s*", section["text"], re.DOTALL)

    def test_a_small_budget_keeps_the_hit_and_says_how_to_get_the_rest(self, corpus):
        hit = corpus.search("eleven minutes")[0]
        tokens = budget.tokens(hit.snippet) + 15
        near = corpus.read(hit.passage_id, around=9, max_tokens=tokens)
        assert hit.snippet in near["text"] and budget.tokens(near["text"]) <= tokens
        assert [note.split(",")[0] for note in near["notes"]] == [
            "For what comes before",
            "To go on",
        ]

    @pytest.mark.parametrize("docid", [BACKUP, STOCK])
    def test_going_on_loses_nothing(self, corpus, texts, docid):
        parts = [corpus.read(docid, max_tokens=25)]
        while start := re.search(r"start=(\d+)", str(parts[-1].get("notes"))):
            parts.append(corpus.read(docid, max_tokens=25, start=start[1]))
        assert "".join(part["text"] for part in parts).rstrip() == texts[docid].rstrip()
        assert docid == STOCK or parts[-1]["table_header"] == "Plan | Size"

    def test_an_outline_has_sizes_and_numbers_to_read_by(self, corpus):
        sections = corpus.read(BACKUP, outline=True)["sections"]
        assert [(one["level"], one["heading"], one["line"]) for one in sections] == [
            (1, "Backups", 1),
            (2, "Dumping", 5),
            (3, "Speed", 9),
            (2, "Copying", 15),
            (2, "Limits", 19),
        ]
        for one in sections:
            by_number = corpus.read(BACKUP, section=one["section"])
            assert budget.tokens(by_number["text"]) == one["tokens"]
            assert corpus.read(BACKUP, section=one["heading"].upper()) == by_number
        short = corpus.read(BACKUP, outline=True, max_tokens=85)
        assert [one["section"] for one in short["sections"]] == [1, 2, 4, 5]
        assert "Levels below 2" in short["notes"][0]
        code = corpus.read(STOCK, outline=True)["sections"]
        assert [(one["level"], one["heading"]) for one in code] == [
            (1, "Shelf"),
            (2, "Shelf.put"),
            (2, "Shelf.take"),
            (1, "count"),
        ]

    @pytest.mark.parametrize("pages", ["2-3", "2 – 3", "2..3", "2-", "2:99"])
    def test_pages(self, corpus, pages):
        read = corpus.read("manual.PDF", pages=pages)
        assert (read["pages"], read["text"]) == ("2-3", "Buoys are painted.\n\nCabins are swept.")
        assert corpus.read("manual.PDF", pages=2)["text"].strip() == "Buoys are painted."

    def test_lines_are_the_files(self, corpus, texts):
        lines = texts[STOCK].split("\n")
        for first, last in [(1, 1), (3, 8), (7, 11), (8, 8), (9, 12), (15, 99)]:
            read = corpus.read(STOCK, lines=f"{first}-{last}")
            assert read["text"] == "\n".join(lines[first - 1 : last]).strip("\n")
        assert corpus.read(BACKUP, lines=17)["text"].startswith("Use rsync")

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"docid": BACKUP, "page": 3}, "read has no argument page. It takes: .* pages"),
            ({"docid": BACKUP, "pages": 3}, "no numbered pages. Use lines or section"),
            ({"docid": "manual.PDF", "pages": 9}, "There is in 1-3"),
            ({"docid": "manual.PDF", "pages": "3-1"}, "rising range"),
            ({"docid": BACKUP, "section": "Copyng"}, "closest are Copying"),
            ({"docid": BACKUP, "section": "ing"}, "Several .*2: Backups > Dumping"),
            ({"docid": BACKUP, "around": 2}, "around needs a passage_id"),
            ({"passage_id": f"{BACKUP}#0", "around": "all"}, "around: .*integer.*'section'"),
            ({"passage_id": f"{BACKUP}#99"}, "No document or passage"),
            ({"docid": "\ud800"}, "docid: |No document"),
            ({}, "Give a hit's passage_id"),
        ],
    )
    def test_mistakes_are_explained(self, corpus, arguments, message):
        with pytest.raises(InputError, match=message):
            corpus.read(**arguments)


class TestGrep:
    @settings(max_examples=150, deadline=None, derandomize=True, database=None)
    @given(st.data())
    def test_any_text_is_counted_as_a_scan_counts_it(self, corpus, plain, texts, data):
        line = data.draw(st.sampled_from(sorted({*"\n".join(texts.values()).split("\n")} - {""})))
        start = data.draw(st.integers(0, len(line) - 1))
        text = line[start : start + data.draw(st.integers(1, 400))]
        text = data.draw(st.sampled_from([text, text.upper(), text.lower()]))
        case = data.draw(st.booleans())
        counts = [len(re.findall(re.escape(text), t, 0 if case else re.I)) for t in texts.values()]
        for searched in (corpus, plain):
            found = searched.grep(text, match_case=case)
            assert (found["count"], found["complete"]) == (
                min(sum(counts), 1000),
                sum(counts) <= 1000,
            )
            assert not found["complete"] or found["documents"] == sum(map(bool, counts))

    @pytest.mark.parametrize(
        ("expression", "needs"),
        [
            (r"def \w+\(self", [["def "], ["(self"]]),
            (r"^plan(1|22) ", [["plan"], ["1", "22"], [" "]]),
            (r"rsync|pg_dump -j", [["rsync", "pg_dump -j"]]),
            (r"(items)?\.pop|x*y", [[".pop", "y"]]),
            (r"(ne+dle){1,2}", [["n"], ["e"], ["dle"]]),
            (r"badge|\d", []),
            (r"GB$", [["GB"]]),
        ],
    )
    def test_expressions(self, corpus, texts, expression, needs):
        assert patterns.regular(expression).needs == needs
        count = sum(len(re.findall(expression, text, re.I | re.M)) for text in texts.values())
        assert corpus.grep(expression, regex=True)["count"] == min(count, 1000) > 0

    def test_syntax_that_python_lacks(self, corpus):
        assert corpus.grep(r"LIMIT = [[:digit:]]+", regex=True)["count"] == 1
        assert corpus.grep(r"\p{Greek}+ 猫", regex=True)["count"] == 1

    def test_a_match_says_where_it_is(self, corpus):
        (match,) = corpus.grep("ITEMS.POP()")["matches"]
        assert (match["heading"], match["line"]) == ("Shelf.take", 12)
        assert match["text"] == "return self.items.pop()"
        assert corpus.grep("Cabins")["matches"][0]["page"] == 3
        (match,) = corpus.grep("needle")["matches"]
        assert re.fullmatch("….{40,90}needle.{40,130}…", match["text"])
        assert "needle" in corpus.read(match["passage_id"], around=0)["text"]

    def test_paging_and_scope(self, corpus):
        first, rest = corpus.grep(" GB", k=30), corpus.grep(" GB", k=30, skip=30)
        assert first["notes"] == ["For more, repeat with skip=30."] and "notes" not in rest
        rows = [one["text"] for one in first["matches"] + rest["matches"]]
        assert rows == [f"plan{n} | {n} GB" for n in range(40)]
        assert corpus.grep("ferry", filters={"date": {"gte": "2022"}})["count"] == 1
        assert corpus.grep("operator", path="ops/sql/j*")["count"] == 2

    @pytest.mark.parametrize(
        ("pattern", "count", "note"),
        [
            ("autovacuum_vacuum_scale*", 1, "any ending"),
            (r"plan\d", 0, "set regex"),
            ("containmnet", 0, "containment"),
            ("gives containment", 0, "within one line"),
        ],
    )
    def test_notes(self, corpus, pattern, count, note):
        found = corpus.grep(pattern)
        assert found["count"] == count and note in found["notes"][0]

    def test_limits(self, corpus, plain, monkeypatch):
        assert corpus.grep(r"(\w+\s?)+!$", regex=True)["complete"]  # Others would backtrack.
        for pattern, message in [
            ("(?<=a)b", "RE2"),
            ("x*", "every line"),
            ("a\nb", "one line"),
            ("a" * 1001, "1,000"),
        ]:
            with pytest.raises(InputError, match=message):
                corpus.grep(pattern, regex=True)
        monkeypatch.setattr(grep, "MAX_SECONDS", -1)
        for searched in (corpus, plain):
            found = searched.grep("the")
            assert not found["complete"] and "Stopped after" in found["notes"][0]
            assert ("exact.enabled" in str(found["notes"])) == (searched is plain)

    def test_the_index_follows_edits(self, project):
        settings = "tune.enabled=false", "synthetic.passages=0", "mixed_languages=false"
        project.write(ANIMALS).init(*settings).build()
        corpus, edited = passagework.open(project.root), ANIMALS | {"fox": "A blue fox ->> x."}
        del edited["bee"]
        project.write(edited).build()
        counts = [corpus.grep(text)["count"] for text in ("red fox", "Honey", "x ->> x", "krill")]
        assert counts == [0, 0, 1, 1] and project.computed()["exact_index"] == 1


class TestScope:
    def test_folders_documents_and_fields(self, corpus):
        top = corpus.browse()
        assert [(one["path"], one["count"]) for one in top["folders"]] == [
            ("ops/", 5),
            ("site/", 2),
            ("src/", 2),
            ("staff.csv/", 3),
        ]
        assert [one["docid"] for one in top["documents"]] == ["manual.PDF", "one-line.txt"]
        assert top["types"] == {"txt": 7, "csv": 3, "md": 2, "pdf": 1, "py": 1}
        staff = corpus.browse("staff.csv")
        assert [one["docid"] for one in staff["documents"]] == ["7", "8", "9"]
        assert staff["fields"] == {
            "date": "2021-03-01 to 2024-06-01",
            "team": {"sea": 2, "river": 1},
        }
        assert corpus.browse(field="team", k=1)["values"] == [{"value": "sea", "count": 2}]
        page = corpus.browse(k=2, skip=3)
        assert (page["folders"], page["documents"]) == (top["folders"][3:], top["documents"][:1])
        assert page["notes"] == ["1 more follow. Repeat with skip=5."]

    @pytest.mark.parametrize(
        ("scope", "count"),
        [
            *[({"path": path}, 3) for path in ("ops/sql", "./ops/sql/", "/ops/sql", "**/sql/*")],
            ({"path": "ops/*.md"}, 2),
            ({"path": "*.{md,py}"}, 3),
            ({"path": "ops/sql/[jo]*"}, 2),
            ({"path": "src/[id].txt"}, 1),
            ({"path": "7"}, 1),
            ({"path": "op"}, 0),
            *[({"type": kind}, 2) for kind in ("pdf,py", ".PDF .py", "*.pdf, *.py")],
            ({"path": "ops", "type": "md"}, 2),
        ],
    )
    def test_paths_and_types_as_they_are_typed(self, corpus, scope, count):
        assert corpus.browse(**scope)["count"] == count

    def test_search_keeps_to_a_folder_or_a_document(self, corpus):
        assert set(docids(corpus.search("parallel operator", path="ops/sql"))) == {
            "ops/sql/json.txt",
            "ops/sql/other.txt",
        }
        assert set(docids(corpus.search("parallel dump", path=BACKUP))) == {BACKUP}


class TestQueries:
    @pytest.mark.parametrize(
        ("query", "first", "note"),
        [
            ("pg_dump -j parallel", BACKUP, "Searched for -j"),
            ("rsync -avz", BACKUP, "Searched for -avz"),
            ("-a", BACKUP, "Searched for -a"),
            ("->>", "ops/sql/json.txt", None),
            ('"@>"', "ops/sql/json.txt", None),
            ("operator @>", "ops/sql/json.txt", None),
            ("autovacuum_vacuum_sc*", "ops/sql/vacuum.txt", "as autovacuum_vacuum_scale_factor"),
        ],
    )
    def test_flags_symbols_and_prefixes(self, corpus, plain, query, first, note):
        for searched in (corpus, plain):
            hits = searched.search(query)
            assert hits[0].docid == first and hits[0].notes == hits.notes
            assert note in hits.notes[0] if note else not hits.notes

    def test_other_dash_words_still_exclude(self, corpus):
        assert docids(corpus.search("operator -equality")) == ["ops/sql/json.txt"]
        assert BACKUP not in docids(corpus.search('pg_dump -"avz"'))

    @pytest.mark.parametrize(
        ("query", "options", "note"),
        [
            ("containmnet", {}, "No passage has containmnet. Try containment."),
            ("<=>", {}, 'No passage has "<=>"'),
            ("zebr*", {}, "No word starts with zebr"),
            ("pg_dump -draft", {}, "ruled out by -draft"),
            ("", {}, "no words"),
            ("zebra " * 9000, {}, "first 50,000 characters"),
            ("zebra" + " -q" * 40, {}, "Operators after the first 32"),
            ("ferry", {"filters": {"taem": "sea"}}, "no document has the field taem. .* team"),
            ("ferry", {"filters": {"team": "Sea"}}, "common values are: sea, river"),
            ("ferry", {"filters": {"team": "river"}}, "ruled out by the filters"),
            ("rsync", {"filters": {"date": {"gte": "2020"}}}, "no date.*file.modified"),
            ("ferry", {"path": "opps"}, "Paths start with: .*ops"),
            ("ferry", {"path": "src", "type": "md"}, "The types are: py, txt"),
        ],
        ids=lambda value: str(value)[:20],
    )
    def test_an_empty_reply_says_why(self, corpus, query, options, note):
        hits = corpus.search(query, **options)
        assert hits == [] and re.search(note, " ".join(hits.notes), re.I)


class TestBrief:
    def test_the_best_sentence_comes_with_its_place(self, corpus):
        reply = corpus.brief("speed question", k=1, max_tokens=60)
        (hit,) = reply["hits"]
        assert hit["heading"] == "Backups > Dumping > Speed" and hit["line"]
        assert "The answer to the speed question is eleven minutes." in hit["snippet"]
        assert corpus.brief("rsync mirorr")["notes"] == ["No passage has mirorr. Try mirror."]

    @pytest.mark.parametrize("tokens", [50, 90, 150, 400])
    @pytest.mark.parametrize("query", ["plan7 size", "w0x needle", "items 猫の本"])
    def test_the_whole_reply_fits_and_quotes_the_source(self, corpus, texts, query, tokens):
        reply = corpus.brief(query, max_tokens=tokens)
        assert reply["hits"] and budget.tokens(reply) <= tokens
        for hit in reply["hits"]:
            text = texts[hit["passage_id"].rpartition("#")[0]]
            assert all(part.strip() in text for part in hit["snippet"].split("…"))

    def test_copies_and_overlaps_are_merged(self, corpus, plain):
        (hit,) = corpus.brief("visitors badge")["hits"]
        assert {hit["passage_id"], *hit["also"]} == {"site/north.txt#0", "site/south.txt#0"}
        shared = plain.read("one-line.txt#1", around=0)["text"].split(".")[0]
        one, other = plain.search(f'"{shared}"')
        (hit,) = plain.brief(f'"{shared}"')["hits"]
        assert (hit["passage_id"], hit["also"]) == (one.passage_id, [other.passage_id])
        assert hit["snippet"] == plain.read("one-line.txt#0", around=1)["text"]

    def test_a_budget_keeps_the_match_in_ordinary_hits(self, library):
        (hit,) = Tools(library.root).find("eleven", max_tokens=20).hits
        assert "eleven minutes" in hit["snippet"] and budget.tokens(hit["snippet"]) <= 20


class TestFronts:
    CALLS = [
        ("read", {"docid": STOCK, "lines": "3-8"}, [STOCK, "--lines", "3-8"], "class Shelf"),
        ("read", {"docid": BACKUP, "outline": True}, [BACKUP, "--outline"], "    Speed | line 9"),
        ("grep", {"pattern": "->>", "type": "txt"}, ["--type", "txt", "--", "->>"], "1 match in"),
        ("browse", {"path": "ops", "k": 2}, ["ops", "-k", 2], "ops/sql/"),
    ]

    def test_all_four_give_the_same(self, library, corpus):
        tools = Tools(library.root)

        async def over_mcp(tool, arguments):
            async with Client(mcp_server(Service(tools, 1000), "stdio")) as client:
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

        with TestClient(web_api(tools), LOOPBACK) as web:
            for tool, arguments, flags, shown in self.CALLS:
                reply = getattr(corpus, tool)(**arguments)
                assert asyncio.run(over_mcp(tool, arguments)) == reply
                posted = web.post(f"/{tool}", json=arguments).json()
                assert posted.pop("snapshot_id") and posted == reply
                assert json.loads(cli(tool, "--json", library.root, *flags).out) == reply
                assert shown in library.run(tool, *flags).out
            asked, reply = (
                {"query": "dump", "brief": True, "path": "ops"},
                corpus.brief("dump", path="ops"),
            )
            assert asyncio.run(over_mcp("search", asked)) == reply["hits"]
            assert web.post("/search", json=asked).json()["hits"] == reply["hits"]
            printed = library.run("search", "dump", "--brief", "--path", "ops", "--json").out
            assert json.loads(printed) == reply
            assert web.post("/read", json={"docid": "absent"}).status_code == 404
            wrong = web.post("/get_document", json={"docid": BACKUP, "page": 3}).json()
            assert wrong["error"] == "get_document has no argument page. It takes: docid, part."
            assert (
                "topk" in web.post("/retrieve", json={"query": "dump", "k": 1}).json()["notes"][0]
            )
        assert "Try containment" in library.run("search", "containmnet", "--json").err

    def test_an_agent_is_told_of_the_corpus_and_of_its_mistakes(self, library):
        async def agent():
            async with Client(mcp_server(Service(Tools(library.root), 1000), "stdio")) as client:
                tools = (await client.list_tools()).tools
                for text in (client.instructions, tools[0].description):
                    assert re.search(r"14 documents \(txt, .*Folders: ops/.*team.*built on 2", text)
                assert budget.tokens([[one.description, one.input_schema] for one in tools]) < 1700
                paged = await client.call_tool("get_document", {"docid": STOCK, "page": 3})
                assert not paged.is_error and "no argument page" in paged.content[1].text
                hit = await client.call_tool("get_document", {"docid": f"{STOCK}#0"})
                assert hit.content[0].text == "null" and "read" in hit.content[1].text
                wrong = await client.call_tool("grep", {"query": "x"})
                assert wrong.is_error and "It takes: pattern" in wrong.content[0].text

        asyncio.run(agent())
