"""Estimators that textbooks state, and the edges that they leave out."""

import math

import pytest
import sympy as sp

import symmap

COIN = "h ~ Binomial(n, theta); theta ~ Beta(a, b)"
NAMES = {name: sp.Symbol(name) for name in ("S", "N", "beta", "lam")}

FORMULAS = {
    COIN: "(h + a - 1)/(n + a + b - 2)",
    "x[i] ~ Bernoulli(p); p ~ Flat()": "sum_x/n",
    "x[i] ~ Geometric(p); p ~ Beta(a, b)": "(n + a - 1)/(sum_x + a + b - 2)",
    "x[i] ~ NegativeBinomial(r, p); p ~ Beta(a, b)": "(n*r + a - 1)/(sum_x + n*r + a + b - 2)",
    "x[i] ~ Poisson(r*t[i]); r ~ Gamma(a, b)": "(sum_x + a - 1)/(sum_t + b)",
    "x[1..n] ~ Poisson(r); y[1..m] ~ Poisson(2*r); r ~ Gamma(a, b)": "(sum_x + sum_y + a - 1)/(n + 2*m + b)",
    "x[i] ~ Exponential(rate=r); r ~ Gamma(shape=a, scale=s)": "(n + a - 1)/(sum_x + 1/s)",
    "x[i] ~ Exponential(scale=m); m ~ InverseGamma(a, b)": "(sum_x + b)/(n + a + 1)",
    "x[i] ~ Normal(mu, sd=s); mu ~ Normal(m, sd=t)": "(sum_x/s**2 + m/t**2)/(n/s**2 + 1/t**2)",
    "x[i] ~ Normal(w*t[i], sd=s[i]); w ~ Normal(0, var=v)": "sum_t_x_over_s2/(sum_t2_over_s2 + 1/v)",
    "x[i] ~ Normal(m, var=v); v ~ InverseGamma(a, b)": "(ss_x_m + 2*b)/(n + 2*a + 2)",
    "x[i] ~ Normal(m, sd=s); s ~ Jeffreys()": "sqrt(ss_x_m/(n + 1))",
    "x[i] ~ Poisson(r); r ~ Normal(m, sd=s)": "(m - n*s**2 + sqrt((m - n*s**2)**2 + 4*s**2*sum_x))/2",
    "x[i] ~ Poisson(r); r ~ LogNormal(m, sd=s)": "LambertW(n*s**2*exp(m + s**2*(sum_x - 1)))/(n*s**2)",
    "x ~ Normal(w, sd=1); w ~ Laplace(0, scale=1/lam)": "sign(x)*Max(0, Abs(x) - lam)",
    "x[i] ~ Uniform(0, t); t ~ Pareto(m, k)": "Max(max_x, m)",
    "x[i] ~ Beta(t, 1); t ~ Gamma(a, b)": "(n + a - 1)/(b - sum_log_x)",
    "x[i] ~ Weibull(k, s); s ~ Flat()": "(sum_x_pow_k/n)**(1/k)",
    "x[i] ~ Bernoulli(sigmoid(t)); t ~ Flat()": "log(sum_x/(n - sum_x))",
    "h ~ Binomial(n, p); p ~ Jeffreys()": "(h - 1/2)/(n - 1)",
    "x[i] ~ Choice([2, 1, 0], [p^2, 2*p*(1-p), (1-p)^2]); p ~ Flat()": (
        "(2*count_x_2 + count_x_1)/(2*(count_x_0 + count_x_1 + count_x_2))"
    ),
    "k ~ Hypergeometric(N, K, m); N ~ Flat()": "floor(K*m/k)",
    "x ~ LogNormal(m, sd=s)": "exp(m - s**2)",
    "x ~ Weibull(k, s)": "s*((k - 1)/k)**(1/k)",
}


@pytest.mark.parametrize(("model", "expected"), FORMULAS.items())
def test_the_formula_is_the_textbooks(model, expected):
    formula, expected = symmap.derive(model).formula, sp.sympify(expected, NAMES)
    symbols = sorted(expected.free_symbols, key=str)
    for offset in (2, 5):
        point = {
            symbol: sp.Rational(7 * k + offset, 3) if str(symbol) != "k" else 2 for k, symbol in enumerate(symbols, 1)
        }
        point |= {sp.Symbol("n"): 100} if sp.Symbol("n") in point else {}
        assert complex(formula.subs(point)) == pytest.approx(complex(expected.subs(point)))


def test_the_coin_is_printed_in_the_textbooks_order():
    coin = symmap.derive(COIN)
    h, n, a, b = sp.symbols("h n a b")
    assert coin.formula == (h + a - 1) / (n + a + b - 2)
    assert symmap.text(coin.formula) == "(h + a - 1)/(n + a + b - 2)"
    assert "(h + a - 1)/(n + a + b - 2)   when h + a > 1 and n - h + b > 1" in str(coin)
    assert coin.inputs == ("h", "n", "a", "b")


