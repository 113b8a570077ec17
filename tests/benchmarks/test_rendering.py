import numpy as np
import pytest

import symmap

MODELS = {
    "coin": "Binomial + Beta",
    "lambert": "x[i] ~ Poisson(r); r ~ LogNormal(m, sd=s)",
    "joint": "x[i] ~ Normal(mu, var=v); mu ~ Normal(m, var=v/k); v ~ InverseGamma(a, b)",
    "ridge": "y ~ MvNormal(X @ w, cov=s2*I); w ~ MvNormal(0, cov=t2*I)",
}


@pytest.mark.parametrize("name", MODELS)
def test_worked_latex(benchmark, name):
    def fresh():
        return (symmap.derive(MODELS[name]),), {}

    assert r"\ell" in benchmark.pedantic(lambda derivation: derivation.latex(steps=True), setup=fresh, rounds=10)


def test_summaries_of_a_known_family(benchmark):
    posterior, heads = symmap.derive(MODELS["coin"]).posterior, np.arange(100_000) % 101
    assert benchmark(posterior.summary, h=heads, n=100, a=2, b=2).proper.all()


def test_one_quadrature(benchmark):
    assert benchmark(symmap.derive(MODELS["lambert"]).posterior.summary, x=[3, 1, 4], m=0, s=1).proper


def test_quadrature_over_a_large_sample(benchmark):
    posterior = symmap.derive("x[i] ~ Cauchy(m, 1); m ~ Normal(0, sd=10)").posterior
    assert benchmark(posterior.summary, x=np.random.default_rng(0).standard_cauchy(100_000)).proper
