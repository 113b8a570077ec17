"""Each timing includes the derivation."""

import pytest

import symmap

COIN = "h ~ Binomial(n, theta); theta ~ Beta(a, b)"
RIDGE = "y ~ MultivariateNormal(X @ w, cov=I); w ~ MultivariateNormal(0, precision=lambda*I)"


@pytest.mark.parametrize(
    ("model", "claim", "outcome"),
    [
        (COIN, r"\hat\theta = \frac{h + a - 1}{n + a + b - 2}", "correct"),
        (COIN, r"\hat\theta = \frac{h + a}{n + a + b}", "wrong"),
        (COIN, r"\hat\theta = \frac{h + a - 1}{n + h + a + b - 2}", "wrong"),
        (RIDGE, r"X^\top (X X^\top + \lambda I)^{-1} y", "correct"),
    ],
    ids=["right", "diagnosed", "undiagnosed", "matrix"],
)
def test_claim(benchmark, model, claim, outcome):
    assert benchmark(lambda: symmap.derive(model).check(claim)).outcome == outcome


def test_worked_derivation(benchmark):
    document = symmap.derive(COIN).latex(steps=True)
    assert benchmark(lambda: symmap.derive(COIN).check_steps(document)).outcome == "correct"
