"""From a name in the recipe to a pinned checkpoint on disk."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from passagework.errors import InputError, UnreachableError, first_line
from passagework.hashing import digest, file_digest
from passagework.models import prefixes, prepared
from passagework.recipe import Server
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Model

PINS = "models.json"
_PINS = TypeAdapter(dict[str, Model])
_OFFLINE = "On a closed network, use the caches that `passagework prepare` fills elsewhere."
_ADAPTER = "adapter_config.json"
# A static or two-tower embedder may have only the second, and its weights in a module's folder.
_CONFIGS = ("config.json", "modules.json")
_WEIGHTS = ("*.safetensors", "*.bin")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "artifact.metadata"]


def pin(names: list[str], root: Path, *, save: bool = True) -> dict[str, Model]:
    """Resolve each name. A hub model keeps the revision that this workspace first saw."""
    pins = _pins(root)
    models = {name: pins.get(name) or _resolve(name, root) for name in names}
    from_hub = {name: model for name, model in models.items() if not model.local}
    if save and from_hub.keys() - pins.keys():
        write_text(root / PINS, _PINS.dump_json(pins | from_hub, indent=2).decode() + "\n")
    return models


def _pins(root: Path) -> dict[str, Model]:
    path = root / PINS
    try:
        return _PINS.validate_json(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it, or delete it to pin anew.") from None


def _resolve(name: str, root: Path) -> Model:
    folder = root / Path(name).expanduser()
    if folder.is_dir():
        if not any(any(folder.glob(f"*{config}")) for config in _CONFIGS):
            raise InputError(f"Model folder {folder} has no config.json: it is no checkpoint.")
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        revision = digest([(path.name, file_digest(path)) for path in paths])
        return Model(name=name, revision=revision, local=True, base=_base(folder / _ADAPTER, root))
    if name.startswith(("/", ".", "~")):
        raise InputError(f"Model folder {folder} does not exist.")
    return prepared.named(name) or _ask_hub(name, root)


def _base(adapter_config: Path, root: Path) -> Model | None:
    if not adapter_config.exists():
        return None
    try:
        name = json.loads(adapter_config.read_bytes())["base_model_name_or_path"]
    except (ValueError, KeyError):
        raise InputError(f"{adapter_config} does not name a base model.") from None
    return _resolve(name, root)


def served(name: str, server: Server) -> Model:
    """A server does not say which revision it runs, so only `name@tag` can mark a change."""
    plain, _, tag = name.partition("@")
    request = json.dumps(server.request, sort_keys=True) if server.request else ""
    return Model(name=plain, revision=f"served {tag}", endpoint=str(server.url), request=request)


def _ask_hub(name: str, root: Path) -> Model:
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    repository, _, revision = name.partition("@")
    try:
        info = model_info(repository, revision=revision or None, timeout=30)
    except HFValidationError:
        raise InputError(f"Model {name!r} is neither a folder nor a name like org/model.") from None
    except Exception as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            raise InputError(
                f"Model {name!r} is not a folder, and Hugging Face does not offer it (HTTP "
                f"{error.response.status_code}). Check the name, or set HF_TOKEN if it is gated."
            ) from None
        if not (folder := _cached(repository, revision or None)):
            raise UnreachableError(
                f"Cannot reach Hugging Face for model {name!r}: {first_line(error)}\n{_OFFLINE}"
            ) from None
        return Model(name=repository, revision=folder.name)
    languages = (info.card_data.get("language") if info.card_data else None) or ()
    languages = (languages,) if isinstance(languages, str) else tuple(map(str, languages))
    base, files = None, {file.rfilename for file in info.siblings or ()}
    if prefixes.CARD in files:
        with suppress(OSError):  # It serves only for a warning.
            hf_hub_download(repository, prefixes.CARD, revision=info.sha)
    if _ADAPTER in files:
        base = _base(Path(hf_hub_download(repository, _ADAPTER, revision=info.sha)), root)
    return Model(name=repository, revision=str(info.sha), languages=languages, base=base)


def is_at_hand(name: str, root: Path) -> bool:
    """Whether the model can be pinned and loaded without the hub."""
    if (root / Path(name).expanduser()).is_dir():
        return True
    known = name in _pins(root) or prepared.named(name)
    model = pin([name], root, save=False)[name] if known else None
    return bool(model and all(one.local or downloaded(one) for one in (model, model.base) if one))


def on_disk(model: Model, root: Path) -> Path | None:
    """The checkpoint's folder, if this machine has it."""
    return root / Path(model.name).expanduser() if model.local else downloaded(model)


def downloaded(model: Model) -> Path | None:
    """The checkpoint's folder, if the hub's cache has its weights."""
    folder = _cached(model.name, model.revision, _ADAPTER)
    return folder if folder and any(_has(folder, one) for one in _WEIGHTS) else None


def _cached(repository: str, revision: str | None, *others: str) -> Path | None:
    """The folder in the hub's cache that has a configuration, or one of the `others`."""
    from huggingface_hub import try_to_load_from_cache

    for name in (*_CONFIGS, *others):
        if isinstance(found := try_to_load_from_cache(repository, name, revision=revision), str):
            return Path(found).parent
    return None


def _has(folder: Path, weights: str) -> bool:
    return any(any(folder.glob(f"{module}{weights}")) for module in ("", "0_*/", "*_0_*/"))


def download(model: Model, root: Path, *, weights: bool) -> Path:
    if model.local:
        if _resolve(model.name, root).revision != model.revision:
            raise InputError(f"Model folder {model.name} has changed since it was used. Rebuild.")
        return root / Path(model.name).expanduser()
    if prepared.has(model) and (folder := downloaded(model)):
        return folder
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        for pattern in _WEIGHTS:
            folder = Path(
                snapshot_download(
                    model.name,
                    revision=model.revision,
                    allow_patterns=_SMALL_FILES + [pattern] * weights,
                    ignore_patterns=["onnx/*", "openvino/*"],
                )
            )
            if not weights or _has(folder, pattern):
                return folder
    except OSError as error:
        problem = f"Cannot download {model.name}: {first_line(error)}"
        raise UnreachableError(f"{problem}\n{_OFFLINE}") from None
    raise InputError(f"Model {model.name} has no PyTorch weights.")
