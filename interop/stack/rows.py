"""One spelling for the values that different engines' Python clients return."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Context, Decimal
from typing import Any
from uuid import UUID

from pyspark.sql.types import VariantVal


def _plain(value: Any) -> Any:
    match value:
        case VariantVal():
            return value.toJson()
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).replace(tzinfo=None)
        case Decimal():
            return value.normalize(Context(prec=38))
        case UUID():
            return str(value)
        case bytearray():
            return bytes(value)
        case dict():
            return {key: _plain(value[key]) for key in sorted(value)}
        case tuple():  # a struct, which DuckDB gives as a dict
            names = vars(value).get("__fields__") or vars(value)["_names"]
            return _plain(dict(zip(names, value, strict=True)))
        case list():
            return [_plain(item) for item in value]
    return value


def canonical(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Sorted text, in which NaN equals NaN and 0.0 differs from -0.0."""
    return sorted(repr([_plain(value) for value in row]) for row in rows)
