"""Whether an answer is right: by exact match, or by an LLM judge."""

import re
import unicodedata
from pathlib import Path

from passagework.agents import chat
from passagework.agents.prompts import prompt
from passagework.agents.questions import Question
from passagework.hashing import digest
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Model

_ANSWER = re.compile(r"(?i)exact answer[*_ ]*:[*_\s]*(.+)|<answer>((?s:.*?))</answer>")
_VERDICT = re.compile(r"(?im)^\W*verdict\W+(correct|incorrect)\b")
_RESPONSE_CHARS = 8000
RULINGS = "verdicts"


def short_answer(response: str) -> str:
    """The last `Exact Answer:` line or `<answer>` element, or else the whole response."""
    found = _ANSWER.findall(response)
    answer = "".join(found[-1]) if found else response
    return re.sub(r"(?i)\bconfidence\W*:.*", "", answer).strip().strip("*").strip()


def exact_match(answer: str, accepted: tuple[str, ...]) -> bool:
    return _normal(answer) in map(_normal, accepted)


def _normal(text: str) -> list[str]:
    """SQuAD's rules, for any script, except that 3.5 is not 35 and -4 is not 4."""
    text = unicodedata.normalize("NFKC", text).casefold()
    numeric = {match.start() for match in re.finditer(r"(?<=\d)[./-](?=\d)|(?<!\w)-(?=\d)", text)}
    kept = (c for n, c in enumerate(text) if n in numeric or unicodedata.category(c)[0] != "P")
    words = "".join(kept).split()
    return [word for word in words if word not in ("a", "an", "the")] or words or [text]


def judged(judge: Model, question: Question, response: str, cache: Path) -> bool | None:
    """None if the judge gave no verdict. A verdict is kept, so that it is paid for once."""
    text = prompt("agent_judge").format(
        question=question.text,
        accepted="\n".join(f"- {answer}" for answer in question.answers),
        response=response[-_RESPONSE_CHARS:],
    )
    path = cache / f"{digest(judge.name, text)}.txt"
    if path.exists():
        ruling = path.read_text("utf-8")
    else:
        try:
            ruling = chat.complete(judge, [{"role": "user", "content": text}], {}).text
        except chat.RefusalError as error:
            if error.filtered:
                return None
            raise
    if (verdict := verdict_in(ruling)) is not None and not path.exists():
        write_text(path, ruling)
    return verdict


def verdict_in(ruling: str) -> bool | None:
    verdicts = _VERDICT.findall(ruling)
    return verdicts[-1].lower() == "correct" if verdicts else None
