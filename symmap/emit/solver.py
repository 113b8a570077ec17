"""The solver for a log-posterior that rises and then falls: bisection on the sign of its slope.

The bracket moves out from 1 by squaring, and is then halved on a logarithmic scale. So a fixed number of steps finds
a peak of any magnitude to full relative precision, and the slope is never asked for far beyond the peak.
"""

from collections.abc import Iterator

import sympy as sp

from symmap.algebra.polynomial import polynomial, quotient, symbols_of
from symmap.algebra.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE
from symmap.emit.job import Job
from symmap.emit.target import Frozen
from symmap.model.kernel import derivative
from symmap.model.record import Model
from symmap.program.helpers import Digamma, Trigamma
from symmap.program.logic import AnyOf, Finite, Where, all_of, compare, explicit
from symmap.program.printer import verbatim
from symmap.program.routines import Assign, Let, Loop, Routine, Statement, returning
from symmap.program.stable import Ordered, Stabiliser, absolute, larger, smaller
from symmap.solve import at_infinity
from symmap.solve.kinks import kinked_nodes
from symmap.solve.outcomes import Implicit
from symmap.solve.problem import Problem
from symmap.solve.tidying import unwrapped

_STEPS = 70
"""Up to 9 reach the peak's magnitude, and 61 more leave a bracket within one rounding error."""
_CLOSE = sp.Rational(1, 10**15)


def is_solvable(model: Model, outcome: Implicit) -> bool:
    one_real = len(model.unknowns) == 1 and not model.arrays and not model.ranges[model.unknowns[0]].integer
    return outcome.unimodal and one_real


class Solver:
    """`call` is the maximiser in terms of the inputs, given `routines`."""

    def __init__(self, model: Model, job: Job) -> None:
        self.model, self.name, self.problem = model, job.name, Problem.of(model)
        self.unknown, self.stabilise = self.problem.unknown, Stabiliser(model.facts, model.ranks)
        terms = [term for term in model.kernel if term.function.has(self.unknown)]
        coefficients = {sp.Dummy("c"): self.stabilise(term.coefficient.factored()) for term in terms}
        slopes = [derivative(unwrapped(term.function), self.unknown) for term in terms]
        constants = [each for each in job.inputs if any(each in symbols_of(term.function) for term in terms)]
        self.parameters = (*coefficients, *constants)
        self.routines = [self._sum("slope", "The derivative of the log-posterior.", slopes)]
        if job.target.differentiable:
            bends = [derivative(each, self.unknown) for each in slopes]
            self.routines.append(self._sum("curvature", "Its second derivative.", bends))
        self.routines.append(self._peak(job.target.differentiable))
        arguments = map(explicit, [*map(self.stabilise, self.problem.ends), *coefficients.values(), *constants])
        self.call = verbatim(f"{self.name}_peak({{all}})", *arguments)

    def _sum(self, role: str, summary: str, functions: list[sp.Expr]) -> Routine:
        def lowered(function: sp.Expr) -> sp.Expr:
            function = function.replace(sp.polygamma, lambda order, x: (Digamma, Trigamma)[order](x))
            return explicit(self.stabilise(function))

        terms = [c * lowered(function) for c, function in zip(self.parameters, functions, strict=False) if function]
        body = (returning(Ordered(*terms) if terms else sp.S.Zero),)
        return Routine(f"{self.name}_{role}", (self.unknown, *self.parameters), body, summary)

    def _at(self, point: sp.Expr | int, role: str = "slope") -> sp.Expr:
        return verbatim(f"{self.name}_{role}({{all}})", point, *self.parameters)

    def _peak(self, differentiable: bool) -> Routine:
        lower, upper, found, reach = (sp.Dummy(name) for name in ("lower", "upper", "found", "reach"))
        left = larger(Ordered(found, -reach), Ordered(found, lower) / 2)
        right = smaller(Ordered(found, reach), Ordered(found, upper) / 2)
        tests = [
            Finite(found),
            AnyOf(compare(found, NONPOSITIVE, lower), compare(self._at(left), POSITIVE)),
            AnyOf(compare(found, NONNEGATIVE, upper), compare(self._at(right), NEGATIVE)),
        ]
        if transform := self.model.transform:
            ends = (end for end in self.problem.ends if end.is_number and end.is_finite and at_infinity(transform, end))
            tests += [compare(found, POSITIVE | NEGATIVE, end) for end in ends]
        body = (
            *self._search(lower, upper, found, differentiable),
            Let(reach, Ordered(absolute(found), 1) / 1000),
            returning(Where(all_of(tests), found, sp.nan)),
        )
        summary = "Bisect for the peak. NaN unless the density rises to it and falls from it."
        return Routine(f"{self.name}_peak", (lower, upper, *self.parameters), body, summary)

    def _search(
        self, lower: sp.Symbol, upper: sp.Symbol, found: sp.Symbol, differentiable: bool
    ) -> Iterator[Statement]:
        """The search is over magnitudes from `near` to `far`, on the `side` of zero where the peak lies."""
        side, near, far, low, high, above, below, middle, rise = (
            sp.Dummy(name) for name in ("side", "near", "far", "low", "high", "above", "below", "middle", "rise")
        )
        if self.model.interior.proves(self.unknown, POSITIVE):
            side, near, far = sp.S.One, lower, upper
        else:
            inside = Where(compare(self._at(0), NONNEGATIVE), 1, -1)
            yield Let(side, Where(compare(lower, NONNEGATIVE), 1, Where(compare(upper, NONPOSITIVE), -1, inside)))
            yield Let(near, larger(smaller(side * lower, side * upper), 0))
            yield Let(far, larger(side * lower, side * upper))
        between = sp.sqrt(low) * sp.sqrt(high)
        inward = Where(compare(2 * low, NEGATIVE, below), below, between)
        step = (
            Let(above, 4 * larger(low, 1) * larger(low, 1)),
            Let(below, smaller(high, 1) * smaller(high, 1) / 4),
            Let(middle, Where(compare(high, POSITIVE, 2 * above), above, inward)),
            Let(rise, side * self._at(side * middle)),
            Assign(low, Where(compare(rise, POSITIVE), middle, low)),
            Assign(high, Where(compare(rise, POSITIVE), high, middle)),
        )
        yield from (Let(low, near), Let(high, far), Loop(sp.Integer(_STEPS), step))
        point = root = side * high
        if differentiable:
            # A Newton step of length zero has the derivative that the implicit function theorem gives.
            yield Let(point := sp.Dummy("point"), Frozen(root))
            slope = self._at(point)
            root = Ordered(point, Ordered(Frozen(slope), -slope) / Frozen(self._at(point, "curvature")))
        exact = [(compare(absolute(Ordered(point, -k)), NONPOSITIVE, _CLOSE * high), k) for k in self._kinks()]
        exact.append((compare(high, NONNEGATIVE, (1 - _CLOSE) * far), side * far))
        exact.append((compare(low, NONPOSITIVE, (1 + _CLOSE) * near), side * near))
        for test, value in exact:
            root = Where(test, value, root)
        yield Let(found, root)

    def _kinks(self) -> Iterator[sp.Expr]:
        """Those of straight lines. A peak at one is returned exactly."""
        for term in self.model.kernel:
            for node in kinked_nodes(self.problem, term.function):
                line = polynomial(node.args[0]) - sp.Add(*node.args[1:2])
                gradient = line.derivative(self.unknown)
                if gradient and self.unknown not in gradient.symbols():
                    yield explicit(self.stabilise(quotient(gradient * self.unknown - line, gradient)))
