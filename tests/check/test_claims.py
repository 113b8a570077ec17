from functools import cache

import numpy as np
import pytest
import sympy as sp

import symmap
from symmap.errors import FormulaError

derive = cache(symmap.derive)
COIN = "k ~ Binomial(n, theta); theta ~ Beta(a, b)"
COUNTS = "x[i] ~ Poisson(lambda); lambda ~ Gamma(shape=a, rate=b)"
MEAN = "x[i] ~ Normal(mu, sd=sigma); mu ~ Normal(mu_0, sd=tau)"
VARIANCE = "x[i] ~ Normal(mu, var=sigma2); sigma2 ~ InverseGamma(shape=a, scale=b)"
QUADRATIC = "x[i] ~ Poisson(theta); theta ~ Normal(m, sd=s)"
LASSO = "x ~ Normal(w, var=1); w ~ Laplace(0, scale=1/lambda)"
EXTREME = "x[i] ~ Uniform(0, theta); theta ~ Pareto(minimum=m, shape=k)"
CAUCHY = "x[i] ~ Cauchy(mu, 1); mu ~ Normal(0, sd=s)"
JOINT = "x[i] ~ Normal(mu, var=v); mu ~ Normal(0, var=v); v ~ InverseGamma(shape=a, scale=b)"
SIMPLEX = "c ~ Multinomial(n, p); p ~ Dirichlet(alpha)"
RIDGE = "y ~ MultivariateNormal(X @ w, cov=I); w ~ MultivariateNormal(0, precision=lambda*I)"
VECTOR = "x[i] ~ MultivariateNormal(mu, cov=S); mu ~ MultivariateNormal(m, cov=V)"
SPREAD = r"\sum (x_i - \bar x)^2 + \frac{n}{n+1} \bar x^2"


@pytest.mark.parametrize(
    ("model", "claim"),
    [
        (COIN, r"\hat\theta = \arg\max_\theta p(\theta \mid k) = 1 - \frac{n-k+b-1}{n+a+b-2}"),
        (COIN, r"\frac{k+a-1}{\theta} = \frac{n-k+b-1}{1-\theta}"),
        (COIN, r"\text{MAP estimate} = \frac{k+a-1}{n+a+b-2} \quad \text{for } a, b > 1"),
        (COUNTS, r"\frac{S + a - 1}{n + b}, \quad \text{where } S = \sum_i x_i"),
        (COUNTS, "lam = max(0, (x.sum() + a - 1) / (x.size + b))  # the mode"),
        (MEAN, r"\mu_n = \mu_0 + \frac{n\tau^2}{n\tau^2+\sigma^2}(\bar{x}-\mu_0)"),
        (VARIANCE, r"\widehat{\sigma^2} = \frac{2b + \sum x_i^2 - 2\mu n\bar x + n\mu^2}{n+2a+2}"),
        (VARIANCE, r"\hat\sigma = \sqrt{\frac{2b + \|x - \mu\|^2}{n+2a+2}}"),
        (QUADRATIC, r"\frac{2s^2\sum x_i}{ns^2 - m + \sqrt{(m-ns^2)^2 + 4s^2\sum x_i}}"),
        (QUADRATIC, r"\theta^2 + (ns^2-m)\theta - s^2\sum x_i = 0"),
        (
            LASSO,
            r"\begin{cases} x-\lambda & x > \lambda \\ 0 & |x| \le \lambda \\ x + \lambda & \text{else} \end{cases}",
        ),
        (LASSO, r"\operatorname{sgn}(x)(|x|-\lambda)_+"),
        (EXTREME, r"\max(x_1, \ldots, x_n, m)"),
        (CAUCHY, r"\sum_i \frac{2(x_i-\mu)}{1+(x_i-\mu)^2} = \frac{\mu}{s^2}"),
        (JOINT, r"\hat v = \frac{2b + \sum_i (x_i-\hat\mu)^2 + \hat\mu^2}{n+2a+3}"),
        (SIMPLEX, r"\hat p_j = \frac{c_j + \alpha_j - 1}{\sum_{l=1}^K (c_l + \alpha_l - 1)}"),
        (RIDGE, r"(X^\top X + \lambda I)^{-1} X^\top y"),
        (RIDGE, r"(X'*X + lambda*eye(d)) \ (X'*y)"),
        (RIDGE, r"X^T (XX^T + \lambda I_n)^{-1} y"),
        (VECTOR, r"V(V + S/n)^{-1}\bar{x} + \frac1n S(V + S/n)^{-1}m"),
    ],
)
def test_proves(model, claim):
    verdict = derive(model).check(claim)
    assert (verdict.outcome, verdict.counterexample, verdict.diagnoses) == ("correct", None, ())


