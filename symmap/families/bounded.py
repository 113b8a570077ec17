"""Families on a bounded interval."""

from sympy import Expr, besseli, beta, cos, exp, log, pi, sqrt

from symmap.algebra.nodes import least
from symmap.families.declaration import POSITIVE_REALS, REALS, Domain, Family, Parameter
from symmap.families.parameters import SPREAD, TWO_SHAPES

_UNIT_INTERVAL = Domain(0, 1)
_LOWER = Parameter("lower", REALS, "0 a", aliases=("low", "min", "a"))
_UPPER = Parameter("upper", REALS, "theta b", aliases=("high", "max", "b"))


def _triangular_density(x: Expr, lower: Expr, mode: Expr, upper: Expr) -> Expr:
    sides = ((x - lower, mode - lower), (upper - x, upper - mode))
    return 2 / (upper - lower) * least(rise / width for rise, width in sides if width != 0)


FAMILIES = (
    Family(
        "Beta",
        TWO_SHAPES,
        _UNIT_INTERVAL,
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b, evaluate=False),
        scipy=lambda stats, a, b: stats.beta(a, b),
        moments=lambda a, b: (a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))),
    ),
    Family(
        "Kumaraswamy",
        TWO_SHAPES,
        _UNIT_INTERVAL,
        lambda x, a, b: a * b * x ** (a - 1) * (1 - x**a) ** (b - 1),
        survival=lambda x, a, b: (1 - x**a) ** b,
    ),
    Family(
        "LogitNormal",
        (Parameter("mu", REALS, "mu mu_0"), Parameter("sd", letters="sigma sigma_0", aliases=SPREAD[0].aliases)),
        _UNIT_INTERVAL,
        lambda x, mu, sd: exp(-((log(x / (1 - x)) - mu) ** 2) / sd**2 / 2) / (sqrt(2 * pi) * sd * x * (1 - x)),
        note="The parameters are those of logit x.",
    ),
    Family(
        "Uniform",
        (_LOWER, _UPPER),
        lambda lower, upper: (lower, upper),
        lambda x, lower, upper: 1 / (upper - lower),
        aliases=("Unif", "U"),
        ascending=lambda lower, upper: (lower, upper),
        survival=lambda x, lower, upper: (upper - x) / (upper - lower),
        scipy=lambda stats, lower, upper: stats.uniform(lower, upper - lower),
        moments=lambda lower, upper: ((lower + upper) / 2, (upper - lower) ** 2 / 12),
    ),
    Family(
        "LogUniform",
        (
            Parameter("lower", letters="l a", aliases=_LOWER.aliases),
            Parameter("upper", letters="u b", aliases=_UPPER.aliases),
        ),
        lambda lower, upper: (lower, upper),
        lambda x, lower, upper: 1 / (x * log(upper / lower)),
        aliases=("Reciprocal",),
        ascending=lambda lower, upper: (lower, upper),
        scipy=lambda stats, lower, upper: stats.loguniform(lower, upper),
    ),
    Family(
        "Triangular",
        (_LOWER, Parameter("mode", REALS, "mu c"), _UPPER),
        lambda lower, mode, upper: (lower, upper),
        _triangular_density,
        aliases=("Triang", "Triangle"),
        ascending=lambda lower, mode, upper: (lower, mode, upper),
        scipy=lambda stats, lower, mode, upper: stats.triang((mode - lower) / (upper - lower), lower, upper - lower),
    ),
    Family(
        "VonMises",
        (
            Parameter("mean", REALS, "mu mu_0", aliases=("mu", "loc")),
            Parameter("concentration", POSITIVE_REALS, "kappa kappa_0", aliases=("kappa",)),
        ),
        Domain(-pi, pi),
        lambda x, mean, kappa: exp(kappa * cos(x - mean)) / (2 * pi * besseli(0, kappa)),
        periodic=True,
        note="Angles are in radians. Data may be any angle; an estimate lies between -pi and pi.",
        scipy=lambda stats, mean, kappa: stats.vonmises(kappa, mean),
    ),
)