nan = math.nan
POINTS = [
    (COIN, {"h": 0, "n": 10, "a": 0.5, "b": 0.5}, "unbounded", 0),
    (COIN, {"h": 0, "n": 0, "a": 0.5, "b": 0.5}, "unbounded", nan),
    (COIN, {"h": 0, "n": 0, "a": 1, "b": 1}, "not_unique", nan),
    (COIN, {"h": 10, "n": 10, "a": 2, "b": 1}, "boundary", 1),
    (COIN, {"h": 0, "n": 10**15, "a": 1 + 2**-30, "b": 1}, "interior", 2**-30 / 10**15),
    ("x[i] ~ Poisson(r); r ~ Gamma(a, b)", {"x": [], "a": 3, "b": 2}, "interior", 1),
    ("x[i] ~ Poisson(exp(t)); t ~ Flat()", {"x": [0, 0]}, "no_maximum", nan),
    ("x[i] ~ Normal(2, var=v); v ~ Flat()", {"x": [2, 2]}, "unbounded", 0),
    ("x[i] ~ Uniform(t, t + 1); t ~ Flat()", {"x": [0.4, 0.9]}, "not_unique", nan),
    ("x[i] ~ Exponential(rate=r); r ~ Uniform(a, b)", {"x": [4, 2], "a": 0.5, "b": 3}, "boundary", 0.5),
    ("x[i] ~ Pareto(m, 1); m ~ Flat()", {"x": []}, "not_unique", nan),
    # The divisor of this root changes sign between regions.
    ("x[i] ~ Pareto(m, k); m ~ Cauchy(c, s)", {"x": [10], "k": 0.75, "c": -2, "s": 5}, "interior", 3.790465367950),
    # One root of this score is 0 for all inputs.
    ("x[i] ~ Truncated(Poisson(r), 1, inf); r ~ Flat()", {"x": [1, 2, 3]}, "interior", 1.593624260040),
    ("x[i] ~ Truncated(Poisson(r), 1, inf); r ~ Flat()", {"x": [1, 1]}, "boundary", 0),
    ("k ~ Poisson(b + s*mu); mu ~ Truncated(Flat(), 0, inf)", {"k": 3, "b": 5, "s": 1}, "boundary", 0),
    ("x[i] ~ VonMises(mu, 2); mu ~ Flat()", {"x": [6, 0.5]}, "interior", (6.5 - 2 * math.pi) / 2),
    ("x[i] ~ Triangular(a, c, b); b ~ Flat()", {"x": [0.5], "a": -1, "c": 10}, "boundary", 10),
    # Without a closed form.
    ("x[i] ~ Cauchy(m, 1); m ~ Flat()", {"x": [-2, 2]}, "not_unique", nan),
    ("x[i] ~ Cauchy(m, 1); m ~ Flat()", {"x": [0, 10, 9, 8, 11, 3, 3, 8, 8, 11]}, "interior", 8.42844502),
    ("x[i] ~ Laplace(m, 1); m ~ Flat()", {"x": [1, 2, 4, 9]}, "not_unique", nan),
    ("x[i] ~ Laplace(m, 1); m ~ Flat()", {"x": [1, 2, 9]}, "interior", 2),
    ("x[i] ~ Poisson(1 + w*t[i]); w ~ Normal(0, sd=1)", {"x": [0, 3, 0], "t": [-1, 2, 1]}, "interior", 0.637458608818),
    ("x[i] ~ NegativeBinomial(r, r/(r + m)); r ~ Flat()", {"x": [3, 3, 2], "m": 3}, "no_maximum", nan),
    ("x[i] ~ Beta(3, b); b ~ Flat()", {"x": [1e-12]}, "interior", 3e12),
    ("x[i] ~ Normal(m, sd=1); m ~ Cauchy(1e9, 1)", {"x": [1e9 - 1, 1e9 + 1]}, "interior", 1e9),
    ("x[i] ~ Rayleigh(sigmoid(t) + 0.5); t ~ Pareto(1, 0.25)", {"x": [1.5, 5]}, "interior", 2.382905473082),
    ("x ~ Bernoulli(exp(1/t)); t ~ Laplace(5, 1)", {"x": 0}, "boundary", 0),
    ("x[i] ~ Truncated(Exponential(rate=t^2 - 1), 0, 4); t ~ Uniform(0, 3)", {"x": [3, 4]}, "boundary", 1),
    ("x[i] ~ Truncated(Exponential(rate=t^2), 0, 4); t ~ Poisson(2)", {"x": [3, 2, 3]}, "interior", 1),
    ("x ~ Normal(min(a*t, t), sd=1); t ~ Uniform(1, 9)", {"x": 3, "a": 1}, "interior", 3),
    # The statistic overflows, and the estimate does not.
    ("x[i] ~ Gumbel(m, 1); m ~ Flat()", {"x": [-5000, -5000]}, "interior", -5000),
    ("x[i] ~ Weibull(k, s); s ~ Flat()", {"x": [1e7, 1e7], "k": 60}, "interior", 1e7),
    # Discrete unknowns.
    ("k ~ Binomial(N, p); N ~ Poisson(r)", {"k": 3, "p": 0.5, "r": 5}, "interior", 5),
    ("k ~ Binomial(N, p); N ~ Flat()", {"k": 3, "p": 0.1}, "not_unique", nan),
    ("x[i] ~ Binomial(N, 0.3); N ~ DiscreteUniform(1, 100)", {"x": [3, 5, 4]}, "interior", 13),
    ("x ~ Bernoulli(p); p ~ Choice([0.5, 0.7, 1])", {"x": 0}, "interior", 0.5),
    ("x[i] ~ Uniform(0, t); t ~ Choice([1, 2, 5])", {"x": [1.5]}, "interior", 2),
    ("x[i] ~ Cauchy(t, 1); t ~ Choice([0, 1, 5])", {"x": [0.5]}, "not_unique", nan),
    ("y ~ Normal(x, sd=1); x ~ Choice([0, 1], [1 - p, p])", {"y": 9, "p": 0}, "interior", 0),
]


