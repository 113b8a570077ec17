"""The global maximum of a log-density in one unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import sympy as sp

from symmap.numeric.climb import Peaks, climb, foothold, heights, horizon, is_blurred
from symmap.numeric.evaluate import CHUNK, Samples
from symmap.numeric.floats import HUGE, TINY, rank, unrank
from symmap.numeric.isolate import isolate
from symmap.numeric.landscape import Formulas, Landscape
from symmap.numeric.lenses import Lens, lenses
from symmap.status import CODES, Status


@dataclass(frozen=True)
class Maxima:
    """One entry for each problem."""

    values: np.ndarray
    """The maximiser, or NaN where the status has none."""
    statuses: np.ndarray
    """Positions in `STATUSES`; invalid where the density is zero on the whole range."""
    proved: np.ndarray
    """False where the bounds ran over budget, so that the answer rests on a search of points."""
    ties: dict[int, tuple[float, ...]]
    """For a problem with several maxima: the tied points, a plateau's two ends, or the poles."""
    heights: np.ndarray
    """A lower and an upper bound on each supremum."""
    blurred: np.ndarray
    """True where rounding in the score leaves an interior maximiser unsure in its first nine digits."""


@dataclass(frozen=True)
class _Candidates:
    """Peaks with their places as the caller knows them, and bounds on their heights."""

    peaks: Peaks
    left: np.ndarray
    right: np.ndarray
    inside: np.ndarray
    """A float at which to evaluate each."""
    heights: np.ndarray


