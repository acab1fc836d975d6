"""Pages in, blocks out: the steps that need the whole document, in order."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise

from passagework.parsing.layout import Layout
from passagework.parsing.pdf.columns import regions
from passagework.parsing.pdf.headings import (
    Entries,
    Outline,
    mark_headings,
    printed_title,
    split_outlined,
)
from passagework.parsing.pdf.hyphens import Joiner
from passagework.parsing.pdf.page import Page, Piece, Row, Span, body_style, count_words
from passagework.parsing.pdf.paragraphs import (
    SENTENCE_END,
    code_text,
    line_pitch,
    paragraphs,
    wraps,
)
from passagework.parsing.pdf.running import remove_running
from passagework.parsing.pdf.tables import split_tables


class Composition:
    def __init__(self, pages: list[Page], outline: Outline) -> None:
        self._body = body_style(pages)
        self.running = remove_running(pages, self._body)
        """The headers and footers that were taken out."""
        self.halves: list[str] = []
        """The halves of the words that were broken across pages or columns."""
        self._joiner = Joiner(row.whole.text for page in pages for row in page.rows)
        self._pitch = line_pitch(page.rows for page in pages)
        self._pieces = {p.number: self._read(p.rows, outline.get(p.number, {})) for p in pages}
        mark_headings(list(chain.from_iterable(self._pieces.values())), self._body)
        first = next((page for page in pages if page.rows or page.is_scan), None)
        self.title = ""
        if first and not first.is_scan:
            self.title = printed_title(self._pieces[first.number], self.running)
        for page in pages:
            self._pieces[page.number] = self._across_columns(self._pieces[page.number])
            self._pieces[page.number] += self._asides(page)
        _repeat_headers(chain.from_iterable(self._pieces.values()))
        self._gaps: dict[int, str] = {}
        for page, following in pairwise(pages):
            if following.number == page.number + 1 and not (page.is_scan or following.is_scan):
                self._across_pages(page.number)

    def _read(self, rows: list[Row], entries: Entries) -> list[Piece]:
        pieces: list[Piece] = []
        for region in regions(rows):
            margin = max(row.whole.right for row in region)
            start = len(pieces)
            for part in split_tables(region, self._body):
                for run in [part] if isinstance(part, Piece) else split_outlined(part, entries):
                    if isinstance(run, Piece):
                        pieces.append(run)
                    else:
                        pieces += paragraphs(run, margin, self._pitch, self._body)
            pieces[start].opens_column = True
        return pieces

    def _asides(self, page: Page) -> Iterator[Piece]:
        for rows in page.asides:
            for piece in self._read(rows, {}):
                piece.is_aside = True
                yield piece
        for note in page.notes:
            line = Span(f"Note: {note}", 0, 0, 0, self._body.size)
            yield Piece("paragraph", [line], is_aside=True)

    def _across_columns(self, pieces: list[Piece]) -> list[Piece]:
        kept: list[Piece] = []
        for piece in pieces:
            if piece.opens_column and _bring_to_end(kept, piece):
                # The two columns have their own margins, so all of these lines count as wrapped.
                self._note_halves(kept[-1].lines[-1], piece.lines[0])
                kept[-1].lines += piece.lines
                kept[-1].margin = min(kept[-1].margin, piece.margin)
            else:
                kept.append(piece)
        return kept

    def _across_pages(self, number: int) -> None:
        before, after = self._pieces[number], self._pieces[number + 1]
        if not before or not after:
            return
        if _bring_to_end(before, after[0]):
            line = before[-1].lines[-1]
            self._note_halves(line, after[0].lines[0])
            line.text, self._gaps[number + 1] = self._joiner.seam(line.text, after[0].lines[0].text)

    def _note_halves(self, before: Span, after: Span) -> None:
        if before.text.endswith(("-", "\xad")):
            self.halves += before.text.split()[-1], after.text.split()[0]

    def write(self, number: int, layout: Layout) -> None:
        """Adds one page. The page before it must be the last thing that was added."""
        layout.page = number
        gap = self._gaps.get(number, "\n\n")
        for kind, group in groupby(self._pieces[number], lambda piece: piece.kind):
            if kind == "list":
                layout.add_list(map(self._text, group))
                continue
            for piece in group:
                if kind == "table":
                    cells = ([self._joiner.join(c.split("\n")) for c in row] for row in piece.cells)
                    layout.add_table(cells, piece.header_rows)
                elif kind == "heading":
                    layout.add_heading(self._text(piece), piece.level)
                elif kind == "code":
                    layout.add_code(code_text(piece.lines))
                else:
                    layout.add(self._text(piece), gap)
                gap = "\n\n"

    def _text(self, piece: Piece) -> str:
        """A line that its author ended, as in an address, stays a line."""
        lines = [[piece.lines[0].text]]
        for above, line in pairwise(piece.lines):
            runs_on = line.text[0].islower() or above.text.endswith(("-", "\xad"))
            if piece.kind == "paragraph" and not (runs_on or wraps(above, line, piece.margin)):
                lines.append([])
            lines[-1].append(line.text)
        return "\n".join(map(self._joiner.join, lines))


def _bring_to_end(pieces: list[Piece], following: Piece) -> bool:
    """Finds the sentence that `following` completes, and moves it past footnotes and captions."""
    if following.kind != "paragraph" or following.is_aside:
        return False
    line = following.lines[0]
    for at in range(len(pieces) - 1, max(-1, len(pieces) - 20), -1):
        piece = pieces[at]
        last = piece.lines[-1]
        if piece.is_aside or (last.size < 0.93 * line.size and piece.kind != "table"):
            continue
        if piece.kind not in ("paragraph", "list") or last.size > 1.1 * line.size:
            return False
        is_full = count_words(last.text) > 4 and wraps(last, line, piece.margin)
        has_ended = SENTENCE_END.search(last.text)
        if has_ended or not (line.text[0].islower() or is_full or last.text.endswith("-")):
            return False
        pieces.append(pieces.pop(at))
        return True
    return False


def _repeat_headers(pieces: Iterable[Piece]) -> None:
    """A table that goes on after a page break or a subheading gets its header again."""
    table, between = None, 0
    for piece in pieces:
        if piece.kind != "table":
            between += 0 if piece.is_aside else len(piece.lines)
            continue
        if table and between <= 2 and _goes_on(table, piece):
            piece.cells[:0] = table.cells[:1]
            piece.header_rows, piece.lines[0].bold = 1, table.lines[0].bold
        table, between = piece, 0


def _goes_on(table: Piece, after: Piece) -> bool:
    """`after` has the table's columns, and no header of its own."""
    if not table.header_rows or len(table.edges) != len(after.edges):
        return False
    pairs = list(zip(table.edges, after.edges, strict=True))
    shift = after.edges[0][0] - table.edges[0][0] if after.opens_column else 0
    is_aligned = any(all(a[0] + s < b[1] and b[0] < a[1] + s for a, b in pairs) for s in (0, shift))
    lacks_bold = table.lines[0].bold and not after.lines[0].bold
    return is_aligned and after.cells[0] != table.cells[0] and (not after.header_rows or lacks_bold)
