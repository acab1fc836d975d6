"""Where models run, and the converted copies that make them fast on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from passagework.errors import InputError, PassageworkError, first_line
from passagework.models.hub import download
from passagework.progress import say
from passagework.workers import process_pool
from passagework.workspace.files import install_once, user_cache
from passagework.workspace.manifest import Model

# Part of the converted copy's name: raise it when a conversion changes.
_VERSION = 2
# A workspace's folder of converted copies, for servers that have no torch to make them with.
PACKED = "converted"


@dataclass(frozen=True)
class Runtime:
    root: Path
    """The workspace, which local model folders are relative to."""
    device: str = "auto"
    fused: bool = False
    """The recipe's `fused_graphs`."""

    def has_cuda(self) -> bool:
        if self.device == "cpu" or not find_spec("torch"):
            return False
        import ctranslate2  # It answers in a tenth of the time that torch takes to import.

        if ctranslate2.get_cuda_device_count():
            import torch

            if torch.cuda.is_available():
                return True
        if self.device == "cuda":
            raise InputError("The recipe says `device: cuda`, but this machine has no usable GPU.")
        return False

    def torch_device(self) -> str:
        return "cuda" if self.has_cuda() else "cpu"

    def checkpoint(self, model: Model, *, weights: bool = True) -> Path:
        return download(model, self.root, weights=weights)

    def is_converted(self, model: Model, role: str) -> bool:
        return self._folder(model, role).is_dir()

    def converted(self, model: Model, role: str, convert: Callable[[Path, Path], None]) -> Path:
        """The folder that `convert(checkpoint, folder)` fills, once for each user and machine."""

        def fill(folder: Path) -> None:
            if not find_spec("torch"):
                raise InputError(
                    f"This installation cannot convert {model.name}. Run `passagework prepare DIR "
                    "--serving` where the workspace is built, with the same release."
                )
            checkpoint = self.checkpoint(model)
            say(f"Converting {model.name} for this CPU (once).")
            # In a child, so that this process never holds torch and the full-size weights.
            with process_pool(1) as pool:
                try:
                    pool.submit(convert, checkpoint, folder).result()
                except (PassageworkError, OSError):
                    raise
                except Exception as error:
                    raise InputError(
                        f"Model {model.name} cannot serve as the {role}: {first_line(error)}"
                    ) from None

        return install_once(self._folder(model, role), fill)

    def _folder(self, model: Model, role: str) -> Path:
        own = _converted_folder(model, role)
        packed = self.root / PACKED / own.name
        return packed if packed.is_dir() and not own.is_dir() else own


def converted_copies(model: Model) -> list[Path]:
    pattern = _converted_folder(model.model_copy(update={"name": "*"}), "*")
    return sorted(pattern.parent.glob(pattern.name))


def _converted_folder(model: Model, role: str) -> Path:
    return user_cache() / "models" / f"{Path(model.name).name}-{model.revision}-{role}-{_VERSION}"


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def in_batches[T, R](run: Callable[[list[T]], list[R]], items: list[T], size: int) -> list[R]:
    """Run `items` through a torch model, halving the batch whenever the GPU's memory runs out."""
    import torch

    results: list[R] = []
    while len(results) < len(items):
        try:
            with torch.inference_mode():
                results += run(items[len(results) : len(results) + size])
        except torch.OutOfMemoryError:
            if size == 1:
                raise
            size //= 2
            torch.cuda.empty_cache()
    return results


def precision(device: str) -> object:
    import torch

    return torch.bfloat16 if device == "cuda" and torch.cuda.is_bf16_supported() else torch.float32
