from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from sympy import Abs, exp, log, loggamma

from symmap.numeric.search import Search
from symmap.status import STATUSES

t, a, b, i, n = sp.symbols("t a b i n")
x, y = sp.IndexedBase("x")[i], sp.IndexedBase("y")[i]
INF = np.inf
LINE, POSITIVE, UNIT = (-INF, INF), (0, INF), (0, 1)


def over(term):
    return sp.Sum(term, (i, 1, n))


def solve(objective, ends, values, **options):
    """The status, the maximiser or the ties, and whether they are proved. Lists in `values` are samples."""
    samples = {name: np.array(value, float) for name, value in values.items() if np.ndim(value)}
    inputs = {name: np.array([value], float) for name, value in values.items() if not np.ndim(value)}
    found = Search(objective, t, **options).run(np.array(ends[:1], float), np.array(ends[1:], float), inputs, samples)
    return STATUSES[found.statuses[0]], found.ties.get(0, found.values[0]), found.proved[0]


def near(expected, tolerance=1e-12):
    return pytest.approx(expected, rel=tolerance, abs=0, nan_ok=True)


CAUCHY = -over(log(1 + ((x - t) / a) ** 2))
LAPLACE = -over(Abs(x - t)) / a
COIN = a * log(t) + b * log(1 - t)
SIGMOID = 1 / (1 + exp(-t))
LOGISTIC = a * log(SIGMOID) + b * log(1 - SIGMOID)

UNIMODAL = {
    "coin": (COIN, UNIT, {"a": 7, "b": 3}, "interior", 0.7),
    "tiny root": (a * log(t) - t, POSITIVE, {"a": 1e-12}, "interior", 1e-12),
    "huge root": (a * log(t) - t, POSITIVE, {"a": 1e12}, "interior", 1e12),
    "negative root": (-((t - a) ** 2), LINE, {"a": -3.5}, "interior", -3.5),
    "zero times log zero": (COIN, UNIT, {"a": 0, "b": 3}, "boundary", 0),
    "upper end": (COIN, UNIT, {"a": 3, "b": 0}, "boundary", 1),
    "single point": (COIN, (0.5, 0.5), {"a": 3, "b": 1}, "boundary", 0.5),
    "weak pole": (COIN, UNIT, {"a": 5, "b": -0.001}, "unbounded", 1),
    "constant": (COIN, UNIT, {"a": 0, "b": 0}, "not_unique", (0, 1)),
    "pole of two logarithms": (log(t) - 2 * log(1 - exp(-t)) - 3 * t, (0, 1), {}, "unbounded", 0),
    "logistic": (LOGISTIC, LINE, {"a": 1, "b": 3}, "interior", -np.log(3)),
    "finite limit at infinity": (LOGISTIC, LINE, {"a": 4, "b": 0}, "no_maximum", np.nan),
    "limit that cancels": (a * t - b * log(1 + exp(t)), LINE, {"a": 4, "b": 4}, "no_maximum", np.nan),
    "slow growth": (log(t) / 1000, POSITIVE, {}, "no_maximum", np.nan),
    "gamma shape": (a * t - loggamma(t), POSITIVE, {"a": special.digamma(3.25)}, "interior", 3.25),
    "even median": (LAPLACE, LINE, {"x": [1, 2, 4, 9], "a": 3}, "not_unique", (2, 4)),
    "plateau with a prior": (LAPLACE - Abs(t - b) / a, LINE, {"x": [5], "a": 0.3, "b": 1}, "not_unique", (1, 5)),
    "empty sample": (LAPLACE - (t - 2) ** 2, LINE, {"x": [], "a": 1}, "interior", 2),
    "implicit edge": (-t - (t - 2) ** sp.Rational(3, 2), LINE, {}, "boundary", 2),
    "nowhere positive": (log(t - 2), UNIT, {}, "invalid", np.nan),
    "empty range": (-t, (2, 1), {}, "invalid", np.nan),
    "von Mises": (a * t - log(sp.besseli(0, t)), POSITIVE, {"a": special.i1(2) / special.i0(2)}, "interior", 2),
}
MULTIMODAL = {
    "tie": (CAUCHY, LINE, {"x": [-2, 2], "a": 1}, "not_unique", (-(3**0.5), 3**0.5)),
    "flat peak": (CAUCHY, LINE, {"x": [-1, 1], "a": 1}, "interior", 0),
    "narrow peak": (CAUCHY, LINE, {"x": [1e9, 1e9 + 5, 1e9 + 6, 1e9 + 9], "a": 1e-6}, "interior", 1e9 + 6),
    "end beats peak": (CAUCHY, UNIT, {"x": [-2, -1, 0, 1.5, 2.5], "a": 1}, "boundary", 0),
    "two poles": (COIN, UNIT, {"a": -0.5, "b": -0.5}, "unbounded", (0, 1)),
    "weak pole beats peak": (-log(t) / 1000 - (t - 50) ** 2, POSITIVE, {}, "unbounded", 0),
    "pole at a kink": (-log(Abs(t - 3)) / 1000 - t**2, LINE, {}, "unbounded", 3),
    "pole between floats": (-log(Abs(t**2 - 2)) / 2 - t**2, POSITIVE, {}, "unbounded", 2**0.5),
    "infinity before a pole": (t - log(t), POSITIVE, {}, "no_maximum", np.nan),
    "tied ends": (t**2, (-1, 1), {}, "not_unique", (-1, 1)),
    "waves": (sp.cos(t), (1, 14), {}, "not_unique", (2 * np.pi, 4 * np.pi)),
    "endless plateau": (-sp.Max(0, 1 - t), LINE, {}, "not_unique", (1, INF)),
    "distant mixture": (
        log(a * exp(-((t - 50) ** 2)) + (1 - a) * exp(-((t + 50) ** 2))),
        LINE,
        {"a": 0.4},
        "interior",
        -50,
    ),
    "edge of a power": (-((t - 2) ** a) - t, LINE, {"a": 1.5}, "boundary", 2),
    "tent": (sp.Min(t, 6 - 2 * t, 5), LINE, {}, "interior", 2),
}


