"""What a signal declares. Fusion, tuning, validation and purges loop over these."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from passagework.build.probes import Prober
from passagework.build.stage import Stage
from passagework.indexes.ranked import Ranked
from passagework.models.roles import Role
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key
from passagework.systems import Retriever, System
from passagework.tuning.trials import Scores, Trials
from passagework.workspace.cache import Store
from passagework.workspace.manifest import Model
from passagework.workspace.tables import Row


class Signal:
    """One way to score a passage for a query. A subclass overrides what it has."""

    settings: tuple[Key[Any], ...] = ()
    """Its sections of the recipe."""
    tuned_under: tuple[str, ...] = ()
    """Those of them that call for new tuning when edited, as a new model always does."""
    pinned: tuple[Key[Any], ...] = ()
    """What `pin` adds to a snapshot's setup."""
    stages: tuple[Stage, ...] = ()
    stores: tuple[Store, ...] = ()
    folders: tuple[str, ...] = ()
    """How the names start of the files in a snapshot that its search reads."""
    retriever: type[Retriever] | None = None
    sparse = False
    """Passages that its search does not return score zero."""
    needs_model = True
    """Its search runs one, or asks a server."""
    by_document = False
    """Its search returns a passage for each document, and a fusion gives the others its share."""

    def models(self, recipe: Recipe) -> dict[Role, list[str]]:
        return {}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        """A value for each key in `pinned`, from the checkpoints that `models` named."""
        return {}

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        """With default settings, if the recipe turns them on. Tuning tries them in a fusion."""
        return ()

    def systems(self, recipe: Recipe, earlier: Mapping[str, System]) -> dict[str, System]:
        """Its built-in systems, given those of the signals before it."""
        own = self.retrievers(recipe)
        return {own[0].kind: System(retrievers=own)} if own else {}

    def completed(self, retriever: Any, recipe: Recipe) -> tuple[Retriever, dict[str, object]]:
        """With what it leaves to the recipe filled in; and each setting it needs, if that holds."""
        return retriever, {f"{retriever.kind}.enabled: true": self.retrievers(recipe)}

    def search(self, searcher: Searcher, retriever: Any, query: Prepared, depth: int) -> Ranked:
        raise NotImplementedError

    def probes(self, prober: Prober) -> Iterable[Row]:
        """A row for each of its indexes, for the suite `indexes`."""
        return ()

    def variants(self, recipe: Recipe) -> dict[str, list[dict[str, Any]]]:
        """For each step of tuning, the changes to try on its retrievers."""
        return {}

    def tried_alone(self, trials: Trials, start: Any, recipe: Recipe) -> Scores:
        """Tuning's first step, if its retriever leads the default system."""
        return trials.fused([System(retrievers=(start,))])
