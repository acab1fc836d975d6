"""A system as a recipe writes it and a snapshot stores it: retrievers, fusion, re-ranking."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from passagework.settings import Name, OneOrMore, Settings, Share


class _Retriever(Settings):
    weight: float = Field(default=1, gt=0)


class Bm25(_Retriever):
    kind: Literal["bm25"] = "bm25"
    k1: float = Field(default=0.9, ge=0, le=1000)
    b: Share = 0.4
    doc2query: float = Field(default=0, ge=0, le=100)
    rm3: bool = False
    reformulate: bool = Field(default=False, exclude_if=lambda on: not on)

    @model_validator(mode="after")
    def _one_kind_of_feedback(self) -> Self:
        if self.rm3 and self.reformulate:
            raise ValueError("choose rm3 or reformulate, since both add terms to the query")
        return self

    @property
    def label(self) -> str:
        expansion = f", doc2query {self.doc2query:g}" if self.doc2query else ""
        feedback = ", rm3" * self.rm3 + ", reformulate" * self.reformulate
        return f"bm25(k1 {self.k1:g}, b {self.b:g}{expansion}{feedback})"


class Dense(_Retriever):
    kind: Literal["dense"] = "dense"
    model: str = ""
    """The last part of an embedder's name. By default, the first embedder."""
    doc2query: bool = False
    rocchio: bool = False

    @property
    def label(self) -> str:
        return f"dense({self.model}{', doc2query' * self.doc2query}{', rocchio' * self.rocchio})"


class Learned(_Retriever):
    kind: Literal["splade", "colbert"]

    @property
    def label(self) -> str:
        return self.kind


def _from_kind(value: Any) -> Any:
    return {"kind": value} if isinstance(value, str) else value


def _from_switch(value: Any) -> Any:
    return {"true": {}, "false": None}.get(str(value).lower(), value)


Retriever = Annotated[
    Bm25 | Dense | Learned, Field(discriminator="kind"), BeforeValidator(_from_kind)
]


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
    retrievers: Annotated[OneOrMore[Retriever], Field(min_length=1, max_length=8)]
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
