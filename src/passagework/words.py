"""What counts as a word, for passage lengths and duplicate detection."""

import re

MAX_WORD_CHARS = 40

_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_THAI = "\u0e00-\u0e7f"
UNSPACED = _HAN_AND_KANA + _THAI

# A word is a run of characters between spaces. Where spaces say nothing, one Han or kana character
# or mark stands for a word, as do four Thai characters, or 40 characters of anything else.
_SINGLE = _HAN_AND_KANA + "\u3001-\u303f！？，：；（）"
WORD = re.compile(rf"[^\s{_SINGLE}{_THAI}]{{1,{MAX_WORD_CHARS}}}|[{_SINGLE}]|[{_THAI}]{{1,4}}")


def count_words(text: str) -> int:
    return WORD.subn("", text)[1]
