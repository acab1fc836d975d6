"""Web pages: their words, their structure, and what is taken for navigation."""

import random

import pytest

from passagework.parsing.formats import html
from passagework.parsing.items import Item
from passagework.parsing.layout import cells
from passagework.recipe import Ingest

PROSE = "The keeper winds the paddle slowly, and waits until both levels are the same. "


@pytest.fixture
def page(save):
    def page(markup, **settings):
        with save("a.html", markup).open("rb") as stream:
            options = Ingest(**settings)
            item = Item(stream=stream, path="a", docid="a", suffix=".html", options=options)
            (document,) = html.read(item)
        return document

    return page


def parts(document):
    return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>run <code>a <em><code>b</code></em> c</code> now</p>", "run a b c now"),
        ("<p>un<b>break</b>able,\n  still<br>two</p>", "unbreakable, still\ntwo"),
        ("one<br><br>two<div>three</div>four", "one\n\ntwo\n\nthree\n\nfour"),
        ("<p>vine&shy;yard baro&#8203;meter<wbr>s a&nbsp;b", "vineyard barometers a b"),
        ("<p>2<sup>31</sup> on the 4<sup>th</sup>", "2^31 on the 4th"),
        ("<p><ruby>東京<rp>(</rp><rt>とうきょう</rt></ruby>へ", "東京へ"),
        ('<p>so <math alttext="x^2"><mi>x</mi><mn>2</mn></math> is', "so x^2 is"),
        ('<p>a <img alt="icon"> b<p><img alt="A lock, from above">', "a b\n\nA lock, from above"),
        ('<a href="/"><img alt="Home"></a><p>a', "a"),
        ("<title>T</title><main><p>no body tag</main>", "no body tag"),
        ("<p>a</p></body></html><p>b c<b>\x01</b>2<sup>1\x01", "a\n\nb c\x012^1"),
        ("<h3><button>Why?</button></h3><div hidden>So.</div><button>Copy</button>", "Why?\n\nSo."),
        ("<font>a " * 3_000 + "end", "a " * 3_000 + "end"),
    ],
    ids=lambda value: value[:20],
)
def test_words_keep_their_order(page, markup, text):
    document = page(markup)
    assert (document.text, document.fidelity.lost) == (text, 0)


def test_any_nesting_of_inline_tags_keeps_the_order(page):
    rng, words = random.Random(0), iter(range(10**6))

    def nested(depth):
        tag = rng.choice(["em", "code", "span", "b", "kbd", "q"])
        inner = (nested(depth - 1) if depth and rng.random() < 0.6 else f"w{next(words)}"
                 for _ in range(3))  # fmt: skip
        return f"<{tag}>{' '.join(inner)}</{tag}>"

    text = page(f"<p>{nested(7)}</p>").text
    assert text == " ".join(f"w{n}" for n in range(next(words)))


def test_headings_have_levels_and_anchors(page):
    document = page("""<h1>Locks</h1>
    <section id="care"><div><h2>Care<a class="headerlink" href="#care">¶</a></h2></div></section>
    <div id="outer"><h3><a name="oil"></a><div>Oil</div><div>and grease</div></h3></div>
    <div role="heading" aria-level="4" id="own">Rags</div><h5>Left open<p>Text""")
    assert [(b.level, b.anchor, text) for b, (_, text) in zip(
        document.blocks, parts(document), strict=True
    )] == [
        (1, None, "Locks"), (2, "care", "Care"), (3, "oil", "Oil and grease"), (4, "own", "Rags"),
        (5, None, "Left open"), (0, None, "Text"),
    ]  # fmt: skip
    assert document.title == "Locks"


def test_lists_keep_their_numbers_and_their_code(page):
    document = page("""<ol start="3"><li><p>Open</p><ol type="a"><li>gate<li>paddle</ol>
    <li>Run:<pre>a\n  b</pre>and wait<li value="9">Close</ol><ul><li>x</ul>""")
    assert parts(document) == [
        ("list", "3. Open\n  a. gate\n  b. paddle\n4. Run:"),
        ("code", "a\n  b"),
        ("list", "and wait\n9. Close"),
        ("list", "- x"),
    ]


@pytest.mark.parametrize(
    "markup",
    [
        "<pre>\r\n  if a:\r\n\r\n\tb\r\n</pre>",
        "<pre><code><span>  if a:</span><br><br><span>\tb</span></code></pre>",
        "<pre><div>  if a:</div><div><br></div><div>\tb</div></pre>",
        '<div class="fragment"><div class="line">  if a:</div>\n<div class="line"></div>\n'
        '<div class="line">\tb</div><div class="ttc">A tooltip</div></div>',
        '<div style="white-space: pre">  if a:\n\n\tb</div>',
        '<pre><span class="linenos">1</span>  if a:\n\n<span class="linenos">3</span>\tb</pre>',
        '<table><tr><td class="linenos"><pre>1\n2\n3</pre><td><pre>  if a:\n\n\tb</pre></table>',
    ],
)
def test_code_keeps_its_lines(page, markup):
    assert parts(page(markup)) == [("code", "  if a:\n\n\tb")]