class Search:
    """Maximises `objective`, a log-density, where it is real and every constraint is nonnegative.

    `unimodal` promises that the score changes sign at most once, from + to -. `integer` restricts the unknown to
    whole numbers. A search keeps nothing between runs, so threads may share it.
    """

    def __init__(
        self,
        objective: sp.Expr,
        unknown: sp.Symbol,
        *,
        unimodal: bool = False,
        integer: bool = False,
        constraints: Sequence[sp.Expr] = (),
    ) -> None:
        self._formulas = Formulas(objective, unknown, constraints)
        self._unimodal = unimodal
        self._integer = integer
        self._magnified = {
            lens: cache(partial(_through, lens, objective, unknown, constraints))
            for lens in (() if integer else lenses(objective, unknown))
        }

    def run(
        self, lower: np.ndarray, upper: np.ndarray, inputs: Mapping[str, np.ndarray], samples: Mapping[str, np.ndarray]
    ) -> Maxima:
        """Solve a problem for each entry of `lower`, `upper` and the `inputs`. All share the `samples`."""
        count = len(lower)
        maxima = Maxima(
            values=np.full(count, np.nan),
            statuses=np.full(count, CODES[Status.INVALID], np.int8),
            proved=np.ones(count, bool),
            ties={},
            heights=np.full((2, count), -np.inf),
            blurred=np.zeros(count, bool),
        )
        with np.errstate(all="ignore"):
            land = self._landscape(np.asarray(lower, float), np.asarray(upper, float), inputs, samples)
            valid = (land.lower <= land.upper) & (land.lower < np.inf) & (land.upper > -np.inf)
            for values in land.constants.values():
                valid &= ~np.isnan(values)
            problems = np.flatnonzero(valid)
            for start in range(0, len(problems), CHUNK):
                chunk = problems[start : start + CHUNK]
                part, found, maxima.proved[chunk] = self._candidates(land[chunk])
                own = {name: np.broadcast_to(values, count)[chunk] for name, values in inputs.items()}
                maxima.proved[chunk[self._look_closer(part, found, own, samples)]] = False
                self._choose(part, found, chunk, maxima)
        return maxima

    def _landscape(
        self, lower: np.ndarray, upper: np.ndarray, inputs: Mapping[str, np.ndarray], samples: Mapping[str, np.ndarray]
    ) -> Landscape:
        formulas, rows = self._formulas, Samples(samples)
        scope = {symbol: np.asarray(inputs[symbol.name], float).reshape(1, -1, 1) for symbol in formulas.inputs}
        constants = {
            name: np.broadcast_to(function(scope, rows).ravel(), lower.shape)
            for name, function in formulas.constants.items()
        }
        if self._integer:
            lower, upper = np.ceil(lower), np.floor(upper)
        return Landscape(formulas, constants, Samples({name: samples[name] for name in formulas.columns}), lower, upper)

    def _candidates(self, given: Landscape) -> tuple[Landscape, _Candidates, np.ndarray]:
        """The landscape up to its horizons, its candidates, and whether they are proved to hold each maximum."""
        lower, upper = horizon(given, given.lower, given.upper), horizon(given, given.upper, given.lower)
        land = replace(given, lower=lower, upper=upper)
        peaks, proved = self._peaks(land)
        if self._integer:
            peaks = _whole_neighbours(land, peaks)

        def extended(points: np.ndarray, k: np.ndarray) -> np.ndarray:
            """Points as the caller knows them: the horizon is infinity, and the floats next to 0 are 0."""
            ends = [points == lower[k], points == upper[k], np.abs(points) <= TINY]
            return np.select(ends, [given.lower[k], given.upper[k], 0.0], points)

        left, right = extended(peaks.left, peaks.problem), extended(peaks.right, peaks.problem)
        remote = np.isinf(left) & (left == right)
        inside = np.where(left == right, peaks.left, np.clip(1.0, peaks.left, peaks.right))
        bounds = heights(land[peaks.problem], inside, remote)
        # Growth up to a horizon that rounding has drawn in may yet turn, beyond it.
        proved[peaks.problem[remote & (bounds[0] == np.inf) & (np.abs(inside) < HUGE)]] = False
        if self._integer:  # An integer has no neighbourhood whose limit could stand in for it.
            empty = ~remote & ~(land[peaks.problem].height(inside) > -np.inf)
            bounds[:, empty] = -np.inf
            overflowed = ~remote & (bounds[0] == np.inf)  # Nor has a probability a pole.
            bounds[:, overflowed], proved[peaks.problem[overflowed]] = np.finfo(float).max, False
        return land, _Candidates(peaks, left, right, inside, bounds), proved

    def _look_closer(
        self, land: Landscape, found: _Candidates, inputs: Mapping[str, np.ndarray], samples: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """Follow each candidate that still rises at a lens's last float. Returns the problems left unproved."""
        peaks, unproved = found.peaks, [np.empty(0, int)]
        for lens, search in self._magnified.items():
            near = np.flatnonzero(lens.covers(found.inside) & (found.left == found.right))
            near = near[lens.rises(land[peaks.problem[near]])]
            if not len(near):
                continue
            own = {name: values[peaks.problem[near]] for name, values in inputs.items()}
            closer = search().run(np.full(len(near), lens.first_depth), np.full(len(near), np.inf), own, samples)
            turns = closer.proved & (closer.statuses == CODES[Status.INTERIOR])
            seen = turns | closer.proved & (closer.statuses == CODES[Status.NO_MAXIMUM])
            found.heights[:, near[seen]] = closer.heights[:, seen]
            found.left[near] = found.right[near] = lens.place(np.where(turns, closer.values, np.inf))
            peaks.at_edge[near], peaks.on_slope[near] = ~turns, False
            unproved.append(peaks.problem[near[~closer.proved]])
        return np.concatenate(unproved)

    def _choose(self, land: Landscape, found: _Candidates, problems: np.ndarray, maxima: Maxima) -> None:
        """Fill in the entries of `maxima` for these problems."""
        peaks, left, right, inside, (least, most) = found.peaks, found.left, found.right, found.inside, found.heights
        remote = np.isinf(left) & (left == right)
        winners = _winners(peaks, least, most, remote)
        maxima.heights[:, problems[peaks.problem[winners]]] = found.heights[:, winners]
        status = np.select(
            [remote, least == np.inf, left < right, peaks.at_edge],
            [CODES[kind] for kind in (Status.NO_MAXIMUM, Status.UNBOUNDED, Status.NOT_UNIQUE, Status.BOUNDARY)],
            CODES[Status.INTERIOR],
        )

        alone = (np.bincount(peaks.problem[winners])[peaks.problem[winners]] == 1) & (left == right)[winners]
        single, shared = winners[alone], winners[~alone]
        # A point on a slope wins only if the height of the true peak was lost to rounding.
        doubtful = single[(peaks.on_slope & ~peaks.at_edge & ~remote & (least < np.inf))[single]]
        slopes = land[peaks.problem[doubtful]].bounds(land.formulas.slope, peaks.left[doubtful])
        maxima.proved[problems[peaks.problem[doubtful[slopes[0] * slopes[1] > 0]]]] = False
        maxima.statuses[problems[peaks.problem[single]]] = status[single]
        maxima.values[problems[peaks.problem[single]]] = np.where(remote, np.nan, left)[single]
        if not self._integer:
            smooth = winners[(status[winners] == CODES[Status.INTERIOR]) & (np.abs(left[winners]) > TINY)]
            maxima.blurred[problems[peaks.problem[smooth]]] = is_blurred(land[peaks.problem[smooth]], inside[smooth])

        shared = shared[np.lexsort((left[shared], peaks.problem[shared]))]
        for tied in np.split(shared, np.flatnonzero(np.diff(peaks.problem[shared])) + 1) if len(shared) else ():
            problem, pole = int(problems[peaks.problem[tied[0]]]), least[tied[0]] == np.inf
            if not (pole or self._integer or (left < right)[tied].any()):
                tied = tied[_distinct(land[peaks.problem[tied]], inside[tied], least[tied], peaks.at_edge[tied])]
            points = tuple(sorted({*left[tied].tolist(), *right[tied].tolist()}))
            if remote[tied[0]]:
                maxima.statuses[problem] = CODES[Status.NO_MAXIMUM]
            elif len(points) == 1:
                maxima.statuses[problem], maxima.values[problem] = status[tied[0]], points[0]
            else:
                maxima.statuses[problem] = CODES[Status.UNBOUNDED if pole else Status.NOT_UNIQUE]
                maxima.ties[problem] = points

    def _peaks(self, land: Landscape) -> tuple[Peaks, np.ndarray]:
        """Local maxima that include the global ones, and for each problem whether that is proved."""
        problem, left, right = np.arange(len(land.lower)), rank(land.lower), rank(land.upper)
        proved = np.ones(len(problem), dtype=bool)
        hard = np.isnan(land.slope(unrank(foothold(land, left, right)))) if self._unimodal else proved.copy()
        if hard.any():
            boxes, proved[hard] = isolate(land[hard], integer=self._integer)
            problem = np.concatenate([problem[~hard], problem[hard][boxes.problem]])
            left, right = np.concatenate([left[~hard], boxes.left]), np.concatenate([right[~hard], boxes.right])
        return climb(land[problem], problem, left, right), proved


def _through(lens: Lens, objective: sp.Expr, unknown: sp.Symbol, constraints: Sequence[sp.Expr]) -> Search:
    magnified = [lens.magnified(each, unknown) for each in (objective, *constraints)]
    return Search(magnified[0], unknown, constraints=magnified[1:])


def _winners(peaks: Peaks, least: np.ndarray, most: np.ndarray, remote: np.ndarray) -> np.ndarray:
    """The peaks that no other certainly beats.

    Among those, a true peak goes before a finite limit at infinity, which is not attained, and that before a point
    on a slope. Growth without bound towards infinity goes before everything.
    """
    best = np.full(peaks.problem.max() + 1, -np.inf)
    np.fmax.at(best, peaks.problem, least)
    unbeaten = (most >= best[peaks.problem]) & (most > -np.inf)
    pole = least == np.inf
    precedence = unbeaten * np.select([remote & pole, remote, peaks.on_slope & ~pole], [4, 2, 1], 3)
    first = np.zeros(len(best), dtype=int)
    np.maximum.at(first, peaks.problem, precedence)
    return np.flatnonzero(unbeaten & (precedence == first[peaks.problem]))


def _distinct(land: Landscape, points: np.ndarray, least: np.ndarray, at_edge: np.ndarray) -> list[int]:
    """One index for each summit among tied points in order: two are on one summit unless the height dips between."""
    between = points[:-1] + 0.382 * np.diff(points)
    gaps = land[np.arange(len(between))]
    dips = (gaps.bounds(land.formulas.height, between)[1] < least.max()) | ~gaps.allows(between)
    summits = np.split(np.arange(len(points)), np.flatnonzero(dips) + 1)
    return [max(summit, key=lambda k: (at_edge[k], least[k])) for summit in summits]


def _whole_neighbours(land: Landscape, peaks: Peaks) -> Peaks:
    """The integers beside each peak: a maximum over the integers is within 1 of a local maximum over the reals."""
    first, last = np.ceil(peaks.left), np.floor(peaks.right)
    plateau = first <= last
    below, above = np.where(plateau, first, np.floor(peaks.left)), np.where(plateau, last, np.ceil(peaks.right))

    land = land[peaks.problem]
    empty = (first == last) & ~(land.height(first) > -np.inf)  # The peak is only a limit, so its neighbours compete.
    plateau &= ~empty
    below, above = np.maximum(below - empty, land.lower), np.minimum(above + empty, land.upper)

    # Far from 0 the two heights differ by less than their rounding errors, but the score's integral still tells.
    nodes, weights = np.polynomial.legendre.leggauss(12)
    gain = np.zeros((2, len(below)))
    heights = land.bounds(land.formulas.height, np.array([below, above]))
    close = (
        (above == below + 1)
        & np.isfinite(heights).all(axis=(0, 1))
        & (heights[0].max(axis=0) <= heights[1].min(axis=0))
    )
    close &= land.allows(below) & land.allows(above) & (land.bounds(land.formulas.kinks, below, above)[1] == 0)
    gain[:, close] = weights @ land[close].bounds(land.formulas.slope, below[close] + (nodes[:, None] + 1) / 2)
    below, above = np.where(gain[0] > 0, above, below), np.where(gain[1] < 0, below, above)

    left = np.concatenate([below, np.where(plateau, below, above)])
    right = np.concatenate([np.where(plateau, above, below), above])
    both = Peaks(np.tile(peaks.problem, 2), left, right, np.zeros(len(left), bool), np.tile(peaks.on_slope, 2))
    return both.where(np.concatenate([np.ones(len(below), bool), ~plateau & (below < above)]))
