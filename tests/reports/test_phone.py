"""The pages at a phone's width, as Chromium lays them out."""

CUT = """
return [...document.querySelectorAll('body *')]
    .filter(e => e.getBoundingClientRect().right > 375.5).map(e => e.outerHTML.slice(0, 80))
"""
SMALLEST_IN_A_CHART = """
return Math.min(...[...document.querySelectorAll('.chart text')]
    .map(e => parseFloat(getComputedStyle(e).fontSize) * e.getScreenCTM().a))
"""
HEADING = "return getComputedStyle(arguments[0], '::before').content"


def test_nothing_is_cut_off_and_the_charts_can_be_read(nights, browser):
    browser.as_phone()
    data_docs = list(nights.root.glob("snapshots/00001*/data_docs/**/*.html"))
    assert len(data_docs) > 4
    for path in (*data_docs, nights.root / "report.html"):
        browser.get(path.as_uri())
        assert browser.execute_script(CUT) == [], path
    assert 10 <= browser.execute_script(SMALLEST_IN_A_CHART) < 20
    score = browser.element("//table[@class='board']//td[2]")
    assert browser.execute_script(HEADING, score) == '"nDCG@10"'
