"""Values by name, as the public methods take them."""

from collections.abc import Mapping
from typing import Any

Values = Mapping[Any, Any]


def joined(values: Values | None, named: dict[str, Any]) -> Values:
    """A mapping and keywords as one mapping. The keyword `values` is that mapping, or else a symbol of that name."""
    if values is None:
        is_mapping = "values" in named and hasattr(named["values"], "keys")
        return joined(named.pop("values"), named) if is_mapping else named
    return {**values, **named} if named and hasattr(values, "keys") else values