@pytest.mark.parametrize(
    ("model", "claim", "diagnosis"),
    [
        (COIN, "(k + a)/(n + a + b)", "posterior_mean"),
        (COIN, "(k + a)/theta = (n - k + b)/(1 - theta)", "posterior_mean"),
        (COIN, "k/n", "mle"),
        (COIN, "(a - 1)/(a + b - 2)", "prior_mode"),
        (COIN, "k + a - 1/n + a + b - 2", "parentheses"),
        (COIN, "(k + a - 1)/(n + a + b - 1)", "off_by_one"),
        (COIN, "(k + a - 1)/(n + 2a - 2)", None),
        (COUNTS, "(sum(x) + a - 1)/(n + 1/b)", "rate_scale"),
        (COUNTS, "(xbar + a - 1)/(n + b)", "dropped_n"),
        (COUNTS, "(sum(x) + a - 1)/(n + n*b)", "extra_n"),
        (COUNTS, "(sum(x) + a - 1)/(n - b)", "sign"),
        (COUNTS, "(sum(x) + a - 1)/(n + b) + 1e-12", None),
        (MEAN, "(sum(x)/sigma + mu_0/tau)/(n/sigma + 1/tau)", "variance_sd"),
        (VARIANCE, "(2b + sum((x - mu)^2))/(n + 2a)", "jacobian"),
        (QUADRATIC, r"\frac{m - ns^2 - \sqrt{(m-ns^2)^2 + 4s^2\sum x_i}}{2}", "wrong_root"),
        (LASSO, "x - lambda*sign(x)", None),
        (EXTREME, "max(x)", "mle"),
        (CAUCHY, "mean(x)", None),
        (JOINT, rf"v = \frac{{2b + {SPREAD}}}{{n + 2a + 2}}", "marginal_mode"),
        (JOINT, rf"v = \frac{{2b + {SPREAD}}}{{n + 2a - 2}}", "posterior_mean"),
        (SIMPLEX, "(c + alpha)/(n + sum(alpha))", "posterior_mean"),
        (RIDGE, "(X^T X)^-1 X^T y", "mle"),
        (VECTOR, "(S^-1 + V^-1)^-1 (S^-1 xbar + V^-1 m)", "dropped_n"),
    ],
)
def test_refutes_and_names_the_mistake(model, claim, diagnosis):
    derivation = derive(model)
    verdict = derivation.check(claim)
    example, estimate = verdict.counterexample, derivation.evaluate(verdict.counterexample.values)
    assert verdict.outcome == "wrong"
    assert example.claimed != example.expected
    assert np.allclose(np.array(example.expected, dtype=float).ravel(), list(estimate.values.values())[-1])
    assert diagnosis in (None, *verdict.diagnoses[:2])
    assert len(verdict.diagnoses) <= 3


def test_says_where_a_formula_stops_holding():
    derivation, (a, sum_x) = derive(COUNTS), sp.symbols("a sum_x")
    plain, clipped = (derivation.check(form.format("(sum(x) + a - 1)/(n + b)")) for form in ("{}", "max(0, {})"))
    assert [plain.holds_when.subs({a: each, sum_x: 0}) for each in (0.5, 1, 2)] == [False, True, True]
    assert clipped.holds_when is sp.true


def test_a_formula_does_not_hold_where_it_divides_by_zero():
    holds_when = derive(COIN).check("1/(1 + (n - k + b - 1)/(k + a - 1))").holds_when
    assert [holds_when.subs({"k": k, "a": 1, "n": 2, "b": 2}) for k in (0, 1)] == [False, True]


def test_a_formula_that_is_nowhere_real_is_wrong():
    assert derive("x ~ Poisson(exp(t)); t ~ Flat()").check("log(-x) - log(-x/x^2)/2 - log(-x)/2").outcome == "wrong"


def test_each_link_of_a_chain_counts():
    verdict = derive(COIN).check("theta = (k + a)/(n + a + b) = (k + a - 1)/(n + a + b - 2)")
    assert (verdict.outcome, verdict.note) == ("wrong", "This concerns the side after equals sign 1.")


@pytest.mark.parametrize(
    "claim",
    ["(k + a - 1)/(n + a + b - 2)*(sin(a)^2 + cos(a)^2)", "(theta - 1/3)*(theta*(n + a + b - 2) - k - a + 1) = 0"],
)
def test_is_undecided_without_proof_or_counterexample(claim):
    verdict = derive(COIN).check(claim)
    assert (verdict.outcome, bool(verdict.note)) == ("undecided", True)


def test_a_condition_that_never_holds_proves_nothing():
    assert derive(COIN).check("k/n if a < 0").outcome == "undecided"


def test_helpers_and_targets():
    verdict = derive(JOINT).check("S/(n + 1)", target="mu", define=[r"S = \sum x_i"])
    assert (verdict.outcome, verdict.reading) == ("correct", "mu = sum(x[i])/(n + 1)")


@pytest.mark.parametrize(
    ("model", "claim", "message"),
    [
        (COIN, "(k + alpha - 1)/(n + a + b - 2)", "no 'alpha'"),
        (COIN, "k/2n", r"two readings(?s:.*)n\*k/2\n  k/\(2\*n\)"),
        (COIN, "theta > 0", "formula or an equation"),
        (COUNTS, "(x + a - 1)/(n + b)", "whole sample"),
        (JOINT, "mean(x)", "which unknown"),
        (RIDGE, "(X^T X + lambda)^-1 X^T y", "write I"),
        (RIDGE, "X y", "transposes"),
    ],
)
def test_refuses_with_a_remedy(model, claim, message):
    with pytest.raises(FormulaError, match=message):
        derive(model).check(claim)
