"""A tabulated posterior as a frozen `scipy.stats` distribution."""

from typing import Any

import numpy as np
from scipy import stats

from symmap.posterior.density import Curve
from symmap.posterior.quadrature import Points, Tabulated


def frozen(curve: Curve, tabulated: Tabulated) -> Any:
    if len(curve.options):
        (points,) = tabulated.parts
        assert isinstance(points, Points)
        return stats.rv_discrete(name="posterior", values=(points.points, points.masses / points.masses.sum()))()
    whole = curve.density.range.integer

    # SciPy makes a new instance when it freezes one, so the class itself must hold the tables.
    class Posterior(stats.rv_discrete if whole else stats.rv_continuous):  # type: ignore[misc]
        @np.errstate(all="ignore")
        def _logpdf(self, points: np.ndarray) -> np.ndarray:
            return curve(np.asarray(points, dtype=float)) - tabulated.log_mass

        def _pdf(self, points: np.ndarray) -> np.ndarray:
            return np.exp(self._logpdf(points))

        _pmf = _pdf

        @np.errstate(all="ignore")
        def _cdf(self, points: np.ndarray) -> np.ndarray:
            points = np.floor(points) + 0.5 if whole else points
            return tabulated.cdf(np.ravel(points)).reshape(np.shape(points))

        @np.errstate(all="ignore")
        def _ppf(self, shares: np.ndarray) -> np.ndarray:
            points = tabulated.ppf(np.ravel(shares)).reshape(np.shape(shares))
            return np.rint(points) if whole else points

        @np.errstate(all="ignore")
        def _stats(self) -> tuple[Any, ...]:
            mean = tabulated.moment(1, 0)
            return mean, tabulated.moment(2, mean) if np.isfinite(mean) else abs(mean), None, None

    return Posterior(a=curve.lower, b=curve.upper, name="posterior")()
