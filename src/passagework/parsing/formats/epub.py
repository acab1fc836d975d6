"""EPUB: one document, of the chapters in reading order."""

import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from passagework.parsing import limits, office
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.fidelity import measure
from passagework.parsing.formats import html
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record

_ENCRYPTION = "META-INF/encryption.xml"


def read(item: Item) -> Iterator[Record]:
    office.check_size(item)
    layout = Layout()
    plain, removed = [], []
    with zipfile.ZipFile(item.stream) as book:
        root = _xml(book, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = _xml(book, root)
        locked = _locked(book)
        for name in _chapters(package, posixpath.dirname(root)):
            if name in locked:
                raise FileError("encrypted: get a copy of the book without DRM", unreadable=True)
            markup = html.decode(item, _member(book, name))
            words, unwanted = html.add_html(layout, markup, item.options)
            plain.append(words)
            removed.append(unwanted)
    authors = [name.text.strip() for name in package.iterfind(".//{*}creator") if name.text]
    yield item.document(
        layout,
        title=" ".join(package.findtext(".//{*}title", "").split()) or layout.first_heading,
        date=package.findtext(".//{*}date"),
        metadata={"author": ", ".join(authors)} if authors else {},
        fidelity=measure("\n".join(plain), layout.text, "\n".join(removed)),
    )


def _chapters(package: etree._Element, folder: str) -> list[str]:
    """Each once, less the table of contents and the pages that are only pictures."""
    files = {entry.get("id"): entry for entry in package.iterfind("{*}manifest/{*}item")}
    names = []
    for reference in package.iterfind("{*}spine/{*}itemref"):
        if (entry := files.get(reference.get("idref"))) is None:
            reason = f"corrupt or truncated: it lists no file for {reference.get('idref')}"
            raise FileError(reason, unreadable=True)
        is_picture = entry.get("media-type", "").startswith("image/")
        if not is_picture and "nav" not in entry.get("properties", "").split():
            href = unquote(entry.get("href", "").partition("#")[0])
            names.append(posixpath.normpath(posixpath.join(folder, href)))
    return list(dict.fromkeys(names))


def _locked(book: zipfile.ZipFile) -> set[str]:
    """Books without DRM also list files here: their fonts."""
    if _ENCRYPTION not in book.namelist():
        return set()
    references = _xml(book, _ENCRYPTION).iterfind(".//{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}


def _xml(book: zipfile.ZipFile, name: str) -> etree._Element:
    return etree.fromstring(_member(book, name).lstrip(), etree.XMLParser(resolve_entities=False))


def _member(book: zipfile.ZipFile, name: str) -> bytes:
    try:
        entry = book.getinfo(name)
    except KeyError:
        raise FileError(f"corrupt or truncated: {name} is missing", unreadable=True) from None
    if entry.file_size > limits.RECORD_SIZE:
        raise FileError(too_large(name, limits.RECORD_SIZE))
    return book.read(entry)
