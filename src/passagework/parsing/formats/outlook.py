"""Outlook's .msg, written out as an email and read as one."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from email.message import EmailMessage
from email.utils import format_datetime, quote

import compressed_rtf
from olefile import OleFileIO
from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.domain import constants as pids
from oxmsg.storage import Storage, Stream

from passagework.parsing import flow
from passagework.parsing.failures import FileError
from passagework.parsing.formats import mail, rich_text
from passagework.parsing.items import Item, Member
from passagework.parsing.records import Record

_RECIPIENTS = {1: "to", 2: "cc"}
_CUT = re.compile("incomplete|less than declared|sector index out of range")
_EMBEDDED = "__substg1.0_3701000D"
_PROPERTIES = "__properties_version1.0"


def read(item: Item) -> Iterator[Record | Member]:
    data = flow.content(item)
    if not data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError("unsupported format: a .msg file that is not an Outlook message")
    with OleFileIO(io.BytesIO(data)) as file:
        message = Message(Storage.from_ole(file))
        # The library returns what there is of a stream that was cut short, and only notes it.
        if any(_CUT.search(issue) for _, issue in file.parsing_issues):
            raise FileError("corrupt or truncated: a part of it is incomplete", unreadable=True)
    if message.message_class.strip("\0").upper().endswith(".SMIME"):
        raise FileError("encrypted: it needs a key", unreadable=True)
    written = io.BytesIO(_email(message).as_bytes())
    return mail.read(replace(item, stream=io.BufferedReader(written)))


def _email(message: Message) -> EmailMessage:
    email = EmailMessage()
    for name, value in _headers(message).items():
        if value := " ".join((value or "").replace("\0", "").split()):
            email[name] = value
    body = (message.body or "").replace("\0", "")
    if not body.strip() and (markup := message.html_body):
        email.set_content(markup, "html", cte="base64")
    else:
        packed = message.properties.binary_prop_value(pids.PID_RTF_COMPRESSED)
        if not body.strip() and packed:
            body = rich_text.plain_text(compressed_rtf.decompress(packed).decode("latin-1"))
        email.set_content(body.encode(errors="replace").decode(), cte="base64")
    for attachment in message.attachments:
        name, content = _attached(attachment)
        email.add_attachment(content, "application", "octet-stream", filename=name)
    return email


def _headers(message: Message) -> dict[str, str | None]:
    own = message.properties
    sent = message.sent_date or own.date_prop_value(pids.PID_MESSAGE_DELIVERY_TIME)
    people: dict[str, list[str]] = {name: [] for name in _RECIPIENTS.values()}
    for one in message.recipients:
        if role := _RECIPIENTS.get(one.properties.int_prop_value(pids.PID_RECIPIENT_TYPE) or 1):
            people[role].append(f'"{quote(one.name)}" <{one.email_address}>')
    return {name: ", ".join(named) for name, named in people.items()} | {
        "subject": message.subject,
        "from": message.sender,
        "date": format_datetime(sent) if sent else None,
        "message-id": own.str_prop_value(pids.PID_INTERNET_MESSAGE_ID),
        "in-reply-to": own.str_prop_value(pids.PID_IN_REPLY_TO_ID),
    }


def _attached(attachment: Attachment) -> tuple[str, bytes]:
    # The library does not open a message that is attached to another.
    storage: Storage = attachment._storage  # type: ignore[assignment]
    if inner := next((one for one in storage.storages if one.name == _EMBEDDED), None):
        # Its properties have a header that is 8 bytes shorter than a whole file's.
        streams = (
            Stream(one.path, one.bytes_[:24] + bytes(8) + one.bytes_[24:])
            if one.name == _PROPERTIES
            else one
            for one in inner.streams
        )
        if any(one.name == _PROPERTIES for one in inner.streams):
            message = Message(Storage(inner.path, tuple(streams), inner.storages))
            return "attachment.eml", _email(message).as_bytes()
    name = attachment.file_name or attachment.properties.str_prop_value(pids.PID_ATTACH_FILENAME)
    if (attachment.mime_type or "").startswith("multipart/signed"):
        name = "signed.eml"
    name = " ".join((name or "attachment.bin").replace("\0", "").split())
    return name, attachment.file_bytes or b""
