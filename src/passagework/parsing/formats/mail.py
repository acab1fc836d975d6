"""One email. Its subject is the title, and each attachment is a file of its own."""

import email
import io
import mimetypes
from collections.abc import Iterator
from email import policy
from typing import Any

from passagework.parsing.failures import FileError
from passagework.parsing.fidelity import measure
from passagework.parsing.formats.html import add_html
from passagework.parsing.items import Item, Member
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record

_HEADERS = ("from", "to", "cc", "message-id", "in-reply-to")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_TYPES = mimetypes.MimeTypes()


def read(item: Item) -> Iterator[Record | Member]:
    data = item.content().removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(data, policy=policy.default)
    if message.get_content_type() in _ENCRYPTED:
        raise FileError("encrypted: it needs a key", unreadable=True)
    layout = Layout()
    plain: list[str] = []
    removed: list[str] = []
    attachments: dict[str, bytes] = {}
    for part in _parts(message):
        kind, name = part.get_content_type(), part.get_filename()
        if kind in ("text/plain", "text/html") and not name:
            text, unwanted = _decoded(part, item), ""
            if kind == "text/html":
                text, unwanted = add_html(layout, text, item.options)
            else:
                layout.add_plain(text.strip())
            plain.append(text)
            removed.append(unwanted)
            continue
        name = name or "attachment" + (_TYPES.guess_extension(kind) or ".bin")
        name = f"{len(attachments) + 1}-{name}" if name in attachments else name
        is_message = part.is_multipart()
        attachments[name] = (
            part.get_payload(0).as_bytes() if is_message else part.get_payload(decode=True)
        )
    yield item.document(
        layout,
        fidelity=measure("\n".join(plain), layout.text, "\n".join(removed)),
        title=str(message["subject"] or ""),
        date=str(message["date"] or ""),
        metadata={name: str(message[name]) for name in _HEADERS if message[name]},
    )
    for name, content in attachments.items():
        yield Member(name, io.BytesIO(content))


def _parts(part: Any) -> Iterator[Any]:
    """The leaves, with only one of each set of alternatives."""
    if part.get_content_maintype() != "multipart":
        yield part
    elif not part.is_multipart():
        raise FileError("corrupt or truncated: its parts have no boundary", unreadable=True)
    elif part.get_content_subtype() == "alternative":
        plain = part.get_body(("plain",))
        has_plain = plain is not None and plain.get_payload(decode=True).strip()
        yield from _parts(plain if has_plain else part.get_payload()[-1])
    else:
        for inner in part.iter_parts():
            yield from _parts(inner)


def _decoded(part: Any, item: Item) -> str:
    if part.get_content_charset():
        try:
            return part.get_content()
        except LookupError:  # Mailers write charsets such as unknown-8bit.
            pass
    return item.decode(part.get_payload(decode=True))
