import re

import pytest

import symmap


def worked(model, values=None, **options):
    """With single spaces, so that where a line breaks does not matter."""
    return " ".join(symmap.derive(model, **options).text(steps=True, values=values).split())


def in_order(text, *parts):
    position = 0
    for part in parts:
        assert part in text[position:]
        position = text.index(part, position) + len(part)


def test_the_coin_from_model_to_numbers():
    in_order(
        worked("Binomial + Beta", {"h": 7, "n": 10, "a": 2, "b": 2}),
        "theta ~ Beta(a, b) where 0 <= h <= n, a > 0 and b > 0.",
        "p(theta | h) = p(h | theta)*p(theta)/p(h)",
        "drops out",
        "p(h | theta) = binomial(n, h)*theta^h*(1 - theta)^(n - h)",
        "= (h + a - 1)*log(theta) + (n - h + b - 1)*log(1 - theta) + const",
        "l'(theta) = (h + a - 1)/theta - (n - h + b - 1)/(1 - theta)",
        "(h + a - 1)*(1 - theta) = (n - h + b - 1)*theta",
        "When h + a > 1 and n - h + b > 1, the second derivative is negative",
        "the maximum is on the boundary, at theta = 1",
        "theta_MAP = (h + a - 1)/(n + a + b - 2)",
        "theta_ML = h/n",
        "a - 1 successes and b - 1 failures",
        "theta | h ~ Beta(h + a, n - h + b)",
        "theta_MAP = (7 + 2 - 1)/(10 + 2 + 2 - 2) = 2/3 ≈ 0.6667",
        "between 0.3857 and 0.8614",
    )


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        ("x[i] ~ Normal(0, sd=s); s ~ HalfNormal(sd=b)", ["s^4 + n*b^2*s^2 - b^2*sum_x2 = 0", "a quadratic in s^2"]),
        (
            "x ~ Poisson(r); r ~ LogNormal(0, 1)",
            ["In terms of u = r", "u*exp(u) = exp(x - 1)", "r = LambertW(exp(x - 1))"],
        ),
        (
            "x ~ Normal(w, 1); w ~ Laplace(0, scale=1/c)",
            ["l'(w) = x + c - w for w < 0", "l'(w) = x - c - w for w > 0", "the maximum is at w = 0", "L1"],
        ),
        ("Uniform + Pareto", ["ranges from max(max_x, m) to inf", "negative throughout", "smallest theta"]),
        ("x[i] ~ Cauchy(m, 1); m ~ Flat()", ["several local maxima", "No closed form", "is a root of"]),
        ("h ~ Binomial(N, p); N ~ Poisson(r)", ["= r*(1 - p)/(N - h)", "N <= h + r*(1 - p)", "floor(h + r*(1 - p))"]),
        ("y ~ Normal(x, 1); x ~ Choice([-1, 1])", ["p(x = -1) = 1/2", "l(-1) =", "x_MAP = -1 if y < 0"]),
        (
            "x[i] ~ Normal(mu, var=v); mu ~ Flat(); v ~ Flat()",
            ["hold v fixed", "mu = mean_x", "l_1(v) = -n*log(v)/2 - ss_x/(2*v) + const", "v_MAP = ss_x/n"],
        ),
        ("x[i] ~ Gamma(s, rate=r); s ~ Flat(); r ~ Flat()", ["dl/ds =", "dl/dr = n*s/r - sum_x", "r = n*s/sum_x"]),
        (
            "Multinomial + Dirichlet",
            [
                "Lagrange",
                "lambda = n + sum(alpha[k]) - K",
                "p_MAP[k] =",
                "weighted average",
                "((alpha[k] - 1)/(sum(alpha[k]) - K))",
            ],
        ),
        (
            "y ~ MvNormal(X @ w, cov=s2*I); w ~ MvNormal(0, cov=t2*I)",
            ["dl/dw = X^T (y - X w)/s2 - w/t2", "(X^T X + (s2/t2) I) w = X^T y", "concave", "or s2/t2 beside"],
        ),
        ("y ~ MvNormal(X @ w, cov=I); w ~ Laplace(0, scale=b)", ["soft threshold", "A = X^T X"]),
        ("x ~ Gamma(a, b)", ["The density is", "b*x = a - 1", "x_mode = max(0, (a - 1)/b)"]),
    ],
)
def test_each_kind_of_model_shows_its_own_working(model, parts):
    in_order(worked(model), *parts)


def test_a_change_of_scale_shows_both_modes():
    result = str(symmap.derive("Binomial + Beta", on="logit"))
    for text in (result, worked("Binomial + Beta", on="logit")):
        in_order(text, "(h + a)/(n + a + b)", "= log((h + a)/(n - h + b))", "(h + a - 1)/(n + a + b - 2)")


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        ("Binomial + Beta", {"h": 0, "n": 3, "a": 0.5, "b": 2}, "the density tends to infinity: theta_MAP = 0 "),
        ("Binomial + Beta", {"h": 0, "n": 0, "a": 1, "b": 1}, "there is no single estimate"),
        ("x ~ Normal(mu, 1); mu ~ Normal(m, 1)", {"x": 3, "m": -1}, "mu_MAP = (3 + (-1))/2 = 1 "),
        ("x[i] ~ Normal(0, var=v); v ~ Jeffreys()", {"x": [1, 2]}, "has an infinite mean"),
        ("x[i] ~ Normal(0, sd=s); s ~ Flat()", {"x": [1]}, "The posterior is improper"),
        ("h ~ Bernoulli(p); p ~ Choice([0.25, 0.75])", {"h": 1}, "p = 0.75 | h) = 0.75"),
        ("x ~ Normal(mu, 1); mu ~ Flat()", {"x": 1e9}, "between 999999998.04 and 1000000001.96"),
        ("Multinomial + Dirichlet", {"c": [1, 2], "alpha": 2}, "p_MAP = (0.4, 0.6)"),
    ],
)
def test_the_last_step_puts_values_in(model, values, expected):
    assert expected in worked(model, values)


def test_arrays_of_values_are_refused():
    with pytest.raises(symmap.SymmapError, match="not arrays"):
        worked("Binomial + Beta", {"h": [1, 2], "n": 3, "a": 2, "b": 2})


def test_labels_keep_clear_of_the_models_names():
    in_order(worked("x ~ Binomial(l, p); p ~ Beta(2, 2)"), "f(p | x)", "L(p) =")
    assert r"\exp(-e)" in symmap.derive("x ~ Poisson(e); e ~ Flat()").latex(steps=True)


def test_a_huge_normalising_constant_is_left_out():
    assert not re.search(r"\d{8}", worked("x ~ Poisson(r); r ~ Gamma(50, rate=30)"))


def test_a_case_that_needs_an_empty_sample_is_left_out():
    written = symmap.derive("x[i] ~ Beta(t, 2); t ~ Gamma(a, b)").text(steps=True)
    assert "sqrt" in written and "Boundary cases" not in written
