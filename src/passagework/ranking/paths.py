"""Documents as files in folders, and the masks that a `path` or a `type` gives."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passagework.errors import InputError
from passagework.indexes.catalog import Catalog

MAX_PATH_CHARS = 2000
_SUFFIX = r"\.(?P<type>[A-Za-z0-9]{1,10}?)(?:\.(?:gz|bz2|xz|zst))?$"
_GLOB = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]]+\]|\{[^{}]*,[^{}]*\}|.", re.DOTALL)
_WILD = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Paths:
    """A file's path is its id. A file of records that have ids of their own is a folder of them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @cached_property
    def names(self) -> pa.Array:
        docids, files = self._catalog.all_docids, self._files
        pairs = zip(docids.to_pylist(), files.to_pylist(), strict=True)
        return pa.array([_name(*pair) for pair in pairs], pa.string())

    @cached_property
    def types(self) -> pa.Array:
        """The suffix of each document's file, in lower case."""
        return pc.utf8_lower(pc.struct_field(pc.extract_regex(self._files, _SUFFIX), "type"))

    def is_glob(self, path: str, among: np.ndarray) -> bool:
        """A name may have these signs too, and then it means itself."""
        return bool(re.search(r"[*?\[{]", path)) and not self._under(folder_of(path))[among].any()

    def matching(self, path: str | None, types: str | None, among: np.ndarray) -> np.ndarray:
        """`path` is a folder or a glob. `types` are suffixes, with commas between."""
        passing = among.copy()
        if path and (name := folder_of(path)):
            passing &= self._globbed(name) if self.is_glob(path, among) else self._under(name)
        if types:
            wanted = pa.array(re.findall(r"[^\s,.*]+", types.lower()), pa.string())
            passing &= _mask(pc.is_in(self.types, wanted))
        return passing

    @cached_property
    def _files(self) -> pa.Array:
        positions = self._catalog.documents["position"]
        paths = self._catalog.texts.table.columns("path", with_gone=True)["path"]
        return paths.take(positions).combine_chunks().fill_null("")

    def _under(self, folder: str) -> np.ndarray:
        passing = _mask(pc.equal(self.names, folder))
        for names in (self.names, self._catalog.all_docids):
            passing |= _mask(pc.starts_with(names, f"{folder}/"))
        return passing

    def _globbed(self, glob: str) -> np.ndarray:
        """As in .gitignore, one without a slash matches at any depth, and a folder's files too."""
        whole = f"(?s)^{'' if '/' in glob else '(?:.*/)?'}{_translated(glob)}(?:/.*)?$"
        try:
            found = [
                _mask(pc.match_substring_regex(names, whole))
                for names in (self.names, self._catalog.all_docids)
            ]
        except pa.ArrowInvalid:
            raise InputError("That path is not a valid glob. Use * ** ? [a-z] or {a,b}.") from None
        return np.logical_or(*found)


def folder_of(path: str) -> str:
    """However it is typed: with ./ or / before it, or / after it."""
    return re.sub(r"^(?:\.?/)+|^\.$", "", path.strip()).rstrip("/")


def _name(docid: str, file: str) -> str:
    if not file or docid == file or docid.endswith(f"/{file}"):
        return docid
    return f"{file}/{docid.rpartition(file)[2] if f'{file}#' in docid else docid}"


def _translated(glob: str) -> str:
    def part(match: re.Match[str]) -> str:
        found = match[0]
        if found in _WILD or len(found) == 1:
            return _WILD.get(found) or (found if found.isalnum() else rf"\x{{{ord(found):x}}}")
        if found[0] == "{":
            return f"(?:{'|'.join(map(_translated, found[1:-1].split(',')))})"
        return found.replace("\\", "\\\\").replace("[!", "[^", 1)

    return _GLOB.sub(part, glob)


def _mask(values: pa.Array) -> np.ndarray:
    return np.array(values.fill_null(False).to_numpy(zero_copy_only=False))
