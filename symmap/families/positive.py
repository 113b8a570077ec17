"""Families of positive numbers."""

from sympy import Expr, atan, beta, erfc, exp, gamma, log, oo, pi, sqrt, uppergamma

from symmap.families.declaration import POSITIVE_REALS, REALS, Family, Parameter
from symmap.families.parameters import (
    DEGREES_OF_FREEDOM,
    RATE_OR_SCALE,
    SCALE,
    SD,
    SHAPE,
    SPREAD,
    TWO_SHAPES,
    VARIANCE,
)


def _gamma_density(x: Expr, shape: Expr, rate: Expr) -> Expr:
    return rate**shape / gamma(shape, evaluate=False) * x ** (shape - 1) * exp(-rate * x)


def _inverse_gamma_density(x: Expr, shape: Expr, scale: Expr) -> Expr:
    return scale**shape / gamma(shape, evaluate=False) * x ** (-shape - 1) * exp(-scale / x)


FAMILIES = (
    Family(
        "Exponential",
        (RATE_OR_SCALE,),
        POSITIVE_REALS,
        lambda x, rate: rate * exp(-rate * x),
        aliases=("Exp", "Expon"),
        survival=lambda x, rate: exp(-rate * x),
    ),
    Family(
        "Gamma",
        (SHAPE, RATE_OR_SCALE),
        POSITIVE_REALS,
        _gamma_density,
        survival=lambda x, shape, rate: uppergamma(shape, rate * x, evaluate=False) / gamma(shape, evaluate=False),
    ),
    Family(
        "InverseGamma",
        (SHAPE, Parameter("scale", letters="beta b", aliases=("beta",))),
        POSITIVE_REALS,
        _inverse_gamma_density,
        aliases=("InvGamma",),
    ),
    Family(
        "ChiSquared",
        (DEGREES_OF_FREEDOM,),
        POSITIVE_REALS,
        lambda x, df: x ** (df / 2 - 1) * exp(-x / 2) / (2 ** (df / 2) * gamma(df / 2, evaluate=False)),
        aliases=("ChiSquare", "Chi2", "ChiSq"),
    ),
    Family(
        "ScaledInverseChiSquared",
        (DEGREES_OF_FREEDOM, Parameter("scale", letters="tau2")),
        POSITIVE_REALS,
        lambda x, df, scale: _inverse_gamma_density(x, df / 2, df * scale / 2),
        aliases=("ScaledInvChiSquared", "ScaledInvChiSquare", "ScaledInvChi2"),
        note="The scale is in the units of x: a variance, not its root.",
    ),
    Family(
        "LogNormal",
        (Parameter("mu", REALS, "mu mu_0", aliases=("meanlog",)), SPREAD),
        POSITIVE_REALS,
        lambda x, mu, var: exp(-((log(x) - mu) ** 2) / var / 2) / (x * sqrt(2 * pi * var)),
        aliases=("LogNorm",),
        survival=lambda x, mu, var: erfc((log(x) - mu) / sqrt(2 * var)) / 2,
        note="The parameters are those of log x.",
    ),
    Family(
        "HalfNormal",
        ((SD, VARIANCE),),
        POSITIVE_REALS,
        lambda x, var: 2 * exp(-(x**2) / var / 2) / sqrt(2 * pi * var),
        aliases=("HalfNorm",),
        survival=lambda x, var: erfc(x / sqrt(2 * var)),
    ),
    Family(
        "HalfCauchy",
        (SCALE,),
        POSITIVE_REALS,
        lambda x, scale: 2 / (pi * scale * (1 + x**2 / scale**2)),
        survival=lambda x, scale: 1 - 2 * atan(x / scale) / pi,
    ),
    Family(
        "Rayleigh",
        (SCALE,),
        POSITIVE_REALS,
        lambda x, scale: x / scale**2 * exp(-(x**2) / scale**2 / 2),
        survival=lambda x, scale: exp(-(x**2) / scale**2 / 2),
    ),
    Family(
        "Maxwell",
        (SCALE,),
        POSITIVE_REALS,
        lambda x, scale: sqrt(2 / pi) * x**2 / scale**3 * exp(-(x**2) / scale**2 / 2),
    ),
    Family(
        "Weibull",
        (SHAPE, Parameter("scale", letters="lambda s")),
        POSITIVE_REALS,
        lambda x, shape, scale: shape / scale * (x / scale) ** (shape - 1) * exp(-((x / scale) ** shape)),
        survival=lambda x, shape, scale: exp(-((x / scale) ** shape)),
    ),
    Family(
        "Pareto",
        (Parameter("minimum", letters="x_m m", aliases=("min", "xm", "x_m", "scale")), SHAPE),
        lambda minimum, shape: (minimum, oo),
        lambda x, minimum, shape: shape / x * (x / minimum) ** -shape,
        survival=lambda x, minimum, shape: (x / minimum) ** -shape,
    ),
    Family(
        "Lomax",
        (SHAPE, SCALE),
        POSITIVE_REALS,
        lambda x, shape, scale: shape / scale * (1 + x / scale) ** (-shape - 1),
        survival=lambda x, shape, scale: (1 + x / scale) ** -shape,
    ),
    Family(
        "InverseGaussian",
        (
            Parameter("mean", letters="mu m", aliases=("mu",)),
            Parameter("shape", letters="lambda a", aliases=("lambda",)),
        ),
        POSITIVE_REALS,
        lambda x, mean, shape: sqrt(shape / (2 * pi * x**3)) * exp(-shape * (x - mean) ** 2 / (2 * mean**2 * x)),
        aliases=("InvGaussian", "InvGauss", "Wald"),
    ),
    Family(
        "BetaPrime",
        TWO_SHAPES,
        POSITIVE_REALS,
        lambda x, a, b: x ** (a - 1) * (1 + x) ** (-a - b) / beta(a, b, evaluate=False),
    ),
)
