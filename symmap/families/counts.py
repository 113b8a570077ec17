"""Families of whole numbers."""

from sympy import beta, binomial, exp, factorial, gamma, lowergamma

from symmap.algebra.nodes import greatest, least
from symmap.families.declaration import COUNTS, INTEGERS, NONNEGATIVE_REALS, Domain, Family, Parameter
from symmap.families.parameters import PROBABILITY, TWO_SHAPES

_TRIALS = Parameter("n", COUNTS, "n N", aliases=("trials", "size"))

FAMILIES = (
    Family(
        "Bernoulli",
        (PROBABILITY,),
        Domain(0, 1),
        lambda x, p: p**x * (1 - p) ** (1 - x),
        discrete=True,
        aliases=("Bern",),
        scipy=lambda stats, p: stats.bernoulli(p),
        moments=lambda p: (p, p * (1 - p)),
    ),
    Family(
        "Binomial",
        (_TRIALS, PROBABILITY),
        lambda n, p: (0, n),
        lambda x, n, p: binomial(n, x, evaluate=False) * p**x * (1 - p) ** (n - x),
        discrete=True,
        aliases=("Bin", "Binom"),
        scipy=lambda stats, n, p: stats.binom(n, p),
        moments=lambda n, p: (n * p, n * p * (1 - p)),
    ),
    Family(
        "Geometric",
        (PROBABILITY,),
        Domain(1),
        lambda x, p: p * (1 - p) ** (x - 1),
        discrete=True,
        aliases=("Geom",),
        survival=lambda x, p: (1 - p) ** x,
        note="Counts the trials up to and including the first success.",
        scipy=lambda stats, p: stats.geom(p),
        moments=lambda p: (1 / p, (1 - p) / p**2),
    ),
    Family(
        "GeometricFailures",
        (PROBABILITY,),
        COUNTS,
        lambda x, p: p * (1 - p) ** x,
        discrete=True,
        survival=lambda x, p: (1 - p) ** (x + 1),
        note="Counts the failures before the first success.",
        scipy=lambda stats, p: stats.geom(p, loc=-1),
        moments=lambda p: ((1 - p) / p, (1 - p) / p**2),
    ),
    Family(
        "NegativeBinomial",
        (Parameter("r"), PROBABILITY),
        COUNTS,
        lambda x, r, p: gamma(x + r) / (factorial(x) * gamma(r, evaluate=False)) * p**r * (1 - p) ** x,
        discrete=True,
        aliases=("NegBin", "NegBinom", "NegBinomial", "NB"),
        note="Counts the failures before success number r.",
        scipy=lambda stats, r, p: stats.nbinom(r, p),
        moments=lambda r, p: (r * (1 - p) / p, r * (1 - p) / p**2),
    ),
    Family(
        "Poisson",
        (Parameter("rate", NONNEGATIVE_REALS, "lambda mu", aliases=("lambda", "mean", "mu")),),
        COUNTS,
        lambda x, rate: rate**x * exp(-rate) / factorial(x),
        discrete=True,
        aliases=("Pois", "Poi"),
        survival=lambda x, rate: lowergamma(x + 1, rate, evaluate=False) / factorial(x, evaluate=False),
        scipy=lambda stats, rate: stats.poisson(rate),
        moments=lambda rate: (rate, rate),
    ),
    Family(
        "DiscreteUniform",
        (Parameter("lower", INTEGERS, "1 a", ("low", "min")), Parameter("upper", INTEGERS, "K b", ("high", "max"))),
        lambda lower, upper: (lower, upper),
        lambda x, lower, upper: 1 / (upper - lower + 1),
        discrete=True,
        ascending=lambda lower, upper: (lower, upper),
        scipy=lambda stats, lower, upper: stats.randint(lower, upper + 1),
        moments=lambda lower, upper: ((lower + upper) / 2, ((upper - lower + 1) ** 2 - 1) / 12),
    ),
    Family(
        "Hypergeometric",
        (Parameter("population", COUNTS, "M"), Parameter("successes", COUNTS, "K"), Parameter("draws", COUNTS, "m")),
        lambda size, marked, draws: (greatest([0 * size, draws + marked - size]), least([marked, draws])),
        lambda x, size, marked, draws: (
            binomial(marked, x, evaluate=False)
            * binomial(size - marked, draws - x, evaluate=False)
            / binomial(size, draws, evaluate=False)
        ),
        discrete=True,
        aliases=("Hypergeom",),
        ascending=lambda size, marked, draws: (greatest([marked, draws]), size),
        scipy=lambda stats, size, marked, draws: stats.hypergeom(size, marked, draws),
    ),
    Family(
        "BetaBinomial",
        (_TRIALS, *TWO_SHAPES),
        lambda n, a, b: (0, n),
        lambda x, n, a, b: binomial(n, x, evaluate=False) * beta(x + a, n - x + b) / beta(a, b, evaluate=False),
        discrete=True,
        aliases=("BetaBinom",),
        scipy=lambda stats, n, a, b: stats.betabinom(n, a, b),
        moments=lambda n, a, b: (n * a / (a + b), n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))),
    ),
)
