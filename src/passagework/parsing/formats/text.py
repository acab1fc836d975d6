"""Plain text, with every character kept."""

from collections.abc import Iterator

from passagework.parsing import unwanted
from passagework.parsing.items import Item
from passagework.parsing.records import Record


def read(item: Item) -> Iterator[Record]:
    if item.origin.content_type:
        from w3lib.encoding import http_content_type_encoding

        if charset := http_content_type_encoding(item.origin.content_type):
            yield item.document(item.content().decode(charset, "replace"))
            return
    text = item.text()
    if not item.suffix:  # Where prose quotes a key, it is an example.
        unwanted.check_key(item, text)
    yield item.document(text)
