"""SPLADE: each vocabulary term's weight is the maximum over tokens of log(1 + relu(logit))."""

from collections.abc import Sequence

import numpy as np

from passagework.models.checkpoints import with_vocabulary
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import Window
from passagework.workspace.manifest import Model

# A Lucene impact index holds integers.
SCALE = 100


class Splade:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        from sentence_transformers import SparseEncoder

        quiet_transformers()
        device = runtime.torch_device()
        self._model = SparseEncoder(
            str(runtime.checkpoint(model)), device=device, model_kwargs={"dtype": precision(device)}
        )
        self._window = Window.of(with_vocabulary(self._model.tokenizer), self._model.max_seq_length)

    def encode(
        self, texts: Sequence[str], *, queries: bool
    ) -> tuple[list[dict[str, int]], list[bool]]:
        """Each text's terms with their integer weights, and whether it was truncated."""
        encode = self._model.encode_query if queries else self._model.encode_document

        def run(batch: list[str]) -> list[dict[str, int]]:
            weights = encode(
                batch,
                batch_size=len(batch),
                convert_to_sparse_tensor=False,
                show_progress_bar=False,
            )
            return [self._impacts(row) for row in weights.float().cpu().numpy()]

        clipped = [self._window.clip(text) for text in texts]
        return in_batches(run, clipped, 8), self._window.encode(texts)[1]

    def _impacts(self, weights: np.ndarray) -> dict[str, int]:
        impacts, token = np.rint(weights * SCALE).astype(int), self._window.tokenizer.id_to_token
        weighted = ((token(n), int(impacts[n])) for n in np.flatnonzero(impacts).tolist())
        return {term: impact for term, impact in weighted if term}
