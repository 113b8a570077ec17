"""Evaluate formulas exactly at small valid inputs. This is where counterexamples come from."""

import operator
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy as sp

from symmap import limits
from symmap.algebra.matrices import AbsoluteSum, Estimated, LogDeterminant, QuadraticForm, TraceOfProduct
from symmap.algebra.nodes import SampleMax, SampleMin, SumOfSquares
from symmap.algebra.signs import OPERATORS
from symmap.check.symbols import Symbols
from symmap.errors import LimitError
from symmap.families.arrays import Kind
from symmap.notation.expressions import FUNCTIONS, element_parts, power
from symmap.notation.formulas.vocabulary import REDUCTIONS, MatrixSum, column_of, is_element, loose
from symmap.program.drawing import SMALL, Drawing, Number
from symmap.program.exact import exact_number, sign_of

Value = Any
"""An exact number, or a matrix of them."""
SIGNS = {symbol: signs for signs, symbol in OPERATORS.items()}
_DIGITS = 30
_HARMLESS_POWERS = frozenset(map(sp.S, (-2, -1, 2))) | {sp.S.Half}
_LARGE = 10**limits.DIGITS


class Undefined(Exception):
    """There is no value here, as a divisor is zero, or none that can be computed."""


class NotReal(Undefined):
    """A root or a logarithm of a negative number."""


def _exact(value: Any) -> Value:
    if not isinstance(value, list):
        return exact_number("", value)
    return sp.ImmutableMatrix([[*map(_exact, row)] if isinstance(row, list) else [_exact(row)] for row in value])


def order(left: sp.Expr, right: sp.Expr) -> int:
    found = 0 if left == right else sign_of(left - right)
    if found is None:
        raise NotReal
    return found


def differ(left: Value, right: Value, tolerance: float = 1e-20) -> bool:
    """Whether two values are certainly not the same."""
    if left.is_Matrix or right.is_Matrix:
        alike = left.is_Matrix and right.is_Matrix and left.shape == right.shape
        return not alike or any(differ(*pair, tolerance) for pair in zip(left, right, strict=True))
    if sp.nan in (left, right):
        return left is not right
    if left == right or (left.is_Rational and right.is_Rational and tolerance < 1e-15):
        return left != right
    first, second = left.evalf(_DIGITS), right.evalf(_DIGITS)
    return bool(abs(first - second) > tolerance * (abs(first) + abs(second) + 1e-5))


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    side = order(base, sp.S.Zero)
    if side < 0 and not exponent.is_Integer:
        raise NotReal
    base = base if side else sp.S.Zero
    return base**exponent if exponent in _HARMLESS_POWERS else power(base, exponent)


def _log(value: sp.Expr) -> sp.Expr:
    if (side := order(value, sp.S.Zero)) <= 0:
        raise NotReal if side else Undefined
    return sp.log(value)


def _inverse(matrix: sp.Matrix) -> sp.Matrix:
    if not matrix.det():
        raise Undefined
    return matrix.inv()


def _extreme(side: int) -> Callable[..., sp.Expr]:
    return lambda *values: reduce(lambda best, value: value if order(value, best) == side else best, values)


