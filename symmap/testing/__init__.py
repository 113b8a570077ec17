"""Test your own implementation of an estimator against the derived one. This needs the `testing` extra."""

from symmap.testing.assertions import assert_map
from symmap.testing.strategies import valid_values

__all__ = ["assert_map", "valid_values"]
