"""Functions that databases lack, from arithmetic. `step` stores a value in a column, and returns its symbol."""

from collections.abc import Callable

import sympy as sp

from symmap.algebra.nodes import least
from symmap.program.stable import Ordered, Select

Step = Callable[[str, sp.Expr], sp.Expr]


def _exp(power: sp.Expr) -> sp.Expr:
    """Zero also for NULL, which is what the logarithm of zero gives."""
    return Select(Ordered(power, 700), sp.exp(power), 0)


def wright_omega(step: Step, argument: sp.Expr) -> sp.Expr:
    """W(exp(y)) is exp(u), where exp(u) + u = y. That is convex in u, so Newton's method converges from above."""
    y = step("y", argument)
    u = step("log_w", Select(Ordered(y, -1), sp.log(y), y))
    for _ in range(6):
        u = step("log_w", Ordered(u, -Ordered(sp.exp(u), u, -y) / Ordered(sp.exp(u), 1)))
    return _exp(u)


def lambert_of_negative(step: Step, argument: sp.Expr, branch: sp.Expr) -> sp.Expr:
    """W(-exp(y)) is -exp(u), where exp(u) - 1 - u = -1 - y, with u >= 0 on branch -1 and u <= 0 on branch 0."""
    excess = step("excess", Select(gap := Ordered(-1, -argument), gap, Select(Ordered(1, -gap), 0, sp.nan)))
    root = sp.sqrt(2) * sp.sqrt(excess)
    u = step("log_w", sp.log(1 + excess + root) if branch else Ordered(-excess, -least([root, sp.S.One])))
    for _ in range(6):
        slope = Ordered(sp.exp(u), -1)
        # At the branch point the slope vanishes, and the start is already exact.
        u = step("log_w", Select(Ordered(excess, -sp.Rational(1, 10**15)), u - Ordered(slope, -u, -excess) / slope, u))
    return -_exp(u)


def log_gamma(step: Step, argument: sp.Expr) -> sp.Expr:
    """Stirling's series at x + 12, brought back by Gamma(x + 1) = x*Gamma(x)."""
    x = step("x", argument)
    z = step("z", x + 12)
    series = (sp.bernoulli(k) / (k * (k - 1) * z ** (k - 1)) for k in range(2, 14, 2))
    stirling = Ordered((z - sp.S.Half) * sp.log(z), -z, sp.log(2 * sp.pi) / 2, *series)
    return Ordered(stirling, *(-sp.log(x + k) for k in range(12)))


EXPANSIONS: dict[str, Callable[..., sp.Expr]] = {
    "WrightOmega": wright_omega,
    "LambertOfNegative": lambert_of_negative,
    "loggamma": log_gamma,
}
