"""Tests as nodes of an expression, so that one walk over a tree sees the guards as well as the formulas."""

from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from symmap.algebra.signs import NEGATIVE, NONNEGATIVE, OPERATORS, POSITIVE, ZERO, Comparison, Condition, Signs
from symmap.notation.style import is_negated
from symmap.program.stable import Indicator, Select

_SIGNS = list(OPERATORS)


class Truth(sp.Function):
    """A node that is true or false."""


class Compare(Truth):
    """Build it with `compare`."""

    @property
    def signs(self) -> Signs:
        return _SIGNS[self.args[2]]


class Whole(Truth):
    pass


class Finite(Truth):
    pass


class Not(Truth):
    pass


class All(Truth):
    """A test may be undefined where an earlier one fails."""


class AnyOf(Truth):
    """A test may be undefined where an earlier one holds."""


class Where(sp.Function):
    """`Where(test, a, b)` is a where the test holds, and b elsewhere."""


class Gated(sp.Function):
    """`Gated(test, x)` is x, but lets a gradient through only where the test holds."""


def compare(left: sp.Expr | int, signs: Signs, right: sp.Expr | int = 0) -> Compare:
    """The test that `left - right` has one of `signs`."""
    return Compare(left, right, _SIGNS.index(signs))


def all_of(tests: Iterable[sp.Expr]) -> sp.Expr:
    flat = [*dict.fromkeys(each for test in tests for each in (test.args if isinstance(test, All) else [test]))]
    return flat[0] if len(flat) == 1 else All(*flat)


def any_of(tests: Sequence[sp.Expr]) -> sp.Expr:
    return tests[0] if len(tests) == 1 else AnyOf(*tests)


def truth_of(condition: Condition) -> sp.Expr:
    return any_of([all_of(map(_comparison, clause)) for clause in condition])


def _comparison(comparison: Comparison) -> sp.Expr:
    left, right = explicit(comparison.left), explicit(comparison.right)
    if comparison.tests_wholeness and comparison.signs == ZERO:
        return Whole(left)
    return compare(left, comparison.signs, right)


def as_where(node: sp.Expr) -> sp.Expr:
    """A node that chooses between two values as a `Where`, and any other as it is."""
    if isinstance(node, Select):
        test, *arms = node.args
        return Where(compare(-test, NEGATIVE) if is_negated(test) else compare(test, POSITIVE), *arms)
    if isinstance(node, Indicator):
        return Where(compare(node.args[0], NONNEGATIVE), 1, 0)
    if isinstance(node, sp.KroneckerDelta):
        return Where(compare(node.args[0], ZERO, node.args[1]), 1, 0)
    return node


def explicit(expression: sp.Expr) -> sp.Expr:
    """`expression` with every choice as a `Where`."""
    return as_where(rebuilt(expression, map(explicit, expression.args)))


def rebuilt(node: sp.Expr, arguments: Iterable[sp.Expr]) -> sp.Expr:
    """`node` with other arguments. SymPy is kept from reordering it, as that would change how it rounds."""
    listed = tuple(arguments)
    return node if listed == node.args else node.func(*listed, evaluate=False)


def with_values(node: sp.Expr, values: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    return values.get(node, node) if node.is_Atom else rebuilt(node, (with_values(each, values) for each in node.args))
