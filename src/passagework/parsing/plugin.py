"""All that a reader in another package may rely on. docs/sources.md has an example.

A reader is given an `Item`, and yields its documents and rejects. It runs in a child process under
the parsing limits, and replaces any built-in reader for its suffix.

- `item.text()`, `item.lines()`, `item.content()` and `item.disk` give the decompressed file as
  text, lines, bytes or a local path. Use one of them.
- `item.document(text, ...)` takes a string or a `Layout`, and any of `title`, `url`, `date`,
  `metadata` and `links`. Give each of several documents its own `docid` and `record` number.
- `item.reject(reason, record)` rejects one record. The words before the reason's colon are its
  group in a build's summary.
- `Layout` has `add`, `add_heading`, `add_list`, `add_table` and `add_code`. Set its `page`,
  `slide`, `sheet` or `line` first.
- `FileError(reason)` rejects the rest of the file, as any other exception does.
"""

from passagework.parsing.failures import FileError
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout

__all__ = ["FileError", "Item", "Layout"]
