import numpy as np
import pytest
import sympy as sp
from scipy import stats

import symmap
from symmap.families import POSITIVE_REALS, Family, Parameter, declared, register, registry


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("Binomial + Beta", "Beta(a=h + a, b=n - h + b)"),
        ("Binomial + Flat", "Beta(a=h + 1, b=n - h + 1)"),
        ("Binomial + Jeffreys", "Beta(a=h + 1/2, b=n - h + 1/2)"),
        ("x[i] ~ Poisson(r); r ~ Exponential(rate=b)", "Gamma(shape=sum_x + 1, rate=n + b)"),
        ("x[i] ~ Poisson(r); r ~ Gamma(k, scale=s)", "Gamma(shape=sum_x + k, rate=n + 1/s)"),
        ("x ~ Normal(mu, var=v); mu ~ Normal(m, var=t)", "Normal(mean=(t*x + v*m)/(v + t), var=v*t/(v + t))"),
        ("x[i] ~ Normal(0, var=v); v ~ Jeffreys()", "InverseGamma(shape=n/2, scale=sum_x2/2)"),
        (
            "x[i] ~ Normal(0, var=v); v ~ ScaledInvChi2(nu, s)",
            "ScaledInverseChiSquared(df=n + nu, scale=(sum_x2 + nu*s)/(n + nu))",
        ),
        ("Uniform + Pareto", "Pareto(minimum=max(max_x, m), shape=n + a)"),
        ("x[i] ~ Uniform(t, t + 1); t ~ Flat()", "Uniform(lower=max_x - 1, upper=min_x)"),
        ("x ~ StudentT(nu, m, s); m ~ Flat()", "StudentT(df=nu, loc=x, scale=s)"),
        ("x ~ Laplace(m, s); m ~ Flat()", "Laplace(loc=x, scale=s)"),
        ("h ~ Binomial(n, p); p ~ Truncated(Beta(a, b), 0.2, 0.6)", "Beta(a=h + a, b=n - h + b) on [0.2, 0.6]"),
        ("x ~ Normal(mu, 1); mu ~ Exponential(rate=b)", "Normal(mean=x - b, var=1) on [0, inf]"),
        ("x ~ Weibull(k, s)", "Weibull(shape=k, scale=s)"),
        ("c ~ Multinomial(n, p); p ~ Dirichlet(alpha)", "Dirichlet(alpha=c[k] + alpha[k])"),
        ("x[i] ~ Poisson(r); r ~ LogNormal(m, sd=s)", "of no known family"),
        ("x[i] ~ Normal(0, sd=s); s ~ Gamma(a, b)", "of no known family"),
        ("x[i] ~ Cauchy(m, 1); m ~ Flat()", "of no known family"),
    ],
)
def test_the_family_and_its_parameters(model, expected):
    assert repr(symmap.derive(model).posterior) == f"<Posterior {expected}>"


def test_a_change_of_scale_leaves_the_posterior_alone():
    h, a = sp.symbols("h a")
    assert symmap.derive("Binomial + Beta", on="logit").posterior.parameters["a"] == h + a


def test_symbolic_moments_and_when_they_are_finite():
    h, n, a, b, total = sp.symbols("h n a b sum_x2")
    coin = symmap.derive("Binomial + Beta").posterior
    assert coin.mean == (h + a) / (n + a + b)
    assert coin.variance.subs({h: 7, n: 10, a: 2, b: 2}) == sp.Rational(45, 14**2 * 15)
    heavy = symmap.derive("x[i] ~ Normal(0, var=v); v ~ Jeffreys()").posterior
    assert [heavy.mean.subs({n: size, total: 6}) for size in (1, 5)] == [sp.oo, 2]
    assert heavy.condition == (total > 0)
    assert symmap.derive("x ~ Cauchy(m, 1); m ~ Flat()").posterior.mean is sp.nan


