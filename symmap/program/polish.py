"""Climb again, in many digits, a peak whose place was blurred by rounding.

In (a - 1)/t - (a + b)/(1 + t) at a = 1e12, the two terms agree to twelve digits around the root, so floats give it to
four. The inputs fix it to sixteen.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from symmap.algebra.polynomial import symbols_of
from symmap.notation.expressions import element_parts, elements_of
from symmap.numeric.floats import last_true, rank, unrank
from symmap.solve.problem import Problem
from symmap.solve.tidying import unwrapped

MAX_ROWS = 200
"""Observations up to which a sum over the sample is worth its cost in many digits, which is then about a second."""
_PRECISE = mpmath.MPContext()  # The precision of mpmath's own context belongs to the caller.
_PRECISE.prec = 500
_FUNCTIONS = {name: getattr(_PRECISE, name) for name in mpmath.__dict__ if hasattr(_PRECISE, name)}
_ONE_AT_A_TIME = 2**20


class _Precise:
    """A function of the unknown, the inputs and one row of a sample."""

    def __init__(self, expression: sp.Expr, unknown: sp.Symbol) -> None:
        elements = sorted(elements_of(expression), key=str)
        inputs = sorted(symbols_of(expression) - {unknown, *elements}, key=str)
        self.columns, self.inputs = [element_parts(each)[0] for each in elements], [each.name for each in inputs]
        self.function = sp.lambdify(
            [unknown, *inputs, *elements], expression, [_FUNCTIONS, "mpmath"], dummify=True, docstring_limit=0
        )

    def rows(self, inputs: Mapping[str, float], samples: Mapping[str, np.ndarray]) -> list[Callable[[Any], Any]]:
        """A function of the unknown for each row."""

        def at(row: Sequence[float]) -> Callable[[Any], Any]:
            known = [_PRECISE.mpf(float(each)) for each in (*map(inputs.__getitem__, self.inputs), *row)]
            return lambda point: self.function(point, *known)

        return [*map(at, zip(*(samples[name] for name in self.columns), strict=True) if self.columns else [()])]


class Polisher:
    def __init__(self, problem: Problem) -> None:
        terms = (unwrapped(term.coefficient.factored() * term.function) for term in problem.kernel)
        self._terms = [_Precise(term, problem.unknown) for term in terms]
        self._margins = [_Precise(each.margin, problem.unknown) for each in problem.unsolved]

    def __call__(
        self, start: float, ends: np.ndarray, inputs: Mapping[str, float], samples: Mapping[str, np.ndarray]
    ) -> float:
        """The float at the top of the hill that `start` is on, or the end of the range that the hill rises to."""
        if any(len(samples[name]) > MAX_ROWS for each in (*self._terms, *self._margins) for name in each.columns):
            return start
        terms, margins = (
            [row for each in listed for row in each.rows(inputs, samples)] for listed in (self._terms, self._margins)
        )

        def height(position: int) -> Any:
            point = _PRECISE.mpf(unrank(np.array(position)).item())
            with suppress(ArithmeticError, ValueError, TypeError):  # It is not a real number here.
                if all(margin(point) >= 0 for margin in margins):
                    return _PRECISE.mpf(_PRECISE.fsum(term(point) for term in terms))
            return _PRECISE.nan

        def rises(side: int, points: np.ndarray) -> np.ndarray:
            return np.reshape([height(k + side) > height(k) for k in rank(points).ravel().tolist()], points.shape)

        first = np.array([start])
        for side, end in zip((-1, 1), ends, strict=True):
            if start != end and rises(side, first):
                last = rank(np.array([end])) - side
                top = last_true(partial(rises, side), rank(first), last, _ONE_AT_A_TIME)
                return end if abs(top - last) <= 1 else unrank(top + side).item()
        return start
