"""A server's routes for vectors and for scores, which TEI spells differently from the others.

TEI is told not to cut a long text itself, since it would not say that it had.
"""

from collections.abc import Sequence

import numpy as np

from passagework.models import server
from passagework.workspace.manifest import Model


def embed(model: Model, texts: Sequence[str]) -> list[np.ndarray]:
    with server.calling(model) as client:
        if server.is_tei(model):
            body = server.fields(model, inputs=list(texts), truncate=False)
            found = client.post(server.beside_v1(model, "embed"), body=body, cast_to=object)
        else:
            reply = client.embeddings.create(
                model=model.name, input=list(texts), extra_body=server.fields(model)
            )
            found = {one.index: one.embedding for one in reply.data}
        return [np.array(found[n]) for n in range(len(texts))]


def rerank(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    with server.calling(model) as client:
        if server.is_tei(model):
            # Its usual scores are probabilities, and the best passages would tie at 1.
            body = server.fields(
                model, query=query, texts=list(texts), truncate=False, raw_scores=True
            )
            results = client.post(server.beside_v1(model, "rerank"), body=body, cast_to=object)
            scores = {one["index"]: one["score"] for one in results}
        else:
            body = server.fields(model, query=query, documents=list(texts)) | {"model": model.name}
            results = client.post("/rerank", body=body, cast_to=object)["results"]
            scores = {one["index"]: one["relevance_score"] for one in results}
        return [float(scores[n]) for n in range(len(texts))]
