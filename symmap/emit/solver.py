"""The solver for a log-posterior that rises and then falls: bisection on the sign of its slope.

The bracket moves out from 1 by squaring, and is then halved on a logarithmic scale. So a fixed number of steps finds
a peak of any magnitude to full relative precision, and the slope is never asked for far beyond the peak.
"""

from collections.abc import Iterable, Iterator

import sympy as sp

from symmap.algebra.nodes import substituted
from symmap.algebra.polynomial import polynomial, quotient, symbols_of
from symmap.algebra.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE
from symmap.emit.job import Job
from symmap.emit.target import Frozen
from symmap.model.kernel import derivative
from symmap.model.record import Model
from symmap.notation.style import is_negated
from symmap.program.helpers import Digamma, Trigamma
from symmap.program.logic import AnyOf, Finite, Gated, Where, all_of, compare, explicit
from symmap.program.objective import objective_of
from symmap.program.printer import verbatim
from symmap.program.routines import Assign, Let, Loop, Routine, Statement, returning
from symmap.program.stable import Ordered, Stabiliser, absolute, larger, smaller
from symmap.solve import at_infinity
from symmap.solve.kinks import kinked_nodes
from symmap.solve.outcomes import Implicit
from symmap.solve.problem import Problem

_STEPS = 70
"""Up to 9 reach the peak's magnitude, and 61 more leave a bracket within one rounding error."""
_CLOSE = sp.Rational(1, 10**15)


def _dummies(names: str) -> list[sp.Symbol]:
    return [*map(sp.Dummy, names.split())]


_LOWER, _UPPER, _FOUND = _dummies("lower upper found")


def is_solvable(model: Model, outcome: Implicit) -> bool:
    one_real = len(model.unknowns) == 1 and not model.arrays and not model.ranges[model.unknowns[0]].integer
    return outcome.unimodal and one_real


