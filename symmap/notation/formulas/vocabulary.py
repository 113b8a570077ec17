"""The names that a formula may use, and the nodes for what SymPy has no word for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import sympy as sp

from symmap.algebra.nodes import SampleMax, SampleMin

BARE = sp.Symbol("_")
"""The index of a sample's name that was written without one."""
IDENTITY = sp.Symbol("I", positive=True)
"""The identity matrix, until its neighbours give it a size."""
_ESTIMATED = frozenset({"hat", "map", "star", "mode", "est", "opt"})


class Label(sp.Symbol):
    """A name that the model does not have, such as `C`, `l(theta)` or `p(theta|D)`."""


class derivative(sp.Function):
    """`derivative(f, t)`, not yet carried out, as `f` may hold labels."""


class MatrixSum(sp.MatrixExpr):
    """`MatrixSum(term, size)`: the sum of a vector or a matrix over a sample."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].shape

    def doit(self, **hints: object) -> sp.MatrixExpr:
        return self


REDUCTIONS = (sp.Sum, sp.Product, SampleMax, SampleMin, MatrixSum)


def is_element(node: sp.Basic) -> bool:
    return isinstance(node, sp.Indexed) or (isinstance(node, sp.MatrixSymbol) and node.name.endswith("]"))


def column_of(element: sp.Expr) -> str:
    return element.name.partition("[")[0]


def loose(expression: sp.Basic) -> set[sp.Expr]:
    """The elements, such as `x[i]`, that no sum, product or extreme binds."""
    if is_element(expression):
        return {expression}
    return set() if isinstance(expression, REDUCTIONS) else set().union(*map(loose, expression.args))


@dataclass(frozen=True)
class Axis:
    """What an index runs over: the observations of a sample, or the categories of a simplex."""

    index: sp.Symbol
    size: sp.Expr
    categorical: bool = False


@dataclass(frozen=True)
class Vocabulary:
    names: Mapping[str, sp.Expr]
    """What each spelling stands for. The name of a sample stands for its element."""
    axes: Mapping[str, Axis] = field(default_factory=dict)
    """For each indexed name."""
    unknowns: frozenset[str] = frozenset()
    """The spellings that may carry a hat, a star or MAP."""

    def with_name(self, name: str, value: sp.Expr) -> "Vocabulary":
        return replace(self, names={**self.names, name: value})

    @cached_property
    def has_matrices(self) -> bool:
        return any(value.is_Matrix for value in self.names.values())

    @cached_property
    def _run_together(self) -> dict[str, sp.Expr]:
        return {name.replace("_", ""): value for name, value in reversed(list(self.names.items()))}

    def _spelt(self, word: str) -> sp.Expr | None:
        """`mu0` and `mu_0` are one name, unless the model has both."""
        return self.names.get(word, self._run_together.get(word.replace("_", "")))

    def undecorated(self, word: str) -> str:
        """`theta_hat_MAP` and `thetaMAP` are `theta`, if that is an unknown."""
        stem, *marks = word.split("_")
        bare = "_".join([stem, *(mark for mark in marks if mark.lower() not in _ESTIMATED)])
        for each in (bare, *(bare[: -len(mark)] for mark in _ESTIMATED if bare.lower().endswith(mark))):
            if each in self.unknowns or each.rpartition("_")[0] in self.unknowns & self.axes.keys():
                return each
        return word

    def meaning(self, word: str) -> sp.Expr | None:
        for spelling in (word, self.undecorated(word)):
            if (value := self._spelt(spelling)) is not None:
                return value.base[BARE] if isinstance(value, sp.Indexed) else value
            stem, _, index = spelling.rpartition("_")
            if len(index) == 1 and index.isalpha() and (value := self._spelt(stem)) is not None and is_element(value):
                return value.base[sp.Symbol(index)] if isinstance(value, sp.Indexed) else value
        return None
