"""Whether a character is bold, italic or of fixed width."""

import ctypes
import re
from typing import Any

from pypdfium2 import raw

_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|-medi(?!um)|cmbx|cmb10|sfbx|[-,]bd")
_ITALIC = re.compile(rb"(?i:ital|obli|cmti|sfti)|It$")
_MONO = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|cms?l?tt|sftt|nimbusmon|typewriter")
# Printer drivers number their fonts.
_NAMELESS = re.compile(rb"(?:\w+\+)?(?:F\d+|TT\w+)")
_FORCE_BOLD, _IS_ITALIC = 1 << 18, 1 << 6


class Fonts:
    """The fonts of one page."""

    def __init__(self, text_page: Any) -> None:
        self._page = text_page
        self._name, self._flags = ctypes.create_string_buffer(256), ctypes.c_int()
        self._styles: dict[bytes, tuple[bool, bool, bool]] = {}

    def style(self, index: int) -> tuple[bool, bool, bool]:
        self._name.value, self._flags.value = b"", 0
        raw.FPDFText_GetFontInfo(self._page, index, self._name, len(self._name), self._flags)
        name, flags = self._name.value, self._flags.value
        if name not in self._styles:
            bits = self._true_type_style(index) if _NAMELESS.fullmatch(name) else 0
            bold = _BOLD.search(name) or flags & _FORCE_BOLD or bits & 1
            italic = _ITALIC.search(name) or flags & _IS_ITALIC or bits & 2
            self._styles[name] = bool(bold), bool(italic), bool(_MONO.search(name))
        return self._styles[name]

    def _true_type_style(self, index: int) -> int:
        """The low byte of `macStyle` in the embedded font's `head` table."""
        font = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(self._page, index))
        size = ctypes.c_size_t()
        raw.FPDFFont_GetFontData(font, None, 0, size)
        buffer = (ctypes.c_uint8 * size.value)()
        raw.FPDFFont_GetFontData(font, buffer, size.value, size)
        data = bytes(buffer)
        if not data.startswith(b"\0\1\0\0") or (entry := data.find(b"head", 12, 1024)) < 0:
            return 0
        at = int.from_bytes(data[entry + 8 : entry + 12]) + 45
        return int.from_bytes(data[at : at + 1])