def _bounded(function: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    """SymPy works these out in full, which need not end on large numbers."""

    def applied(*values: sp.Expr) -> sp.Expr:
        if any(abs(value.evalf()) > limits.EXPONENT for value in values):
            raise Undefined
        if not (result := function(*values)).evalf().is_extended_real:
            raise Undefined
        return result

    return applied


def _sum(*terms: Value) -> Value:
    return reduce(operator.add, terms) if terms[0].is_Matrix else sp.Add(*terms)


_OPERATIONS: dict[type, Callable[..., Value]] = {
    **dict.fromkeys((sp.Add, sp.MatAdd, sp.Sum, MatrixSum), _sum),
    **dict.fromkeys((sp.Mul, sp.MatMul, sp.Product), lambda *factors: reduce(operator.mul, factors)),
    **dict.fromkeys((sp.Max, SampleMax), _extreme(1)),
    **dict.fromkeys((sp.Min, SampleMin), _extreme(-1)),
    **{each: _bounded(each) for each in (sp.gamma, sp.loggamma, sp.factorial, sp.binomial, sp.beta, sp.polygamma)},
    sp.Pow: _power,
    sp.exp: FUNCTIONS["exp"],
    sp.log: _log,
    sp.Abs: lambda value: value * order(value, sp.S.Zero),
    sp.sign: lambda value: sp.Integer(order(value, sp.S.Zero)),
    SumOfSquares: lambda value: value,
    sp.Transpose: lambda matrix: matrix.T,
    sp.Inverse: lambda matrix, exponent=-1: _inverse(matrix),
    sp.MatPow: lambda matrix, exponent: (matrix if exponent > 0 else _inverse(matrix)) ** abs(exponent),
    sp.Identity: lambda size: sp.eye(size).as_immutable(),
    sp.ZeroMatrix: lambda *shape: sp.zeros(*shape).as_immutable(),
    sp.OneMatrix: lambda *shape: sp.ones(*shape).as_immutable(),
    sp.Trace: lambda matrix: matrix.trace(),
    QuadraticForm: lambda vector, metric: (vector.T * metric * vector)[0],
    TraceOfProduct: lambda first, second: (first * second).trace(),
    LogDeterminant: lambda matrix: _log(matrix.det()),
    AbsoluteSum: lambda vector: sp.Add(*map(abs, vector)),
}


class Point:
    """Call it with an expression for its value. One with a loose index gives the column of its values."""

    def __init__(
        self, symbols: Symbols, values: Mapping[str, Any], unknowns: Mapping[str, Value] | None = None
    ) -> None:
        self.symbols, self.values, self.unknowns = symbols, values, unknowns or {}
        self._memo: dict[tuple[sp.Basic, int | None], Value] = {}
        model = symbols.model
        self._known = {name: _exact(value) for name, value in values.items() if name not in model.columns}
        self._known |= {name: [*map(_exact, values[name])] for name in model.columns} | {**self.unknowns}
        for name, (_, sample) in model.columns.items():
            self._known.setdefault(str(sample.size), sp.Integer(len(values[name])))
        for name, array in model.arrays.items():
            if getattr(
                given := (self._known.get(name) or [None])[0] if name in model.columns else self._known.get(name),
                "is_Matrix",
                False,
            ):
                self._known |= {str(size): sp.Integer(n) for size, n in zip(array.shape, given.shape, strict=False)}
        for each in (each for each in model.statistics if each.reducer == "count"):
            labels = self._known[element_parts(each.term)[0]]
            weights = [self._value(symbols.written_out(each.weight), row) for row in range(len(labels))]
            categories = range(self(symbols.axes[each.symbol.name].size))
            self._known[each.symbol.name] = [
                sp.Add(*(w for w, x in zip(weights, labels, strict=True) if x == k)) for k in categories
            ]

    def at(self, unknowns: Mapping[str, Value]) -> "Point":
        return Point(self.symbols, self.values, unknowns)

    def __call__(self, expression: sp.Basic) -> Value:
        try:
            if elements := loose(expression):
                rows = range(self(self.symbols.axes[column_of(min(elements, key=str))].size))
                entries = [self._value(expression, row) for row in rows]
                return sp.ImmutableMatrix.vstack(*entries) if entries[0].is_Matrix else sp.ImmutableMatrix(entries)
            return self._value(expression, None)
        except (LimitError, OverflowError, sp.PrecisionExhausted, IndexError):
            raise Undefined from None

    def _value(self, node: sp.Basic, row: int | None) -> Value:
        if node.is_Atom and node.is_number and node is not sp.nan:
            return node
        key = node, None if isinstance(node, REDUCTIONS) else row
        if key not in self._memo:
            value = self._computed(node, row)
            if value is sp.nan or value is sp.zoo or (value.is_Rational and max(abs(value.p), value.q) > _LARGE):
                raise Undefined
            self._memo[key] = value
        return self._memo[key]

    def _computed(self, node: sp.Basic, row: int | None) -> Value:
        if is_element(node) or (node.is_Symbol and "[" in node.name):
            return self._known[column_of(node)][row]
        if node is sp.nan:
            raise Undefined
        if node in self.symbols.definitions:
            return self._value(self.symbols.definitions[node], None)
        if node.is_Symbol or isinstance(node, sp.MatrixSymbol):
            if node.name not in self._known:
                raise Undefined
            return self._known[node.name]
        if isinstance(node, REDUCTIONS):
            return _OPERATIONS[type(node)](*(self._value(node.args[0], each) for each in self._rows(node)))
        if isinstance(node, Estimated):
            return self._value(node.args[1], row)
        if isinstance(node, sp.MatrixBase):
            return node.applyfunc(self)
        if isinstance(node, sp.Piecewise):
            return next((self._value(value, row) for value, when in node.args if self.holds(when, row)), sp.nan)
        if type(node) not in _OPERATIONS and not node.is_Function:
            raise Undefined
        arguments = [self._value(each, row) for each in node.args]
        value = _OPERATIONS.get(type(node), node.func)(*arguments)
        if isinstance(node, sp.LambertW) and not value.evalf().is_extended_real:
            raise NotReal
        if isinstance(value, sp.floor | sp.ceiling):
            raise Undefined  # It is too near a whole number, or too large, to tell.
        return value

    def _rows(self, reduction: sp.Expr) -> Sequence[int]:
        """An extreme skips the observations that have no weight."""
        size = reduction.limits[0][2] if isinstance(reduction, sp.Sum | sp.Product) else reduction.args[-1]
        rows = range(self._value(size, None))
        weights = [each.weight for each in self.symbols.model.samples if each.size == size and each.weight]
        if weights and isinstance(reduction, SampleMax | SampleMin):
            return [row for row in rows if self._value(weights[0], row)] or rows
        return rows

    def holds(self, condition: sp.Basic, row: int | None = None) -> bool:
        if condition.is_Relational:
            return order(*(self._value(side, row) for side in condition.args)) in SIGNS[condition.rel_op]
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(self.holds(each, row) for each in condition.args)
        return bool(condition)

    def inside(self, turn: int) -> "Point":
        """This point, with each unknown at a small value inside its range. Each `turn` gives another."""
        model, chosen = self.symbols.model, dict[str, Value]()
        for place, unknown in enumerate(model.unknowns, start=turn):
            kind, span = model.kind_of(unknown), model.ranges.get(unknown)
            if kind == Kind.SCALAR and span:
                low, high = (
                    _extreme(side)(*map(self, ends), -side * sp.oo)
                    for side, ends in ((1, span.lowers), (-1, span.uppers))
                )
                between = [(low + high) / 2, (3 * low + high) / 4] if (high - low).is_finite else []
                near = [end + step for end in (low, high) if end.is_finite for step in (1, 2, -1, -2)]
                options = [self(each.value) for each in span.options] or [
                    each
                    for each in dict.fromkeys([*map(_exact, SMALL), *between, *near])
                    if order(each, low) > 0 > order(each, high) and (each.is_Integer or not span.integer)
                ]
                chosen[unknown.name] = options[place % len(options)] if options else sp.nan
                continue
            entries = sp.ImmutableMatrix(
                [1 + k * (place + 1) for k in range(self(model.arrays[unknown.name].shape[0]))]
            )
            square = entries * entries.T + sp.eye(entries.rows)
            chosen[unknown.name] = {Kind.SIMPLEX: entries / sum(entries), Kind.MATRIX: square}.get(
                kind, entries * (place + 1)
            )
        return self.at(chosen)


def drawn(
    symbols: Symbols,
    count: int,
    numbers: Sequence[Number] = (2, 3, 1, 4, 5, *SMALL),
    sizes: Sequence[int] = (2, 3, 1, 4),
    start: int = 3,
) -> Iterator[Point]:
    """Up to `count` points that keep the rules on raw data, the same on every run. The earlier are the simpler."""
    drawing, chance = Drawing(symbols.model), random.Random(0)
    for turn in range(count):

        def pick(options: Sequence[Any], reach: int = start + turn // 2) -> Any:
            return chance.choice(options[:reach])

        if (values := drawing(pick, numbers, sizes)) is not None:
            yield Point(symbols, values)
