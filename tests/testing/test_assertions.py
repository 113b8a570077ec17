import numpy as np
import pytest

import symmap
from symmap.testing import assert_map

COUNTS = symmap.derive("x[i] ~ Poisson(lambda); lambda ~ Gamma(shape=a, rate=b)")


def unclipped(x, a, b):
    return (x.sum() + a - 1) / (len(x) + b)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: max(0, unclipped(x, a, b)),
        lambda n, xbar, a, b, unused=0: max(0, n * xbar + a - 1) / (n + b),
        lambda **values: max(0, unclipped(**values)),
    ],
)
def test_passes_a_right_function(function):
    assert assert_map(COUNTS, function, examples=30) is None


def test_finds_the_edge_and_shrinks():
    with pytest.raises(AssertionError, match=r"a=0.5, b=2, x=\[0(, 0)?\], unclipped returns -.*lambda=0.0 \(unbounded"):
        assert_map(COUNTS, unclipped)


def test_edges_can_be_left_out():
    assert assert_map(COUNTS, unclipped, statuses=["interior"], examples=30) is None


def test_reports_an_exception():
    with pytest.raises(AssertionError, match="raises ZeroDivisionError"):
        assert_map("Binomial + Beta", lambda h, n, a, b: h / 0, assume="a > 1")


def test_vectors_and_several_unknowns():
    ridge = "y ~ MultivariateNormal(X @ w, cov=I); w ~ MultivariateNormal(0, precision=lambda*I)"
    assert_map(ridge, lambda X, y, lambda_: np.linalg.solve(X.T @ X + lambda_ * np.eye(len(X.T)), X.T @ y), examples=20)
    flat = "x[i] ~ Normal(mu, var=v); mu ~ Flat(); v ~ Flat()"
    assert_map(flat, lambda x: {"mu": x.mean(), "v": x.var()}, examples=20)
    with pytest.raises(AssertionError):
        assert_map(flat, lambda x: (x.mean(), x.var(ddof=1)), statuses=["interior"])


def test_names_a_parameter_that_the_model_lacks():
    with pytest.raises(symmap.InputError, match="takes 'rate'"):
        assert_map(COUNTS, lambda x, a, rate: 0)
