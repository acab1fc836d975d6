"""All that a reader in another package may rely on. docs/sources.md has an example."""

from passagework.parsing.failures import FileError
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout

__all__ = ["FileError", "Item", "Layout"]