@pytest.mark.parametrize(
    ("name", "unimodal"), [(name, False) for name in UNIMODAL | MULTIMODAL] + [(name, True) for name in UNIMODAL]
)
def test_known_maxima(name, unimodal):
    objective, ends, values, status, where = (UNIMODAL | MULTIMODAL)[name]
    assert solve(objective, ends, values, unimodal=unimodal) == (status, near(where), True)


@pytest.mark.parametrize("unimodal", [False, True])
def test_a_kink_is_returned_exactly(unimodal):
    assert solve(LAPLACE, LINE, {"x": [0.1, 0.7, 9], "a": 3}, unimodal=unimodal)[:2] == ("interior", 0.7)
    assert solve(-((t - 1) ** 2) - 5 * Abs(t), LINE, {}, unimodal=unimodal)[:2] == ("interior", 0)


@pytest.mark.parametrize("unimodal", [False, True])
def test_an_end_where_the_formula_is_undefined_counts_by_its_limit(unimodal):
    assert solve(log(t) - log(1 - exp(-t)) - t, POSITIVE, {}, unimodal=unimodal)[:2] == ("boundary", 0)


def test_a_heavy_tailed_prior_tames_a_likelihood_that_cancels():
    root = optimize.brentq(lambda z: 4 * special.expit(-z) - 2 * z / (1 + z * z), 0, 9, xtol=1e-15)
    assert solve(4 * t - 4 * log(1 + exp(t)) - log(1 + t**2), LINE, {}) == ("interior", near(root), True)


@pytest.mark.parametrize("unimodal", [False, True])
def test_constraints_hold_for_every_row(unimodal):
    options = {"constraints": [x - t, t + 1 - x], "unimodal": unimodal}
    assert solve(t, LINE, {"x": [0.4, 0.9]}, **options)[:2] == ("boundary", 0.4)
    assert solve(sp.S.Zero, LINE, {"x": [0.4, 0.9]}, **options)[:2] == ("not_unique", near((-0.1, 0.4)))
    assert solve(t, LINE, {"x": [0.4, 1.9]}, **options)[0] == "invalid"


@pytest.mark.parametrize(
    ("objective", "ends", "values", "status", "where"),
    [
        (t * log(a) - loggamma(t + 1), POSITIVE, {"a": 4.5}, "interior", 4),
        (t * log(a) - loggamma(t + 1), POSITIVE, {"a": 4}, "not_unique", (3, 4)),
        (t * log(a) - loggamma(t + 1), POSITIVE, {"a": 1e8 + 0.25}, "interior", 1e8),
        (-3 * log(t), (59.5, 1000), {}, "interior", 60),
        (-1 / t, (1, INF), {}, "no_maximum", np.nan),
        (LAPLACE, LINE, {"x": [2.8, 3.1], "a": 1}, "interior", 3),
        (sp.S.Zero, (1, 6), {}, "not_unique", (1, 6)),
        (CAUCHY, LINE, {"x": [0.5, 0.5, 7], "a": 0.01}, "interior", 7),
        (over(loggamma(t + 1) - loggamma(t - x + 1)) + 3 * t * log(0.6), (7, INF), {"x": [4, 7, 5]}, "interior", 13),
    ],
)
def test_integer_unknowns(objective, ends, values, status, where):
    assert solve(objective, ends, values, integer=True)[:2] == (status, near(where))


def test_a_truncated_normal_is_followed_into_its_tail():
    mean = -3 + np.exp(-4.5 - special.log_ndtr(-3)) / np.sqrt(2 * np.pi)
    objective = -((a - t) ** 2) / 2 - log(sp.S.Half + sp.erf(t / sp.sqrt(2)) / 2)
    assert solve(objective, LINE, {"a": mean})[:2] == ("interior", near(-3, 1e-10))


