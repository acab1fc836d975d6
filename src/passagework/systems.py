"""A system as a recipe writes it and a snapshot stores it: retrievers, fusion, re-ranking."""

from collections.abc import Set
from functools import cache, reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, TypeAdapter

from passagework import registry
from passagework.settings import Name, OneOrMore, Settings, Share


class Retriever(Settings):
    """Each signal has a subclass, whose `kind` is the signal's name."""

    weight: float = Field(default=1, gt=0)
    kind: str
    free: ClassVar[dict[str, float]] = {"weight": 1}
    """The defaults of the keys that make no difference to its speed."""

    @property
    def label(self) -> str:
        return self.kind

    @property
    def uses(self) -> tuple[str, ...]:
        """The models' outputs that it reads, which a budget can leave some documents without."""
        return (self.kind,)

    def without(self, signals: Set[str]) -> Self | None:
        """What is left of it without those outputs."""
        return self if signals.isdisjoint(self.uses) else None


@cache
def _kinds() -> TypeAdapter[Retriever]:
    kinds = reduce(or_, (one.retriever for one in registry.signals().values() if one.retriever))
    return TypeAdapter(Annotated[kinds, Field(discriminator="kind")])  # type: ignore[arg-type]


def _of_its_kind(value: Any) -> Retriever:
    if isinstance(value, Retriever):
        return value
    return _kinds().validate_python({"kind": value} if isinstance(value, str) else value)


def _from_switch(value: Any) -> Any:
    return {"true": {}, "false": None}.get(str(value).lower(), value)


_AnyRetriever = Annotated[SerializeAsAny[Retriever], BeforeValidator(_of_its_kind)]


class Reranking(Settings):
    """Keys left out take the values in the recipe's `rerank` section."""

    model: Name | None = None
    depth: int | None = Field(default=None, ge=1, le=1000)
    blend: Share | None = None

    @property
    def label(self) -> str:
        blend = f", blend {self.blend:g}" if self.blend else ""
        return f"rerank({str(self.model).rpartition('/')[2]}, depth {self.depth}{blend})"


class System(Settings):
    retrievers: Annotated[OneOrMore[_AnyRetriever], Field(min_length=1, max_length=8)]
    fusion: Literal["scores", "rrf"] = "scores"
    rerank: Annotated[Reranking | None, BeforeValidator(_from_switch)] = None
    rewrite: bool = False

    @property
    def label(self) -> str:
        legs = [one.label for one in self.retrievers]
        if len(legs) > 1:
            legs = [f"{one.weight:g} x {one.label}" for one in self.retrievers]
        steps = ["q2q" * self.rewrite, " + ".join(legs), self.rerank.label if self.rerank else ""]
        if self.fusion == "rrf" and len(legs) > 1:
            steps[1] = f"rrf({steps[1]})"
        return " > ".join(filter(None, steps))