def test_each_conditional_of_a_joint_posterior():
    posterior = symmap.derive("x[i] ~ Normal(mu, var=v); mu ~ Normal(m, sd=s); v ~ InverseGamma(a, b)").posterior
    assert posterior.family is None
    assert {name: each.family.name for name, each in posterior.conditionals.items()} == {
        "mu": "Normal",
        "v": "InverseGamma",
    }


def test_a_registered_family_is_recognised(monkeypatch):
    monkeypatch.setattr(registry, "GROUPS", dict(registry.GROUPS) | {"Registered": []})
    monkeypatch.setattr(registry, "_by_key", dict(registry._by_key))
    register(
        Family(
            "RootInverseGamma",
            (Parameter("a"), Parameter("b")),
            POSITIVE_REALS,
            lambda x, a, b: 2 * b**a / sp.gamma(a) * x ** (-2 * a - 1) * sp.exp(-b / x**2),
        )
    )
    posterior = symmap.derive("x[i] ~ Normal(0, sd=s); s ~ Jeffreys()").posterior
    assert repr(posterior) == "<Posterior RootInverseGamma(a=n/2, b=sum_x2/2)>"
    assert posterior.summary(x=[1, 2, 2]).median == pytest.approx(stats.invgamma(1.5, scale=4.5).median() ** 0.5)


def test_regression_weights_are_multivariate_normal():
    design, y, m, prior = np.array([[1.0, 0], [1, 1], [1, 2]]), np.array([1.0, 2, 4]), [0, 1], np.diag([1.0, 2])
    posterior = symmap.derive("y ~ MvNormal(X @ w, cov=s2*I); w ~ MvNormal(m, cov=S)").posterior
    found = posterior.distribution(y=y, X=design, s2=3, m=m, S=prior)
    cov = np.linalg.inv(design.T @ design / 3 + np.linalg.inv(prior))
    assert found.cov == pytest.approx(cov)
    assert found.mean == pytest.approx(cov @ (design.T @ y / 3 + np.linalg.solve(prior, m)))


@pytest.mark.parametrize(("family", "slot"), [("InverseWishart", "cov"), ("Wishart", "precision")])
def test_matrix_posteriors(family, slot):
    x, scale = np.array([[1.0, 2], [2, 1], [0, 1]]), np.array([[2.0, 1], [1, 2]])
    posterior = symmap.derive(f"x[i] ~ MvNormal(0, {slot}=S); S ~ {family}(nu, V)").posterior
    found = posterior.distribution(x=x, nu=4, V=scale)
    expected = scale + x.T @ x if slot == "cov" else np.linalg.inv(np.linalg.inv(scale) + x.T @ x)
    assert (posterior.family, found.df) == (family, 7)
    assert found.scale == pytest.approx(expected)


def test_labels_give_a_dirichlet():
    posterior = symmap.derive("x[i] ~ Categorical(p); p ~ Dirichlet(alpha)").posterior
    assert posterior.distribution(x=[0, 1, 1, 2], alpha=[1, 2, 3]).alpha.tolist() == [2, 4, 4]
    assert symmap.text(posterior.mean) == "(count_x[k] + alpha[k])/(n + sum(alpha[k]))"


ARGUMENTS = {"p": 0.3, "lower": 1, "mode": 2, "upper": 6, "population": 20, "successes": 7, "draws": 5, "mu": 0.5}


@pytest.mark.parametrize("family", [f for f in declared() if isinstance(f, Family) and f.scipy], ids=lambda f: f.name)
def test_declared_counterparts_and_moments_match_the_density(family):
    numbers = [ARGUMENTS.get(slot[0].keyword, 5 + place) for place, slot in enumerate(family.slots)]
    frozen, exact = family.scipy(stats, *numbers), [sp.nsimplify(each) for each in numbers]
    point = frozen.median()
    density = float(family.density(sp.nsimplify(point), *exact).doit())
    assert (frozen.pmf(point) if family.discrete else frozen.pdf(point)) == pytest.approx(density)
    if family.moments:
        assert [*map(float, family.moments(*exact))] == pytest.approx([frozen.mean(), frozen.var()])
