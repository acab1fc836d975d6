"""Finding what was asked for in a chat model's reply, among its reasoning and its manners."""

import re

_TAG = r"(?:think|thinking|thought|reasoning)"
_OPENS = re.compile(rf"(?m)^\s*(?:<{_TAG}>|\[THINK\])")
# A chat template may open the reasoning itself, so that the reply only closes it.
_UP_TO_CLOSE = re.compile(rf"(?s)(.*)(?:</{_TAG}>|\[/THINK\])")
# If such a reply is cut short, it has no tag at all.
_MUSING = re.compile(
    r"(?:okay|ok|alright|hmm|first|well),? (?:so|let['’]s|let me|i|we|the user)\b"
    r"|thinking process|(?:we|i) need to\b|the user\b",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"^(?:[-*•>#]+\s|\d{1,2}[.)]\s|```\w*)|\*\*")
_QUOTES = "\"'`*_“”„«»「」 "
_GREETING = r"(?:sure|certainly|of course|okay|ok|absolutely|alright)(?: thing)?[,.!]"
_ASKS = r"(?:how|what|why|when|where|which|who|can|is|are|do|does|should)\b"
_LEAD_IN = re.compile(
    rf"^(?:{_GREETING}\s*)?(?:(?!{_ASKS})(?:q\d*|(?:[^:?]*\s)?(?:questions?|query|queries)(?: \d+)?"
    r"|(?:here|a question|one question|a possible|based on)\b[^:?]*):\s+)?",
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"(?:i(?:['’]m| am) (?:sorry|unable|not able)|i (?:cannot|can['’]t|apologi|hope|need to)"
    r"|i(?:['’]d| would) be (?:happy|glad)|(?:is there )?anything else|sorry\b|as an ai"
    r"|here(?:['’]s| is| are)\b|let me\b|would you like|do you want me|answer:"
    r"|(?:could|can) you (?:please )?provide|please provide|how can i (?:help|assist) you"
    r"|(?:this|the) (?:text|passage|user|answer)\b)",
    re.IGNORECASE,
)
_QUESTION_MARKS = "?？؟"
_QUOTED_QUESTION = re.compile(rf'["“]([^"“”]+[{_QUESTION_MARKS}])["”]')
_UP_TO_MARK = re.compile(rf"[^{_QUESTION_MARKS}]+[{_QUESTION_MARKS}](?!\w)")
_MOST_WORDS = 25


def split_thinking(reply: str) -> tuple[str, str]:
    """The reasoning, closed or not, and the rest."""
    closed = _UP_TO_CLOSE.match(reply)
    rest, *unclosed = _OPENS.split(reply[closed.end() :] if closed else reply)
    thought = _OPENS.sub("", closed[1]) if closed else ""
    return "".join([thought, *unclosed]).strip(), rest.strip()


def query_in(reply: str) -> str | None:
    """The first question. Failing that, an opening line that is short enough to be a query."""
    if _MUSING.match(rest := split_thinking(reply)[1]):
        return None
    lines = [_bare(line) for line in rest.splitlines()]
    lines = [line for line in lines if re.search(r"\w", line) and line[-1] not in ":："]
    opening = [line for line in lines[:1] if len(line.split()) <= _MOST_WORDS]
    return next(filter(_is_query, [*map(_question, lines), *opening]), None)


def _bare(line: str) -> str:
    line = _LEAD_IN.sub("", _MARKUP.sub("", line.strip()).strip())
    inner = line.strip(_QUOTES)
    return inner if line[:1] in _QUOTES and line[-1:] in _QUOTES else line


def _question(line: str) -> str:
    if line[-1] in _QUESTION_MARKS:
        return line
    if quoted := _QUOTED_QUESTION.search(line):
        return quoted[1]
    return found[0] if (found := _UP_TO_MARK.match(line)) else ""


def _is_query(line: str) -> bool:
    words = line.lower().split()
    loops = len(set(words)) * 5 <= len(words) * 2
    return not (loops or _CHATTER.match(line))