@pytest.mark.parametrize(("model", "values", "status", "value"), POINTS)
def test_the_estimate_at_a_point(model, values, status, value):
    estimate = symmap.derive(model).evaluate(values)
    assert estimate.status == status
    assert estimate.value == pytest.approx(value, rel=1e-9, abs=0, nan_ok=True)


def test_ties_are_listed():
    assert symmap.derive("x[i] ~ Laplace(m, 1); m ~ Flat()").evaluate(x=[1, 2, 4, 9]).ties == (2, 4)
    assert symmap.derive("x ~ Poisson(r)").evaluate(r=3).ties == (2, 3)
    assert symmap.derive("x ~ Beta(a, b)").evaluate(a=0.5, b=0.5).ties == (0, 1)


def test_two_hypotheses_give_a_threshold():
    first = symmap.derive("y ~ Normal(x, sd=s); x ~ Choice([0, 2], [1/2, 1/2])").cases[0]
    assert (symmap.text(first.condition), first.values) == ("y < 1", {"x": 0})


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("x[i] ~ Bernoulli(sigmoid(t)); t ~ Normal(0, sd=s)", "log-concave"),
        ("x[i] ~ Gamma(k, rate=1); k ~ Gamma(a, b)", "unique"),
        ("x[i] ~ Normal(0, sd=s); s ~ Exponential(1)", "changes sign"),
        ("x[i] ~ Cauchy(m, 1); m ~ Flat()", "several local maxima"),
    ],
)
def test_without_a_closed_form_the_output_says_whether_the_maximum_is_unique(model, reason):
    derivation = symmap.derive(model)
    assert derivation.formula is None and not derivation.closed_form
    assert "No closed form found" in str(derivation) and reason in str(derivation)


@pytest.mark.parametrize(
    ("model", "scale", "expected"),
    [
        (COIN, "logit(theta)", "(h + a)/(n + a + b)"),
        (COIN, "logit", "(h + a)/(n + a + b)"),
        ("x[i] ~ Poisson(r); r ~ Gamma(a, b)", "log(r)", "(sum_x + a)/(n + b)"),
        ("x[i] ~ Poisson(r); r ~ Gamma(a, b)", "1/r", "(sum_x + a + 1)/(n + b)"),
        ("x[i] ~ Normal(0, sigma^2); sigma^2 ~ InvGamma(a, b)", "sigma", "(sum_x2 + 2*b)/(n + 2*a + 1)"),
    ],
)
def test_a_change_of_scale_adds_the_jacobian(model, scale, expected):
    assert symmap.derive(model, on=scale).formula == sp.sympify(expected)


def test_a_supremum_that_the_scale_sends_to_infinity_is_no_maximum():
    derivation = symmap.derive("x ~ Poisson(r); r ~ Density(1/r, 0, inf)", on="log(r)")
    assert derivation.evaluate(x=0).status == "no_maximum"


def test_assumptions_prune_cases_and_bind_the_inputs():
    derivation = symmap.derive(COIN, assume="a > 1, b > 1")
    assert [case.condition for case in derivation.cases] == [sp.true]
    with pytest.raises(symmap.InputError, match="a > 1, but a = 1"):
        derivation.evaluate(h=1, n=2, a=1, b=2)


def test_a_score_that_vanishes_only_in_an_empty_region():
    assert "No closed form found" in str(symmap.derive("x[i] ~ Kumaraswamy(k, 2*t + 1); t ~ Cauchy(m, s)"))
