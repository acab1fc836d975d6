"""What a record of a change feed asks for."""

from collections.abc import Mapping

from passagework.parsing.failures import FileError

# Names as `fields.plain` gives them.
OPERATION = ("op", "operation", "action", "change", "changetype")
FLAG = ("deleted", "isdeleted")
_DELETES = {"delete", "deleted", "d", "remove", "removed"}
_UPSERTS = {"upsert", "insert", "update", "create", "index", "add", "put", "i", "u", "c", "r", ""}
_YES, _NO = {"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0", ""}


def marks(names: Mapping[str, str]) -> list[str]:
    """`names` has a record's fields by their plain names. A second operation is only metadata."""
    firsts = (next((one for one in group if one in names), None) for group in (OPERATION, FLAG))
    return [names[one] for one in firsts if one]


def is_deletion(field: str, value: str) -> bool:
    """Raises on an unknown value, which could be a deletion that would then be missed."""
    gone, stays = (_YES, _NO) if field in FLAG else (_DELETES, _UPSERTS)
    if (word := value.strip().casefold()) not in gone | stays:
        expected = "true or false" if field in FLAG else "upsert or delete"
        raise FileError(f"its {field} is {value[:40]!r}, not {expected}", unreadable=True)
    return word in gone
