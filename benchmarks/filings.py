"""FinanceBench's evidence against our reading of its filings: `python -m benchmarks.filings`.

A question is met if 95% of its evidence's words and figures are on the right page. A statement row
is a label and two or more figures, and is whole if one line has them all in order. Whether each
header is over the right column is not checked.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.common import data, read_jsonl, report
from passagework.parsing.formats import pdf
from passagework.parsing.items import Item
from passagework.parsing.records import Document
from passagework.recipe import Ingest

# The filings whose pages were looked at while the reader's rules were written.
DEVELOPED_ON = (
    "3M_2018_10K.pdf",
    "AMAZON_2019_10K.pdf",
    "BESTBUY_2019_10K.pdf",
    "GENERALMILLS_2020_10K.pdf",
    "JOHNSON_JOHNSON_2022Q4_EARNINGS.pdf",
    "JOHNSON_JOHNSON_2022_10K.pdf",
    "NIKE_2023_10K.pdf",
    "VERIZON_2021_10K.pdf",
)
_FIGURE = r"\d+(?:[.,]\d+)*"
_WORD = re.compile(rf"{_FIGURE}|[^\W\d_]+")

type Pages = Mapping[tuple[str, int], str]


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def read(path: Path) -> Document:
    with path.open("rb") as stream:
        name = path.name
        item = Item(
            stream=stream, path=name, docid=name, suffix=".pdf", options=Ingest(), disk=path
        )
        (document,) = pdf.read(item)
    assert isinstance(document, Document)
    return document


def questions() -> list[Any]:
    return read_jsonl(data("financebench") / "questions.jsonl")


def evidence_found(question: Any, pages: Pages) -> float:
    """The share of the evidence's words and figures, counting repeats, on its own pages."""
    wanted = Counter(words(" ".join(question["evidence"])))
    found = Counter(words(_text(question, pages)))
    return (wanted & found).total() / wanted.total()


def statement_rows(question: Any) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The evidence has a cell to a line: a row is a line of words and then two or more figures."""
    for evidence in question["evidence"]:
        label, figures = "", list[str]()
        for line in (*evidence.splitlines(), "end"):
            if re.search(r"[^\W\d_]", line):
                is_header = all(re.fullmatch(r"(19|20)\d\d", figure) for figure in figures)
                if label and len(figures) > 1 and not is_header:
                    yield label, tuple(figures)
                label, figures = "".join(words(line)), []
            else:
                figures += words(line)


def rows_whole(asked: list[Any], pages: Pages) -> dict[tuple[Any, ...], bool]:
    """A row is whole if one line has its label and then its figures, in order."""
    rows = {}
    for question in asked:
        # Some of the evidence has lost its spaces, so labels are compared without them.
        lines = [words(line) for line in _text(question, pages).splitlines()]
        for label, figures in statement_rows(question):
            rows[question["docid"], label, figures] = any(
                tuple(line[at : at + len(figures)]) == figures
                and "".join(line[:at]).endswith(label)
                for line in lines
                for at in range(len(line))
            )
    return rows


def _text(question: Any, pages: Pages) -> str:
    return "\n".join(pages.get((question["docid"], n), "") for n in set(question["pages"]))


def main() -> None:
    pages: dict[tuple[str, int], str] = defaultdict(str)
    headed: dict[tuple[str, int], str] = defaultdict(str)
    count = seconds = lost = total = scans = 0.0
    for path in sorted((data("financebench") / "files").glob("*.pdf")):
        began = time.process_time()
        document = read(path)
        seconds += time.process_time() - began
        assert document.fidelity
        count += int(str(document.metadata["pages"]))
        lost, total = lost + document.fidelity.lost, total + document.fidelity.words
        scans += len(document.scans)
        for block in document.blocks:
            text = document.text[block.start : block.end] + "\n"
            pages[path.name, block.page or 0] += text
            headed[path.name, block.page or 0] += text if block.header_rows else ""

    others = [question for question in questions() if question["docid"] not in DEVELOPED_ON]
    for name, asked in (("All filings", questions()), ("Not developed on", others)):
        passed = sum(evidence_found(question, pages) >= 0.95 for question in asked)
        what = f"{name}: 95% of the evidence on its page"
        report(what, f"{passed} of {len(asked)}", "95% of questions", passed >= 0.95 * len(asked))
        for what, texts in (("whole", pages), ("whole and under a header", headed)):
            rows = rows_whole(asked, texts)
            report(f"{name}: statement rows {what}", f"{sum(rows.values())} of {len(rows)}")
    report("Words of the plain extraction that are lost", f"{lost:.0f} of {total:,.0f}")
    report("Pages that wait for OCR", f"{scans:.0f} of {count:,.0f}")
    report("Pages a second of CPU time", f"{count / seconds:.1f}")


if __name__ == "__main__":
    main()
