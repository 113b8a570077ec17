"""Magnify the gap between a point and the next float, where a density that seems to have a pole may yet turn down.

Beside 1, -log(1 - t) - log(1 - t)^2/200 rises at every float, and peaks at 1 - exp(-100). In the depth
u = -log|t - point| that is the plain parabola u - u^2/200.
"""

from typing import NamedTuple

import numpy as np
import sympy as sp

from symmap.numeric.floats import rank, unrank
from symmap.numeric.landscape import Landscape

SAFE_DEPTH = 350
"""Deeper, exp(-2u) underflows, and that can look like a peak."""


class Lens(NamedTuple):
    """The change of variable t = centre + side*exp(-u)."""

    centre: sp.Rational
    side: int

    @property
    def point(self) -> float:
        return float(self.centre)

    @property
    def last_float(self) -> float:
        return unrank(rank(np.array([self.point])) + self.side).item()

    @property
    def first_depth(self) -> float:
        return -np.log(abs(self.last_float - self.point))

    def covers(self, points: np.ndarray) -> np.ndarray:
        return (points == self.point) | (points == self.last_float)

    def rises(self, land: Landscape) -> np.ndarray:
        """For each problem, whether the gap is in its range and the density rises into it."""
        first, second = sorted((self.point, self.last_float))
        slope = land.slope(np.full(len(land.lower), self.last_float))
        return (land.lower <= first) & (second <= land.upper) & (self.side * slope < 0)

    def place(self, depths: np.ndarray) -> np.ndarray:
        return self.point + self.side * np.exp(-depths)

    def magnified(self, expression: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
        """`expression` with `unknown` standing for the depth, and exp(-u) kept inside logarithms, where it cancels."""

        def by_logarithm(node: sp.Expr) -> sp.Expr:
            if _is_free_power(node, unknown):
                return sp.exp(node.exp * sp.log(node.base))
            if isinstance(node, sp.loggamma) and node.args[0].subs(unknown, self.centre) == 0:
                return sp.loggamma(node.args[0] + 1) - sp.log(node.args[0])
            return node

        rewritten = sp.bottom_up(expression, by_logarithm)
        return rewritten.xreplace({unknown: self.centre + self.side * sp.exp(-unknown)})


def _is_free_power(node: sp.Expr, unknown: sp.Symbol) -> bool:
    return node.is_Pow and node.base.has(unknown) and not node.exp.is_number


def lenses(objective: sp.Expr, unknown: sp.Symbol) -> list[Lens]:
    """One on each side of every zero of z, for the terms that can overtake log z late: its powers, and z^k."""
    powers = objective.atoms(sp.Pow)
    arguments = {node.args[0] for power in powers for node in power.base.atoms(sp.log)}
    arguments |= {power.base for power in powers if _is_free_power(power, unknown)}
    centres = set()
    for factor in (factor for argument in arguments for factor in sp.Mul.make_args(argument)):
        number, rest = factor.as_base_exp()[0].as_coeff_Add()
        multiple, variable = rest.as_coeff_Mul()
        if variable == unknown:
            centres.add(-number / multiple)
    return [Lens(centre, side) for centre in sorted(centres) for side in (-1, 1)]