class Solver:
    """`call` is the maximiser in terms of the inputs, given `routines`."""

    def __init__(self, job: Job) -> None:
        self.model, self.name, self.differentiable = job.pruned.model, job.name, job.target.differentiable
        self.problem, self.stabilise = Problem.of(self.model), Stabiliser(self.model.facts, self.model.ranks)
        self.unknown, objective = self.problem.unknown, objective_of(self.model, self.problem)
        renamed = {symbol: sp.Dummy("c") for symbol in objective.definitions}
        terms = sp.Add.make_args(substituted(objective.expression, renamed))
        slopes, bends = (
            [each for part in parts for each in part] for parts in zip(*map(self._derivatives, terms), strict=True)
        )
        values = {renamed[symbol]: value for symbol, value in objective.definitions.items()}
        self.parameters = [each for each in (*job.inputs, *values) if each in symbols_of(sp.Tuple(*slopes))]
        self.routines = [self._sum("slope", "The derivative of the log-posterior.", slopes)]
        if self.differentiable:
            self.routines.append(self._sum("curvature", "Its second derivative.", bends))
        self.routines.append(self._peak())
        arguments = [objective.lower, objective.upper, *(values.get(each, each) for each in self.parameters)]
        self.call = verbatim(f"{self.name}_peak({{all}})", *map(explicit, arguments))

    def _derivatives(self, term: sp.Expr) -> tuple[list[sp.Expr], list[sp.Expr]]:
        """The parts of its first and second derivatives.

        That of log(1 + exp(u)) is a step less a tail. So it cannot overflow, and a count cancels the step exactly.
        """
        multiple, function = term.as_independent(self.unknown, as_Add=False)
        grown = function.args[0] - 1 if isinstance(function, sp.log) else function
        if isinstance(function, sp.log) and isinstance(grown, sp.exp):
            rate, u = derivative(grown.exp, self.unknown), self.stabilise(grown.exp)
            if not rate.has(self.unknown):
                step = Where(compare(u, POSITIVE), 1, 0)
                tail = Where(compare(u, POSITIVE), -1, 1) / Ordered(1, sp.exp(absolute(u)))
                size, bend = self.stabilise(multiple * rate), self.stabilise(multiple * rate**2)
                return [size * step, size * tail], [bend / Ordered(2, sp.exp(u), sp.exp(-u))]
        slope = derivative(term, self.unknown)
        return self._stable(slope), self._stable(derivative(slope, self.unknown))

    def _stable(self, term: sp.Expr) -> list[sp.Expr]:
        named = term.replace(sp.polygamma, lambda order, x: (Digamma, Trigamma)[order](x))
        return [explicit(self.stabilise(named))] if term else []

    def _sum(self, role: str, summary: str, terms: list[sp.Expr]) -> Routine:
        def order(term: sp.Expr) -> tuple[bool, bool, bool]:
            """Constants and steps go first, and counts first among those, as they add exactly."""
            level = term.replace(Where, lambda *_: sp.S.One)
            return level.has(self.unknown), not symbols_of(level) <= self.model.facts.integers, is_negated(term)

        total = Ordered(*sorted(terms, key=order)) if terms else sp.S.Zero
        return Routine(f"{self.name}_{role}", (self.unknown, *self.parameters), (returning(total),), summary)

    def _at(self, point: sp.Expr | int, role: str = "slope", parameters: Iterable[sp.Expr] = ()) -> sp.Expr:
        return verbatim(f"{self.name}_{role}({{all}})", point, *(parameters or self.parameters))

    def _peak(self) -> Routine:
        reach, before, after = _dummies("reach before after")
        at_lower, at_upper = compare(_FOUND, NONPOSITIVE, _LOWER), compare(_FOUND, NONNEGATIVE, _UPPER)
        tests = [
            Finite(Ordered(_FOUND, *self.parameters)),
            AnyOf(at_lower, compare(before, POSITIVE)),
            AnyOf(at_upper, compare(after, NEGATIVE)),
            AnyOf(at_lower, at_upper, Finite(self._at(_FOUND))),  # An overflow can look like a change of sign.
        ]
        if transform := self.model.transform:
            ends = (end for end in self.problem.ends if end.is_number and end.is_finite and at_infinity(transform, end))
            tests += [compare(_FOUND, NONZERO, end) for end in ends]
        body = (
            *self._search(),
            *(self._gradient() if self.differentiable else ()),
            Let(reach, Ordered(absolute(_FOUND), 1) / 1000),
            Let(before, self._at(larger(Ordered(_FOUND, -reach), Ordered(_FOUND, _LOWER) / 2))),
            Let(after, self._at(smaller(Ordered(_FOUND, reach), Ordered(_FOUND, _UPPER) / 2))),
            returning(Where(all_of(tests), _FOUND, sp.nan)),
        )
        summary = "Bisect for the peak. It is NaN unless the density rises to it and falls from it."
        return Routine(f"{self.name}_peak", (_LOWER, _UPPER, *self.parameters), body, summary)

    def _search(self) -> Iterator[Statement]:
        """The search is over magnitudes from `near` to `far`, on the `side` of zero where the peak lies."""
        side, near, far, low, high, large, small, middle, rise = _dummies(
            "side near far low high large small middle rise"
        )
        if self.model.interior.proves(self.unknown, POSITIVE):
            side, near, far = sp.S.One, _LOWER, _UPPER
        else:
            rises = all_of([compare(_UPPER, POSITIVE), compare(self._at(0), NONNEGATIVE)])
            yield Let(side, Where(AnyOf(compare(_LOWER, NONNEGATIVE), rises), 1, -1))
            yield Let(near, larger(smaller(side * _LOWER, side * _UPPER), 0))
            yield Let(far, larger(side * _LOWER, side * _UPPER))
        step = (
            Let(large, larger(2 * low, 2)),
            Let(small, smaller(high, 1) / 2),
            Let(middle, sp.sqrt(low) * sp.sqrt(high)),
            Assign(middle, Where(compare(2 * low, NEGATIVE, small**2), small**2, middle)),
            Assign(middle, Where(compare(high, POSITIVE, 2 * large**2), large**2, middle)),
            Let(rise, side * self._at(side * middle)),
            Assign(low, Where(compare(rise, POSITIVE), middle, low)),
            Assign(high, Where(compare(rise, POSITIVE), high, middle)),
        )
        yield from (Let(low, near), Let(high, far), Loop(sp.Integer(_STEPS), step))
        yield Let(_FOUND, Frozen(side * high) if self.differentiable else side * high)
        exact = [(compare(absolute(Ordered(_FOUND, -k)), NONPOSITIVE, _CLOSE * high), k) for k in self._kinks()]
        exact.append((compare(high, NONNEGATIVE, (1 - _CLOSE) * far), side * far))
        exact.append((compare(low, NONPOSITIVE, (1 + _CLOSE) * near), side * near))
        yield from (Assign(_FOUND, Where(test, value, _FOUND)) for test, value in exact)

    def _gradient(self) -> Iterator[Statement]:
        """A Newton step of length zero has the derivative that the implicit function theorem gives."""
        smooth, root, slope, nudge = _dummies("smooth root slope nudge")
        yield Let(root, Frozen(_FOUND))
        yield Let(nudge, -1 / Frozen(self._at(root, "curvature")))
        away = (compare(root, NONZERO, each) for each in (_LOWER, _UPPER, *self._kinks()))
        yield Let(smooth, all_of([Finite(nudge), *away]))
        yield Let(slope, self._at(root, parameters=[Gated(smooth, each) for each in self.parameters]))
        yield Assign(_FOUND, Where(smooth, Ordered(root, nudge * Ordered(slope, -Frozen(slope))), _FOUND))

    def _kinks(self) -> Iterator[sp.Expr]:
        """Those of straight lines. A peak at one is returned exactly."""
        for term in self.model.kernel:
            for node in kinked_nodes(self.problem, term.function):
                line = polynomial(node.args[0]) - sp.Add(*node.args[1:2])
                gradient = line.derivative(self.unknown)
                if gradient and self.unknown not in gradient.symbols():
                    yield explicit(self.stabilise(quotient(gradient * self.unknown - line, gradient)))