def test_cells_keep_their_columns(page):
    document = page("""<table id="t"><caption>Rights</caption>
    <tfoot><tr><td>All<td><td><td>a | b</tfoot>
    <thead><tr><th rowspan="2">Role<th colspan="3">Gate<tr><th>In<th>Out<th>Sluice</thead>
    <tbody><tr><td colspan="99">Staff
    <tr><td rowspan="0">Keeper<td>&nbsp;<td><img alt="yes"><td>
    <tr><td><div>open<td><td><span>X</tbody></table>""")
    caption, table = parts(document)
    assert caption == ("paragraph", "Rights")
    assert [cells(line) for line in table[1].split("\n")] == [
        ["Role", "Gate", "Gate", "Gate"],
        ["Role", "In", "Out", "Sluice"],
        ["Staff", "", "", ""],
        ["Keeper", "", "yes", ""],
        ["Keeper", "open", "", "X"],
        ["All", "", "", "a | b"],
    ]
    assert [block.header_rows for block in document.blocks] == [0, 2]


def test_a_table_of_boxes_with_roles(page):
    row = '<div role="row"><div role="{0}">{1}</div><div role="{0}">{2}</div></div>'.format
    document = page(
        f'<div role="table">{row("columnheader", "a", "b")}{row("cell", "", "c")}</div>'
    )
    assert (parts(document), document.blocks[0].header_rows) == ([("table", "a | b\n| c")], 1)


def test_code_and_tables_in_cells_follow_with_their_lines(page):
    document = page("""<table><tr><th>Use<th>How<tr><td>loop<td><pre>a\n  b</pre>
    <tr><td>sizes<td><table><tr><td>S<td>1<tr><td><td>2</table></table>""")
    assert parts(document) == [
        ("table", "Use | How\nloop | a b\nsizes | S \\| 1 \\| 2"),
        ("code", "a\n  b"),
        ("table", "S | 1\n| 2"),
    ]


def test_a_long_cell_with_a_heading_leaves_a_table_of_data_whole(page):
    row = f"<tr><td>max<td><td>{PROSE * 20}<h3>Note</h3>Mind it."
    document = page(f"<table><tr><th>Name<th>Default<th>Use{row * 3}</table>")
    assert [kind for kind, _ in parts(document)] == ["table"]
    assert cells(document.text.split("\n")[3])[:2] == ["max", ""]


def test_a_table_that_lays_out_the_page_is_no_table(page):
    document = page("<table><tr><td>Side<td><h2>Title</h2><p>Body<tr><td>a<td>b</table>")
    assert [kind for kind, _ in parts(document)] == ["paragraph", "heading", *["paragraph"] * 3]


@pytest.mark.parametrize(
    "around",
    [
        '<nav><a href="/">Home</a></nav>',
        '<div role="navigation"><h3>Next topic</h3><a href="b">B</a></div>',
        '<div class="navheader">Chapter 4. Gates <a accesskey="n" href="b">Next</a></div>',
        '<div class="navfooter">Chapter 5 <a rel="next" href="b"><img alt="Next"></a></div>',
        '<ol class="breadcrumbs"><li><a href="/">Up</a><li>The title of this page</ol>',
        '<div class="toc"><a href="#a">Section one</a></div>',
        '<div id="footer">Copyright</div>',
        '<a class="skip-link" href="#main">Skip to content</a>',
    ],
)
def test_navigation_goes_and_is_no_loss(page, around):
    document = page(f"{around}<p>{PROSE}</p>")
    assert document.text == PROSE.strip()
    assert (document.fidelity.words, document.fidelity.lost) == (len(PROSE.split()), 0)


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="has-sidebar"><a href="a">See</a> what the keeper does: kept</div>',
        '<div class="unavailable"><a href="a">kept</a></div>',
        '<ul><li><a href="a">kept</a><li><a href="b">too</a></ul>',
        '<table class="sticky-header"><tr><td><a href="a">kept</a><td><a href="b">b</a></table>',
        '<div class="section" id="menus"><h2>Menus</h2><a href="a">all of these are kept</a></div>',
        '<header><h2><a href="post">kept</a></h2><a href="me">me</a></header>',
        '<div class="card-header"><a href="#answer">kept</a></div>',
        "<article><footer>kept</footer></article>",
        '<header role="banner"><h1>kept</h1></header>',
        f'<nav><div><a href="/">Home</a></nav><p>{PROSE * 3} kept',
    ],
)
def test_what_is_in_doubt_stays(page, markup):
    assert "kept" in page(f"<p>{PROSE}</p>{markup}").text


def test_prose_that_was_taken_for_navigation_counts_as_lost(page):
    notice = "Barges over sixty feet need written consent before entering. " * 12
    document = page(f"<p>{PROSE * 30}</p><footer>{notice}</footer>")
    assert document.fidelity.lost == len(notice.split())
    assert document.fidelity.sample.startswith("barges over sixty feet")


def test_selectors(page):
    markup = """<title>T</title><p>Advert</p><div class="body"><nav>Steps</nav><p>Text
    <span class="note">aside</span> more<table><tr><td>a<td class="note">b<td>c</table></div>"""
    document = page(markup, keep=[".body", "nav"], drop=".note")
    assert (document.title, document.text) == ("T", "Steps\n\nText more\n\na |  | c")
    assert (document.fidelity.words, document.fidelity.lost) == (5, 0)
    assert page(markup, keep="#absent").text == page(markup).text
    assert page(markup, drop="html").text == ""


def test_hostile_pages_are_named_rejects(read, save, drive):
    save("deep.html", "<div>" * 3_000 + "word")
    save("spans.html", "<table><tr>" + "<td colspan=1000>a" * 3_000)
    save("deep.md", "> " * 200 + "word")
    save("good.html", "<p>word")
    result = read(drive)
    assert result.texts == {"good.html": "word"}
    assert result.reasons["deep.html"].startswith("nested too deeply")
    assert result.reasons["deep.md"].startswith("nested too deeply")
    assert result.reasons["spans.html"].startswith("too large")
