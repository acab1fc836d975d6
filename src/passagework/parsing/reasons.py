"""Rejects in groups, for a summary. The words before a reason's colon are its group."""

import re

# What a source holds but was never meant to be a document.
SKIPPED = frozenset({"hidden", "ignored", "secret", "generated", "skipped"})

_RECORD = re.compile(r"bad (?:line|row|record): (?=too large|nested|not valid \S* ?text)")
_GROUPS = (
    (r"unsupported format: (\.\w{1,12}|binary data)", r"unsupported format: \1"),
    (r"unsupported", "unsupported"),
    (r"not valid \S* ?text", "not valid text"),
    (r"nested", "nested too deeply"),
    (r"corrupt|truncated", "corrupt or truncated"),
    (r"its parser crashed", "parser crashed or timed out"),
    (r"cannot be read|it changed while", "cannot be read"),
    (r"empty", "empty"),
    (r".*; set ingest\.\w+_field", "columns not recognised"),
    (r"its (\w+) is .*, not (?:true or false|upsert or delete)", "unknown operation"),
    (r"(?s)its id .* is already taken", "repeated id"),
    (r"its id is longer", "id too long"),
    (r"([a-zA-Z][a-zA-Z -]{0,30}?)(?::|$)", r"\1"),
)


def group(reason: str) -> str:
    """A short name with no id, path or count in it. An unsupported format keeps its suffix."""
    if record := _RECORD.match(reason):
        reason = reason[record.end() :]
    for pattern, name in _GROUPS:
        if match := re.match(pattern, reason):
            return match.expand(name)
    return "other"
