"""Which documents a document's links lead to."""

import posixpath
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import numpy as np
import pyarrow.compute as pc

from passagework.indexes.catalog import Catalog

_INDEX_PAGES = ("index.html", "index.md", "README.md")


class Links:
    """A link may give a document's id or its URL, whole or relative to the linking document's."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def exist(self, among: np.ndarray | None = None) -> bool:
        """Whether any document has one, or any in that mask."""
        counts = pc.list_value_length(self._catalog.documents["links"]).fill_null(0).to_numpy()
        return bool((counts if among is None else counts[among]).any())

    def of(self, number: int) -> list[int]:
        """In the order written, each once, without links to itself or out of the corpus."""
        docid, url, links = (
            self._catalog.documents[column][number].as_py() for column in ("docid", "url", "links")
        )
        found = dict.fromkeys(self._resolve(link, docid, url) for link in links)
        return [one for one in found if one is not None and one != number]

    def graph(self) -> Any:
        """The adjacency matrix of the whole corpus."""
        from scipy.sparse import csr_array

        size = self._catalog.documents.num_rows
        targets = [np.array(self.of(number), dtype=np.int32) for number in range(size)]
        starts = np.cumsum([0, *map(len, targets)], dtype=np.int32)
        ones = np.ones(starts[-1], dtype=np.float32)
        return csr_array((ones, np.concatenate(targets), starts), shape=(size, size))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        documents = self._catalog.documents
        docids = {docid: n for n, docid in enumerate(documents["docid"].to_pylist())}
        urls = {_plain(url): n for n, url in enumerate(documents["url"].to_pylist()) if url}
        aliases = {alias: docids[kept] for alias, kept in self._catalog.aliases().items()}
        return urls | aliases | docids

    def _resolve(self, link: str, docid: str, url: str | None) -> int | None:
        # A file's link is to its neighbour before it is to a namesake at the top.
        names = [] if "/" in docid else [link]
        if not (names and link in self._numbers):
            with suppress(ValueError):
                parts = urlsplit(link)
                if parts.path and not (parts.scheme or parts.netloc):
                    joined = posixpath.join("/", posixpath.dirname(docid), unquote(parts.path))
                    path = posixpath.normpath(joined).lstrip("/")
                    names += [path, *(posixpath.join(path, page) for page in _INDEX_PAGES)]
                names += [link, urldefrag(link).url, _plain(urljoin(url or "", link))]
        return next((self._numbers[name] for name in names if name in self._numbers), None)


def _plain(url: str) -> str:
    """Without what differs between spellings of one address."""
    return unquote(url.partition("#")[0].split("://", 1)[-1]).removeprefix("www.").rstrip("/")
