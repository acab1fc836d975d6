"""Headings, from a PDF's outline and from its fonts, and the document's title."""

import re
from collections.abc import Iterator
from itertools import pairwise

from passagework.parsing.pdf.page import BULLET, Piece, Row, Span, count_words
from passagework.parsing.pdf.running import is_page_number

type Entries = dict[str, list[int]]
"""The levels of one page's entries in the outline, by `outline_key`."""
type Outline = dict[int, Entries]

_DEEPEST = 6
_NUMBERED = re.compile(r"(?:\d+|[A-Z](?=\.))((?:\.\d+)*)\.? ")
_SECTION = re.compile(r"(?i)\d{1,2}(?:\.\d+)*\.? |(?:abstract|(?:table of )?contents)$")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_CAPTION = re.compile(r"(?i)(?:figure|fig\.|table) ?\d|\(.*\)$")
_JUNK_TITLE = re.compile(
    r"""(?ix) \(?(?:untitled|unknown|unspecified|anonymous|none|no\ title|title|document|doc|slide|
        (?:powerpoint\ )?presentation|book|sheet|layout|print|scan|scanned\ (?:document|image)|
        image|page|new\ document|untitled\ \w+|about:blank|main|pdf)\)?[\W\d_]*
    | microsoft\ \w+\ -\ .* | .*\.(?:docx?|pdf|pptx?|xlsx?|rtf|txt|od[tps]|indd|qxd|qxp|dvi|tex|
        e?ps|html?|tiff?|jpe?g|png|tmp|fm|ai|cdr|pub)
    | [\W\d_]* | \S*_\S* | [\da-f-]{16,} | [a-z]{0,5}\d{5,}\S* | (?:[a-z]:\\|/|\w+://).*"""
)


def outline_key(text: str) -> str:
    """An outline often leaves out the number that the printed heading has."""
    text = re.sub(r"(?i)^(?:chapter |appendix |section )?" + _NUMBERED.pattern, "", text.strip())
    return re.sub(r"[\W_]+", "", text).casefold()


def split_outlined(rows: list[Row], entries: Entries) -> Iterator[Piece | list[Row]]:
    """The rows that the outline names as headings, and the rows between. Uses up `entries`."""
    done = at = 0
    while at < len(rows) and entries:
        for end in range(at + 1, min(at + 3, len(rows)) + 1):
            lines = [row.whole for row in rows[at:end]]
            key = outline_key(" ".join(line.text for line in lines))
            if entries.get(key) and _is_one_title(lines):
                if at > done:
                    yield rows[done:at]
                yield Piece("heading", lines, level=min(entries[key].pop(0), _DEEPEST))
                done = end
                break
        at = max(at + 1, done)
    if done < len(rows):
        yield rows[done:]


def _is_one_title(lines: list[Span]) -> bool:
    """Keys ignore numbers, so a stray number above a heading must not pass for part of it."""
    return all(
        b.y - a.y < 4 * max(a.size, b.size) and b.size < 1.8 * a.size for a, b in pairwise(lines)
    )


def mark_headings(pieces: list[Piece], body: Span) -> None:
    """A font's level is its rank among the headings that are open, below any in the outline."""
    outlined = 0
    open_ranks: list[tuple[float, ...]] = []
    for piece in pieces:
        if piece.kind == "heading":
            outlined, open_ranks = piece.level, []
        elif _is_heading(piece, body):
            rank = _rank(piece.lines[0], body)
            open_ranks = [*(above for above in open_ranks if above > rank), rank]
            piece.kind, piece.level = "heading", min(outlined + len(open_ranks), _DEEPEST)


def _is_heading(piece: Piece, body: Span) -> bool:
    if piece.kind not in ("paragraph", "list") or len(piece.lines) > 3:
        return False
    lines, text = piece.lines, " ".join(line.text for line in piece.lines)
    if len(text) > 200 or not _LETTERS.search(text) or _CAPTION.match(text):
        return False
    if BULLET.fullmatch(text.partition(" ")[0]) or text[-1] in ",;":
        return False
    is_sentence = text[-1] == "." and count_words(text) > (
        8 + 8 * bool(re.search(r"\d\w?\. ", text[:16]))
    )
    if lines[0].size > 1.15 * body.size:
        return not is_sentence
    if is_sentence or text[0].islower() or lines[0].size < 0.85 * body.size:
        return False
    if all(line.bold for line in lines) and not body.bold:
        return True
    is_marked = (lines[0].italic and not body.italic) or (text.isupper() and " " in text)
    return is_marked and len(lines) == 1 and count_words(text) <= 10 and text[-1] not in ".:"


def _rank(line: Span, body: Span) -> tuple[float, ...]:
    numbered = _NUMBERED.match(line.text)
    depth = numbered[1].count(".") if numbered else 0
    return round(10 * line.size / body.size), -depth, line.bold, line.text.isupper(), -line.italic


def is_junk_title(title: str) -> bool:
    """A file's name, an id, or what a program writes when the author wrote nothing."""
    return _JUNK_TITLE.fullmatch(title.strip()[:500]) is not None


def printed_title(pieces: list[Piece], running: list[str]) -> str:
    """The first page's largest heading, else the running header, else a short first line."""
    headings = [
        p.lines for p in pieces if p.kind == "heading" and not _SECTION.match(p.lines[0].text)
    ]
    if headings:
        largest = max(headings, key=lambda lines: round(lines[0].size))
        # A title comes before the prose. After it, the largest heading is a section's.
        for piece in pieces:
            if piece.lines is largest:
                return " ".join(line.text for line in largest)
            if (
                piece.kind == "paragraph"
                and len(piece.lines) > 1
                and piece.lines[-1].text[-1] == "."
            ):
                break
    candidates = [a for a, b in pairwise(sorted(running[:12])) if a == b]
    candidates.sort(key=running.index)
    if headings and (pieces[0].lines is headings[0] or not candidates):
        return " ".join(line.text for line in headings[0])
    candidates += [p.lines[0].text for p in pieces[:1] if len(p.lines) == 1 and not p.cells]
    for text in candidates:
        if count_words(text) <= 12 and text[-1] not in ".:," and not is_page_number(text):
            return text
    return ""
