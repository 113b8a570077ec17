import pytest
import sympy as sp

import symmap


def effect(model):
    return symmap.derive(model).prior_effect


@pytest.mark.parametrize(
    "model",
    ["Binomial + Beta", "Geometric + Beta", "Poisson + Gamma", "Exponential + Gamma", "Normal + Normal"],
)
def test_the_map_is_a_weighted_average_of_the_mle_and_the_priors_mode(model):
    derivation = symmap.derive(model)
    average, (mle,) = derivation.prior_effect.average, derivation.prior_effect.mle.values()
    prior = symmap.derive(derivation.model.split(";")[1])
    assert sp.cancel(average.weight + average.prior_weight) == 1
    assert sp.cancel(average.weight * mle + average.prior_weight * prior.formula - derivation.formula) == 0
    assert sp.cancel(average.prior_mode - prior.formula) == 0


@pytest.mark.parametrize(
    "model",
    [
        "x[i] ~ Poisson(r); r ~ Normal(m, sd=s)",
        "x[i] ~ Normal(0, sd=s); s ~ Jeffreys()",
        "x[i] ~ Normal(m, 1); m ~ Density(exp(m), -inf, inf)",
        "h ~ Binomial(n, p); p ~ Beta(0.5, 0.5)",
        "Uniform + Pareto",
    ],
)
def test_where_it_is_not_one(model):
    assert effect(model).average is None


def test_the_mle_is_free_of_the_priors_range():
    assert effect("x[i] ~ Exponential(rate=r); r ~ Uniform(1, 2)").mle == {"r": sp.Symbol("n") / sp.Symbol("sum_x")}
    assert effect("x[i] ~ Cauchy(m, 1); m ~ Normal(0, 1)").mle == {}


@pytest.mark.parametrize(
    ("model", "added"),
    [
        ("heads ~ Binomial(n, p); p ~ Beta(10, 10)", {"heads": "9", "n - heads": "9"}),
        ("Poisson + Gamma", {"sum_x": "a - 1", "n": "b"}),
        ("x[i] ~ Normal(mu, var=v); mu ~ Normal(m, var=v/k)", {"sum_x": "k*m", "n": "k"}),
        ("x[i] ~ Normal(0, var=v); v ~ InverseGamma(a, b)", {"sum_x2": "2*b", "n": "2*a + 2"}),
        ("c ~ Multinomial(n, p); p ~ Dirichlet(alpha)", {"c[k]": "alpha[k] - 1"}),
        ("x[i] ~ Poisson(r); r ~ Normal(m, sd=s)", {}),
    ],
)
def test_pseudo_observations(model, added):
    found = effect(model).pseudo_observations
    assert {symmap.text(total): symmap.text(amount) for total, amount in found.items()} == added


@pytest.mark.parametrize(
    ("model", "kind", "strength", "against_squares"),
    [
        ("y[i] ~ Normal(w*t[i], sd=s); w ~ Normal(m, sd=tau)", "L2", "1/(2*tau**2)", "s**2/tau**2"),
        ("x[i] ~ Normal(w, var=v); w ~ Laplace(0, scale=b)", "L1", "1/b", "2*v/b"),
        ("y ~ MvNormal(X @ w, cov=s2*I); w ~ MvNormal(0, cov=t2*I)", "L2", "1/(2*t2)", "s2/t2"),
        ("y ~ MvNormal(X @ w, cov=s2*I); w ~ Laplace(0, scale=b)", "L1", "1/b", "2*s2/b"),
        ("y[i] ~ Bernoulli(sigmoid(w*t[i])); w ~ Density(exp(-c*w^2), -inf, inf)", "L2", "c", "None"),
        ("x[i] ~ Normal(w, sd=s[i]); w ~ Normal(0, 1)", "L2", "1/2", "None"),
        ("Poisson + Gamma", None, "1", "None"),
    ],
)
def test_the_prior_as_a_penalty(model, kind, strength, against_squares):
    (penalty,) = effect(model).penalties
    assert (penalty.kind, str(penalty.strength), str(penalty.against_squares)) == (kind, strength, against_squares)
