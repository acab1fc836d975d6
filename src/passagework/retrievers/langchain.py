"""A LangChain retriever."""

import asyncio
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, PrivateAttr, SecretStr

from passagework.retrievers.source import Source

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
except ImportError as error:
    raise ImportError("Install Passagework with its extra: passagework[langchain].") from error


class PassageworkRetriever(BaseRetriever):
    """`location` is a workspace's folder or a server's URL. The rest is as for the tool `search`.

    `invoke(query, k=3)` overrides an argument for one call.
    """

    model_config = ConfigDict(extra="forbid")

    location: str | Path
    token: SecretStr | None = Field(default=None, exclude=True)
    k: int = 5
    system: str | None = None
    filters: dict[str, Any] | None = None
    path: str | None = None
    type: str | None = None
    _source: Source = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        self._source = Source(self.location, self.token.get_secret_value() if self.token else None)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any, **overrides: Any
    ) -> list[Document]:
        own = {name: getattr(self, name) for name in ("k", "system", "filters", "path", "type")}
        return [
            Document(text, id=rest["passage_id"], metadata=rest | {"source": rest["docid"]})
            for text, rest in self._source.search(query, **own | overrides)
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any, **overrides: Any
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await asyncio.to_thread(search, query, run_manager=run_manager, **overrides)
