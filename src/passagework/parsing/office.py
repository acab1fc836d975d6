"""What DOCX, PPTX and XLSX files share: each is a zip package with the same properties."""

import zipfile
from typing import Any

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.items import Item
from passagework.parsing.streams import check_expansion

# Office keeps an encrypted package inside its older container format.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def check_package(item: Item) -> None:
    if item.stream.peek(4).startswith(_COMPOUND_FILE):
        reason = "encrypted, or in an older Office format: save it again without a password"
        raise FileError(reason, unreadable=True)
    assert item.disk is not None
    with zipfile.ZipFile(item.disk) as package:
        unpacked = sum(entry.file_size for entry in package.infolist())
    if unpacked > limits.DOCUMENT_FILE_SIZE:
        raise FileError(too_large("its unpacked size", limits.DOCUMENT_FILE_SIZE))
    check_expansion(item.disk.stat().st_size, unpacked)


def properties(core: Any, first_heading: str) -> dict[str, Any]:
    """The title, date and author. Templates leave titles that say nothing."""
    stock = core.title in ("", "Word Document", "PowerPoint Presentation")
    return {
        "title": first_heading if stock else core.title,
        "date": core.created and core.created.isoformat(),
        "metadata": {"author": core.author} if core.author else {},
    }


def links(part: Any) -> list[str]:
    outward = (rel for rel in part.rels.values() if rel.is_external)
    return [rel.target_ref for rel in outward if rel.reltype.endswith("/hyperlink")]
