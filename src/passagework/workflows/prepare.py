"""Fetch and convert all that builds and searches would, for machines that have no internet."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from passagework.build.model_trials import trials
from passagework.build.setup import model_names, resolve_setup
from passagework.indexes import java
from passagework.models import doc2query, hub, prepared
from passagework.models.runtime import PACKED, Runtime
from passagework.progress import say
from passagework.recipe import Recipe
from passagework.text.language import language_of
from passagework.workspace.files import install_once, user_cache
from passagework.workspace.manifest import Model


class _Packing(Runtime):
    """Leaves in the workspace each converted copy that a search could use."""

    def converted(self, model: Model, role: str, convert: Callable[[Path, Path], None]) -> Path:
        folder = super().converted(model, role, convert)
        if role != doc2query.ROLE:
            copy = partial(shutil.copytree, folder, dirs_exist_ok=True)
            install_once(self.root / PACKED / folder.name, copy)
        return folder


def prepare(recipes: list[Recipe], root: Path, *, serving: bool) -> Iterator[tuple[str, str]]:
    """Yields what is ready, and where."""
    from huggingface_hub.constants import HF_HUB_CACHE

    java.lucene("util.Version")  # This installs Java, and compiles our classes.
    yield "Java", str(java.java_home())
    if find_spec("py3langid"):  # An installation for serving has no use for it.
        language_of("", "en")  # This unpacks its model.
    done: set[str] = set()
    for recipe in recipes:
        setup, _ = resolve_setup(recipe, root, save=False, ask_servers=False)
        # The machine that makes an image need not have the workers' GPU.
        device = recipe.device.replace("cuda", "auto")
        runtime = _Packing(root, "cpu") if serving else Runtime(root, device)
        for model, trial in trials(recipe, setup, runtime).items():
            if not model.endpoint:
                say(f"Preparing {model.name}.")
                trial()
        names = {name for _, name in model_names(recipe)}
        pinned = hub.pin(sorted(names - recipe.servers.keys() - done), root, save=False)
        for name, model in pinned.items():
            for one in filter(None, (model, model.base)):
                hub.download(one, root, weights=True)  # A GPU reads these, and so does training.
            if not model.local:
                prepared.add(name, model)
            yield "Model", name if model.local else f"{model.name}@{model.revision}"
        done |= names
    if serving:
        yield from (("Packed", str(folder)) for folder in sorted((root / PACKED).glob("*")))
        return
    yield "Keep", f"{user_cache()} (PASSAGEWORK_CACHE)"
    if done:
        yield "Keep", f"{HF_HUB_CACHE} (HF_HUB_CACHE)"
