"""The arguments of `read`, `grep` and `browse`, wherever they are called from."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from passagework.errors import InputError
from passagework.ranking.fields import listed

READ_TOKENS, MAX_READ_TOKENS = 2000, 25_000
MAX_LISTED, MAX_COUNTED = 200, 1000

Conditions = Annotated[
    dict[str, Any] | None,
    Field(
        description="Conditions on docid, title, url, date or a metadata field, such as "
        '{"topic": ["law", "tax"], "date": {"gte": "2020"}}. Tests: in, not, gt, gte, lt, lte.'
    ),
]
Place = Annotated[str | None, Field(description="Only this folder, glob or docid.")]
Types = Annotated[str | None, Field(description='Only these file types, such as "pdf,md".')]
_Listed = Annotated[int, Field(description="How many to list.", ge=1, le=MAX_LISTED)]
_Skip = Annotated[int, Field(description="How many to pass over first.", ge=0)]


def unknown(tool: str, given: Iterable[str], valid: Iterable[str]) -> str | None:
    valid = list(valid)
    wrong = [name for name in given if name not in valid]
    return (
        f"{tool} has no argument {listed(wrong)}. It takes: {', '.join(valid)}." if wrong else None
    )


class Arguments(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """None stands for an argument's default."""
        if message := unknown(cls.__name__.lower(), given, cls.model_fields):
            raise InputError(message)
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            name = error.errors()[0]["loc"][0]
            reasons = (one["msg"] for one in error.errors() if one["loc"][0] == name)
            raise InputError(f"{name}: {'; or '.join(reasons)}.") from None


class Read(Arguments, frozen=True):
    passage_id: str | None = Field(None, description="A hit to read around.")
    around: Annotated[int, Field(ge=0)] | Literal["section"] | None = Field(
        None, description='Passages on each side of it (default 1), or "section".'
    )
    docid: str | None = Field(None, description="A document to read from.")
    outline: bool = Field(False, description="List its sections, with their sizes.")
    section: int | str | None = Field(None, description="A number from the outline, or a heading.")
    pages: str | None = Field(None, description='Such as "12" or "12-14".')
    lines: str | None = Field(None, description='Such as "40-80".')
    max_tokens: int = Field(READ_TOKENS, description="For the text.", ge=10, le=MAX_READ_TOKENS)
    start: int | None = Field(None, description="Where to go on, as a note gave it.", ge=0)


class Grep(Arguments, frozen=True):
    pattern: str = Field(description="Text to find within a line, signs included.")
    regex: bool = Field(False, description="It is a regular expression.")
    match_case: bool = Field(False, description="Tell capitals from small letters.")
    path: Place = None
    type: Types = None
    filters: Conditions = None
    k: _Listed = 20
    skip: _Skip = 0


class Browse(Arguments, frozen=True):
    path: Place = None
    type: Types = None
    filters: Conditions = None
    field: str | None = Field(None, description="List this field's values in place of documents.")
    k: _Listed = 50
    skip: _Skip = 0
