"""The maximum of a log-density in several unknowns: Newton's method from several starts, checked by global searches
along each coordinate. It is proved global only where the caller knows the log-density to be concave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np
import sympy as sp

from symmap.errors import InputError
from symmap.numeric.evaluate import Evaluator
from symmap.numeric.search import Search
from symmap.status import CODES, Status

_RANDOM_STARTS = 8
_ITERATIONS = 150
_ROUNDS = 20
_MOST_FIXINGS = 400
_CHEAP_ROWS = 2000
"""Up to this many rows, every start is swept along each coordinate; past it, only the best point."""


@dataclass(frozen=True)
class JointMaximum:
    point: np.ndarray
    status: Status
    proved: bool = False
    ties: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class Coordinate:
    lower: float
    upper: float
    integer: bool = False
    options: Mapping[float, float] = field(default_factory=dict)
    """For finitely many values: each with its log-weight."""


class JointSearch:
    """`gradient` and `hessian` are left out where the objective has kinks."""

    def __init__(
        self,
        objective: sp.Expr,
        unknowns: Sequence[sp.Symbol],
        constraints: Sequence[sp.Expr],
        derivatives: tuple[Sequence[sp.Expr], Sequence[Sequence[sp.Expr]]] | None,
        *,
        concave: bool,
    ) -> None:
        self.names, self.concave = [unknown.name for unknown in unknowns], concave
        self.height = Evaluator(objective, unknowns[0])
        self.searches = [Search(objective, unknown, constraints=constraints) for unknown in unknowns]
        self.violations = [Evaluator(each, unknowns[0]) for each in map(_violation, constraints)]
        self.smooth = derivatives is not None and not constraints
        gradient, hessian = derivatives or ((), ())
        self.gradient = [Evaluator(each, unknowns[0]) for each in gradient]
        self.hessian = {
            (j, k): Evaluator(each, unknowns[0]) for j, row in enumerate(hessian) for k, each in enumerate(row)
        }

    def run(
        self, coordinates: Sequence[Coordinate], inputs: Mapping[str, float], samples: Mapping[str, np.ndarray]
    ) -> JointMaximum:
        lower, upper = (np.array([getattr(each, end) for each in coordinates]) for end in ("lower", "upper"))
        choices = [
            [(k, *option) for option in each.options.items()] for k, each in enumerate(coordinates) if each.options
        ]
        found = []
        with np.errstate(all="ignore"):
            for fixing in islice(product(*choices), _MOST_FIXINGS):
                low, high = lower.copy(), upper.copy()
                for k, value, _ in fixing:
                    low[k], high[k] = max(value, low[k]), min(value, high[k])
                ascent = _Ascent(self, low, high, inputs, samples)
                whole = [k for k, each in enumerate(coordinates) if each.integer]
                for each in ascent.rounded(whole) if (low <= high).all() else ():
                    height = (
                        np.inf if each.status in (Status.UNBOUNDED, Status.NO_MAXIMUM) else ascent.value(each.point)
                    )
                    found.append((height + sum(weight for *_, weight in fixing), each))
        if not found:
            return JointMaximum(lower, Status.INVALID)
        return _best([each for _, each in found], np.array([height for height, _ in found]), self.concave)


def _violation(constraint: sp.Expr) -> sp.Expr:
    """Positive where the constraint fails, for any row."""
    excess = sp.Max(0, -constraint, evaluate=False)
    indexed = constraint.atoms(sp.Indexed)
    return sp.Sum(excess, (next(iter(indexed)).indices[0], 1, sp.Dummy())) if indexed else excess


def _rounding(height: float) -> float:
    return 1e-12 * (1 + abs(height))


def _best(found: Sequence[JointMaximum], heights: np.ndarray, concave: bool) -> JointMaximum:
    best = int(np.argmax(heights))
    tied = [
        each for each, height in zip(found, heights, strict=True) if height >= heights[best] - _rounding(heights[best])
    ]
    distinct = [found[best]]
    for each in tied:
        if not any(np.allclose(each.point, other.point, rtol=1e-4, atol=1e-6) for other in distinct):
            distinct.append(each)
    if len(distinct) == 1 or concave:
        return found[best]
    return JointMaximum(
        found[best].point, Status.NOT_UNIQUE, ties=tuple(tuple(each.point.tolist()) for each in distinct)
    )


class _Ascent:
    def __init__(
        self,
        search: JointSearch,
        lower: np.ndarray,
        upper: np.ndarray,
        inputs: Mapping[str, float],
        samples: Mapping[str, np.ndarray],
    ) -> None:
        self.search, self.lower, self.upper, self.inputs, self.samples = search, lower, upper, inputs, samples

    def _at(self, function: Evaluator, point: np.ndarray) -> float:
        return float(
            function(point[0], {**self.inputs, **dict(zip(self.search.names, point, strict=True))}, self.samples)
        )

    def value(self, point: np.ndarray) -> float:
        inside = (self.lower <= point).all() and (point <= self.upper).all()
        if not inside or any(self._at(violation, point) > 0 for violation in self.search.violations):
            return -np.inf
        return -np.inf if np.isnan(height := self._at(self.search.height, point)) else height

    def rounded(self, whole: Sequence[int]) -> list[JointMaximum]:
        """The maxima with these coordinates fixed at the whole numbers beside their best real values."""
        relaxed = self.maxima()
        if not whole or not relaxed or relaxed[0].status not in (Status.INTERIOR, Status.BOUNDARY):
            return relaxed
        best, found = max(relaxed, key=lambda each: self.value(each.point)).point, []
        for values in islice(product(*({np.floor(best[k]), np.ceil(best[k])} for k in whole)), _MOST_FIXINGS):
            low, high = self.lower.copy(), self.upper.copy()
            low[whole] = high[whole] = values
            found += _Ascent(self.search, low, high, self.inputs, self.samples).maxima()
        return found

    def _starts(self) -> np.ndarray:
        """Points at the scales of the data, at the constants, and close to each finite end, where poles hide."""
        columns = [column for column in self.samples.values() if len(column)]
        centres = [
            *(np.quantile(c, q, method="nearest") for q in (0.5, 0.1, 0.9) for c in columns),
            0.0,
            *self.inputs.values(),
        ]
        spreads = [spread for column in columns if (spread := np.ptp(np.quantile(column, [0.2, 0.8]))) > 0]
        sizes = np.array(
            [*spreads, 1.0, 1e-4, *(1 / each for each in spreads), *(abs(each) for each in centres if each)]
        )
        trials = []
        for low, high in zip(self.lower, self.upper, strict=True):
            if np.isfinite(high - low):
                trials.append(low + (high - low) * np.array([0.5, 0.1, 0.9, 1e-4, 1 - 1e-4]))
            else:
                trials.append(
                    low + sizes if np.isfinite(low) else high - sizes if np.isfinite(high) else np.array(centres)
                )
        random = np.random.default_rng(0)
        ordered = [[each[k % len(each)] for each in trials] for k in range(min(max(map(len, trials)), 6))]
        drawn = [[random.choice(each) for each in trials] for _ in range(40 * _RANDOM_STARTS)]
        zero = np.clip(np.zeros(len(trials)), [each.min() for each in trials], [each.max() for each in trials])
        distinct = (np.array(point) for point in dict.fromkeys(tuple(each) for each in (list(zero), *ordered, *drawn)))
        usable = (point for point in distinct if self.value(point) > -np.inf)
        return np.array(list(islice(usable, 1 if self.search.concave else len(ordered) + _RANDOM_STARTS)))

    def _sweep(self, points: np.ndarray) -> np.ndarray | Status:
        """Move each point to the global maximum along each coordinate in turn. A pole on the way settles all."""
        points, count = points.copy(), len(points)
        for k, search in enumerate(self.search.searches):
            inputs = {name: np.full(count, value) for name, value in self.inputs.items()}
            inputs |= dict(zip(self.search.names, points.T, strict=True))
            found = search.run(np.full(count, self.lower[k]), np.full(count, self.upper[k]), inputs, self.samples)
            if (found.statuses == CODES[Status.UNBOUNDED]).any():
                return Status.UNBOUNDED
            points[:, k] = np.where(np.isnan(found.values), points[:, k], found.values)
        return points

    def maxima(self) -> list[JointMaximum]:
        points: np.ndarray | Status = (starts := self._starts())
        if not len(starts):
            return []
        if not self.search.concave and sum(map(len, self.samples.values())) <= _CHEAP_ROWS:
            points = self._sweep(starts)
        for _ in range(_ROUNDS):
            if isinstance(points, Status):
                return [JointMaximum(starts[0], points, proved=True)]
            climbs = [self._climb(point) for point in np.unique(points, axis=0)]
            climbs.sort(key=lambda climb: -self.value(climb[0]))
            best, direction = climbs[0]
            height = self.value(best)
            if not (self.search.concave and self.search.smooth and direction is None):
                points = self._sweep(best[None])
                if isinstance(points, Status) or self.value(points[0]) > height + 1e3 * _rounding(height):
                    continue
                if not self.search.smooth and self.value(points[0]) >= height - _rounding(height):
                    best = points[0]  # A search along a coordinate lands on a kink exactly.
            others = [
                JointMaximum(point, self._status(point)) for point, unfinished in climbs[1:] if unfinished is None
            ]
            return [self._judged(best, direction), *others]
        raise self._unconverged()

    @staticmethod
    def _unconverged() -> InputError:
        return InputError("The search for the joint maximum did not converge. Rescale the data, or use proper priors.")

    def _status(self, point: np.ndarray) -> Status:
        at_end = ((point == self.lower) | (point == self.upper)) & (self.lower < self.upper)
        return Status.BOUNDARY if at_end.any() else Status.INTERIOR

    def _judged(self, point: np.ndarray, direction: np.ndarray | None) -> JointMaximum:
        """`direction` is set where the climb ended without curvature along it: on a ridge, or on the way out."""
        if direction is None:
            return JointMaximum(point, self._status(point), proved=self.search.concave and self.search.smooth)
        height = self.value(point)
        reach = direction * (1 + np.abs(point).max()) / np.abs(direction).max()
        level = [
            self.value(point + size * reach) >= height - 1e3 * _rounding(height) for size in (10, -10, 1e-3, -1e-3)
        ]
        if level[0] != level[1]:
            return JointMaximum(point, Status.NO_MAXIMUM)
        if level[2] or level[3]:
            return JointMaximum(point, Status.NOT_UNIQUE)
        raise self._unconverged()

    def _climb(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        point, direction = self._newton(start) if self.search.smooth else self._simplex(start)
        # Far out, the gradient can round to zero. At a true maximum, going as far again loses height.
        floor = self.value(point) - 1e3 * _rounding(self.value(point))
        for onward in (point - start, point * (self.lower < self.upper)) if direction is None else ():
            if np.abs(onward).max() > 0.1 * (1 + np.abs(point).max()) and self.value(point + 10 * onward) >= floor:
                return point, onward
        return point, direction

    def _newton(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Climb, with coordinates held at the ends that they press against. Returns what `_judged` takes."""
        search, size, height = self.search, len(point), self.value(point)
        step = np.ones(size)
        for _ in range(_ITERATIONS):
            gradient, curvature = np.array([self._at(each, point) for each in search.gradient]), np.zeros((size, size))
            for (j, k), entry in search.hessian.items():
                curvature[j, k] = curvature[k, j] = -self._at(entry, point)
            free = ~(((point <= self.lower) & ~(gradient > 0)) | ((point >= self.upper) & ~(gradient < 0)))
            if not free.any():
                return point, None
            if not (np.isfinite(gradient[free]).all() and np.isfinite(curvature[np.ix_(free, free)]).all()):
                break
            widths = np.where(
                (diagonal := np.abs(np.diag(curvature))[free]) > 0, diagonal**-0.5, 1 + np.abs(point[free])
            )
            values, vectors = np.linalg.eigh(curvature[np.ix_(free, free)] * np.outer(widths, widths))
            pull, move = vectors.T @ (gradient[free] * widths), np.zeros(size)
            move[free] = widths * (vectors @ (pull / np.maximum(np.abs(values), 1e-13)))
            is_small = np.abs(move[free]) <= 1e-10 * np.minimum(widths, 1 + np.abs(point[free])) + 1e-14 * np.abs(
                point[free]
            )
            if is_small.all() or (values[0] < 1e-12 and np.abs(pull).max() < 1e-9):
                if values[0] >= 1e-12:
                    return np.clip(point + move, self.lower, self.upper), None
                step = np.zeros(size)
                step[free] = widths * vectors[:, 0]
                break
            trials = (np.clip(point + move / 2**k, self.lower, self.upper) for k in range(80))
            better = next((each for each in trials if self.value(each) >= height - _rounding(height)), None)
            if better is None or (better == point).all():
                return point, None if np.abs(pull).max() < 1e-5 else move
            point, step, height = better, better - point, self.value(better)
        return point, step

    def _simplex(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Nelder and Mead's method, which needs no derivatives, restarted until it gains nothing."""
        from scipy.optimize import minimize

        for size in (0.3, 1e-2, 0.1, 1e-4):
            steps = np.diag(size * (np.abs(point) + 1e-3) * (self.lower < self.upper))
            options = {
                "initial_simplex": [point, *(point + steps)],
                "xatol": 1e-11,
                "fatol": 1e-13,
                "maxfev": 300 * len(point),
            }
            point = minimize(lambda each: -self.value(each), point, method="Nelder-Mead", options=options).x
        return point, None
