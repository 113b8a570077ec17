"""Write results."""

import json
import math
from collections.abc import Mapping
from typing import Any

import click


def plain(value: Any) -> Any:
    """`value` in JSON's types. NaN is null, and an infinity or an exact number is its text."""
    if hasattr(value, "free_symbols"):
        from symmap.notation.text import text

        return (
            None
            if str(value) == "nan"
            else [plain(row) for row in value.tolist()]
            if hasattr(value, "tolist")
            else text(value)
        )
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def as_json_text(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False)


def echo_json(value: Any) -> None:
    click.echo(as_json_text(value))
