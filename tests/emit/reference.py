"""The solution's own cases in 150-digit arithmetic, at exactly the floats that the code is given."""

import mpmath
import pytest
import sympy as sp

from symmap.algebra.signs import boolean
from symmap.solve.outcomes import Answer, Contest
from symmap.solve.tidying import unwrapped


class Precise:
    """Call it with the inputs, for the values. They are NaN where there is no single maximiser."""

    def __init__(self, derivation):
        solution = derivation.solution
        self.size, self.inputs = len(derivation.unknowns), solution.model.inputs
        self.branches = [(self._compiled(boolean(each.condition)), each.outcome) for each in solution.branches]
        self.compiled = {}

    def _compiled(self, expression):
        extremes = {"Max": max, "Min": min}
        return sp.lambdify(self.inputs, unwrapped(sp.S(expression)), [extremes, "mpmath"], dummify=True)

    def _at(self, expressions, point):
        if expressions not in self.compiled:
            self.compiled[expressions] = self._compiled(sp.Tuple(*expressions))
        return self.compiled[expressions](*point)

    def __call__(self, inputs):
        with mpmath.workdps(150):
            point = [*map(mpmath.mpf, inputs)]
            outcome = next(outcome for holds, outcome in self.branches if _true(holds, point))
            if isinstance(outcome, Contest):
                heights = self._at(outcome.heights, point)
                best = [a for a, h in zip(outcome.answers, heights, strict=True) if max(heights) - h < 1e-100]
                outcome = best[0] if len(best) == 1 else Answer.none(None)
            values = [float(mpmath.re(each)) for each in self._at(outcome.values, point)]
        return values if all(map(mpmath.isfinite, values)) else [float("nan")] * self.size

    def is_well_conditioned(self, inputs, limit=100):
        """Whether a relative change in any real input changes the values by at most `limit` times as much."""
        values, step = self(inputs), 2.0**-40
        for position, value in enumerate(inputs):
            for factor in (1 + step, 1 - step) if value % 1 or abs(value) > 1e3 else ():
                moved = self([*inputs[:position], value * factor, *inputs[position + 1 :]])
                if moved != pytest.approx(values, rel=limit * step, abs=0, nan_ok=True):
                    return False
        return True


def _true(holds, point):
    try:
        return bool(holds(*point))
    except (TypeError, ZeroDivisionError):  # The condition of another case compares a root that is not real here.
        return False
