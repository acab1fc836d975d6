"""What the command line and the DAG's form ask for."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from passagework.errors import InputError
from passagework.settings import Name, Settings
from passagework.workspace.trained import Part

_DEFAULTS: dict[str, dict[str, Any]] = {
    "doc2query": {"epochs": 2, "learning_rate": 5e-4},
    "reranker": {"epochs": 1, "learning_rate": 5e-5},
    "reformulator": {"epochs": 10, "learning_rate": 1e-2, "agents": 4},
    "navigator": {"epochs": 2, "learning_rate": 5e-3, "generated": 8000},
}
_ONLY_FOR = {
    "base": ("doc2query", "reranker"),
    "query_set": ("doc2query", "reranker", "reformulator"),
    "generated": ("reranker", "reformulator", "navigator"),
    "agents": ("reformulator",),
    "q_learning": ("navigator",),
}


class Options(Settings):
    part: Part
    base: Name | None = None
    query_set: Name | None = None
    generated: int = Field(default=0, ge=0, le=200_000)
    epochs: int = Field(ge=1, le=1000)
    learning_rate: float = Field(gt=0, le=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    agents: int = Field(default=0, ge=0, le=32)
    q_learning: bool = False

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> Self:
        """Empty values take the part's defaults."""
        chosen = {k: values[k] for k in cls.model_fields if values.get(k) not in (None, "")}
        try:
            return cls(**_DEFAULTS.get(chosen.get("part", ""), {}) | chosen)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join([*map(str, first["loc"]), problem]) + ".") from None

    @model_validator(mode="after")
    def _fit_the_part(self) -> Self:
        for name, parts in _ONLY_FOR.items():
            if getattr(self, name) and self.part not in parts:
                raise ValueError(f"--{name.replace('_', '-')} is only for: {', '.join(parts)}")
        if self.part == "reformulator" and not self.agents:
            raise ValueError("A reformulator needs at least one agent")
        return self
