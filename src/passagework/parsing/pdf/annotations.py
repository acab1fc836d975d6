"""What lies on top of a PDF page: links, filled form fields and typed notes."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from passagework.parsing.pdf.page import Span
from passagework.parsing.pdf.text_layer import frame

_CHOICES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13


class Field(NamedTuple):
    name: str
    value: str
    box: tuple[float, ...]

    def span(self, printed: list[Span], angle: int) -> Span:
        """The value in its place on the page, with the field's name if no label is near."""
        left, top, right, bottom = frame(self.box, angle)
        beside = [span for span in printed if top <= span.y <= bottom]
        if beside:
            label = min(beside, key=lambda span: max(span.left - right, left - span.right))
            y, size = label.y, label.size
        else:
            size = min(10.0, max(1.0, bottom - top))
            y = top + size
        is_labelled = beside or any(
            top - 2 * s.size < s.y < top and s.left < right and s.right > left for s in printed
        )
        text = self.value if is_labelled or not self.name else f"{self.name}: {self.value}"
        return Span(text, left, min(right, left + size * len(text) / 2), y, size)


def links(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, buffer, size)
            yield buffer.value.decode(errors="replace")


def fields_and_notes(
    pdf: pdfium.PdfDocument, page: pdfium.PdfPage
) -> tuple[list[Field], list[str]]:
    fields, notes = [], []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(mark)
        is_shown = not raw.FPDFAnnot_GetFlags(mark) & raw.FPDF_ANNOT_FLAG_HIDDEN
        if is_shown and kind == raw.FPDF_ANNOT_WIDGET:
            fields.append(_field(pdf, mark))
        elif is_shown and kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            notes.append(_string(raw.FPDFAnnot_GetStringValue, mark, b"Contents"))
        raw.FPDFPage_CloseAnnot(mark)
    return [field for field in fields if field.value], [note for note in notes if note]


def _field(pdf: pdfium.PdfDocument, mark: Any) -> Field:
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(mark, box)
    form = pdf.formenv
    kind = raw.FPDFAnnot_GetFormFieldType(form, mark) if form else -1
    name = value = ""
    if kind < 0:
        # Tools that merge or split PDFs often keep the widgets and drop the list of fields.
        name, value = (_string(raw.FPDFAnnot_GetStringValue, mark, key) for key in (b"T", b"V"))
        if state := _string(raw.FPDFAnnot_GetStringValue, mark, b"AS"):
            value = "" if state == "Off" else "[x]"
    else:
        name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, mark)
        name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, mark)
    if kind in _CHOICES and raw.FPDFAnnot_IsChecked(form, mark):
        value = "[x]"
    elif kind in _TYPED and not raw.FPDFAnnot_GetFormFieldFlags(form, mark) & _PASSWORD:
        chosen = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, mark, option)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, mark))
            if raw.FPDFAnnot_IsOptionSelected(form, mark, option)
        ]
        value = ", ".join(chosen) or _string(raw.FPDFAnnot_GetFormFieldValue, form, mark)
    return Field(name, value, (box.left, box.bottom, box.right, box.top))


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
