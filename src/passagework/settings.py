"""The building blocks of a recipe."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    model_serializer,
    model_validator,
)

SHORT = "short"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Switch(Settings):
    """A section that the presets turn on. An older recipe must not get it unasked."""

    enabled: bool = False


class Shorthand(Settings):
    """May be written as the value of its first key. A dump in the context `SHORT` does so."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {next(iter(cls.model_fields)): value} if isinstance(value, str) else value

    @model_serializer(mode="wrap")
    def _shortened(self, dump: Any, info: Any) -> Any:
        if info.context != SHORT:
            return dump(self)
        given = {key: value for key, value in dump(self).items() if value is not None}
        return given if len(given) > 1 else given.popitem()[1]


class Key[T](NamedTuple):
    """A key that a signal adds to the recipe or to a snapshot's setup."""

    name: str
    kind: Any
    default: T

    def of(self, holder: BaseModel) -> T:
        return getattr(holder, self.name)


def model_of(keys: Iterable[Key[Any]], base: type[BaseModel]) -> type[BaseModel]:
    fields: dict[str, Any] = {key.name: (key.kind, key.default) for key in keys}
    return create_model("Signals", __base__=base, **fields)


def with_added(model: type[BaseModel], added: type[BaseModel], given: Any) -> Any:
    """The input of `model`, in which the keys that are not its own are validated by `added`."""
    if not isinstance(given, dict):
        return given
    own = {key: value for key, value in given.items() if key in model.model_fields}
    return own | dict(added.model_validate({k: v for k, v in given.items() if k not in own}))


def _listed(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


type OneOrMore[T] = Annotated[tuple[T, ...], BeforeValidator(_listed)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