def test_cancellation_near_an_end_is_not_a_pole():
    def score(rate):
        return 2 / rate - 2 - 25 * rate * np.exp(-5 * rate) / special.gammainc(2, 5 * rate)

    objective = 2 * log(t) - 2 * t - log(1 - (1 + 5 * t) * exp(-5 * t))
    assert solve(objective, POSITIVE, {})[:2] == ("interior", near(optimize.brentq(score, 0.1, 5), 1e-10))


def test_underdispersed_counts_have_no_negative_binomial_size():
    term = loggamma(x + t) - loggamma(t) + t * log(t / (t + a)) - x * log(t + a)
    assert solve(over(term), POSITIVE, {"x": [3, 3, 2, 4], "a": 3})[0] == "no_maximum"


def test_a_function_without_bounds_is_searched_but_not_proved():
    assert solve(-(sp.sinh(t - 3) ** 2), (-9, 9), {}) == ("interior", near(3), False)


@pytest.mark.parametrize("unimodal", [False, True])
def test_problems_are_solved_together(unimodal):
    inputs = {"a": np.array([1, 0, -0.5, 0, np.nan, 3]), "b": np.array([3, 2, 1, 0, 1, 1])}
    found = Search(COIN, t, unimodal=unimodal).run(np.zeros(6), np.array([1, 1, 1, 1, 1, 0.5]), inputs, {})
    kinds = ["interior", "boundary", "unbounded", "not_unique", "invalid", "boundary"]
    assert [STATUSES[code] for code in found.statuses] == kinds
    assert found.values == near([0.25, 0, 0, np.nan, np.nan, 0.5])
    assert found.ties == {3: (0, 1)}


def test_a_large_sample_finds_the_higher_of_two_clusters():
    random = np.random.default_rng(0)
    data = np.concatenate([random.normal(-20, 1, 9_900), random.normal(20, 1, 10_100)])
    root = optimize.brentq(lambda z: np.sum((data - z) / (1 + (data - z) ** 2)), 18, 22, xtol=1e-14)
    assert solve(CAUCHY, LINE, {"x": data, "a": 1}) == ("interior", near(root), True)


def test_sums_run_over_samples_of_different_sizes():
    assert solve(-over((x - t) ** 2) - over((y - t) ** 2), LINE, {"x": [1, 2], "y": [3, 4, 10]})[1] == near(4)


def test_threads_share_a_search():
    search = Search(CAUCHY, t)

    def centre(shift):
        ends = np.array([-INF]), np.array([INF])
        return search.run(*ends, {"a": np.ones(1)}, {"x": shift + np.array([-1.0, 0, 1])}).values[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(centre, range(1, 9))) == near(list(range(1, 9)))


ROBUST = Search(CAUCHY - b * Abs(t - 1), t)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.floats(-20, 20), min_size=1, max_size=8), st.floats(0.01, 5), st.floats(0, 2))
def test_no_point_of_a_dense_grid_is_higher(data, scale, penalty):
    def height(points):
        return -np.log1p((np.subtract.outer(points, data) / scale) ** 2).sum(axis=-1) - penalty * np.abs(points - 1)

    inputs = {"a": np.array([scale]), "b": np.array([penalty])}
    found = ROBUST.run(np.array([-INF]), np.array([INF]), inputs, {"x": np.array(data)})
    best = np.array(found.ties.get(0, found.values))
    assert height(best).min() >= height(np.append(np.linspace(-21, 21, 20_001), data)).max() - 1e-11
    assert found.proved[0]


@pytest.mark.parametrize(
    ("objective", "ends", "values", "status", "expected"),
    [
        (-log(1 - t) - log(1 - t) ** 2 / a, UNIT, {"a": 200}, "interior", 1),
        (-log(t) - log(t) ** 2 / a, UNIT, {"a": 600}, "interior", np.exp(-300)),
        (-log(t) - t**-a, UNIT, {"a": 0.01}, "interior", 1e-200),
        # The peak beside 0 is a/4 high, and the one at 50 is about b.
        (-log(t) - log(t) ** 2 / a + b * exp(-((t - 50) ** 2)), POSITIVE, {"a": 4e4, "b": 9e3}, "interior", 0),
        (-log(t) - log(t) ** 2 / a + b * exp(-((t - 50) ** 2)), POSITIVE, {"a": 4e4, "b": 2e4}, "interior", 50),
        (-log(t) - t**a, POSITIVE, {"a": 0.5}, "unbounded", 0),
        (-(t**a), POSITIVE, {"a": 0.001}, "boundary", 0),
    ],
)
def test_a_peak_past_the_last_float_is_no_pole(objective, ends, values, status, expected):
    assert solve(objective, ends, values) == (status, near(expected, 1e-7), True)


def test_a_steep_term_with_a_tiny_coefficient_still_brings_the_height_down():
    found = solve(2 * t - a * exp(t) - log(1 + (t - b) ** 2), LINE, {"a": 2 * np.exp(-640), "b": 1e12})
    assert found[:2] == ("interior", near(640))


def test_a_bessel_function_near_zero_makes_no_false_peak():
    objective = a * t - log(sp.besseli(0, t)) + log(1 - t)
    assert solve(objective, UNIT, {"a": 0.58}) == ("boundary", 0, True)
