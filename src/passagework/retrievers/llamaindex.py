"""A LlamaIndex retriever."""

import asyncio
import os
from typing import Any

from passagework.retrievers.source import Source

try:
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import (
        NodeRelationship,
        NodeWithScore,
        QueryBundle,
        RelatedNodeInfo,
        TextNode,
    )
except ImportError as error:
    raise ImportError("Install Passagework with its extra: passagework[llamaindex].") from error


class PassageworkRetriever(BaseRetriever):
    """`location` is a workspace's folder or a server's URL. The rest is as for `search`."""

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        token: str | None = None,
        k: int = 5,
        system: str | None = None,
        filters: dict[str, Any] | None = None,
        path: str | None = None,
        type: str | None = None,
    ) -> None:
        super().__init__()
        self._source = Source(location, token)
        self._arguments = {"k": k, "system": system, "filters": filters, "path": path, "type": type}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = self._source.search(query_bundle.query_str, **self._arguments)
        return [_scored(text, rest) for text, rest in found]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _scored(text: str, rest: dict[str, Any]) -> NodeWithScore:
    score, document = rest.pop("score"), RelatedNodeInfo(node_id=rest["docid"])
    node = TextNode(
        id_=rest.pop("passage_id"),
        text=text,
        metadata=rest,
        relationships={NodeRelationship.SOURCE: document},
    )
    return NodeWithScore(node=node, score=score)
