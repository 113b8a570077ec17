"""Every database agrees with `evaluate`."""

import math

import pytest

import symmap

COIN = "h ~ Binomial(n, theta); theta ~ Beta(a, b)"
NORMAL = "x[i] ~ Normal(mu, var=v); mu ~ Flat(); v ~ Flat()"
FAR = [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.4]


def samples(*groups):
    return [{"x": group} for group in groups]


MODELS = {
    "every status": ("x[i] ~ Bernoulli(p); p ~ Beta(a, b)", {"a": 1, "b": 1}, samples([1, 0, 0], [1], [0], [], [2])),
    "poles": ("x[i] ~ Bernoulli(p); p ~ Beta(a, b)", {"a": 0.5, "b": 0.5}, samples([1, 0, 0], [1], [])),
    "integers": ("x[i] ~ Rayleigh(s); s ~ HalfNormal(sd=b)", {"b": 3}, samples([2_000_000_000] * 2, [1, 2], [-1], [])),
    "far from zero": (NORMAL, {}, samples(FAR, [0.1] * 3, [1.0, 2.0], [])),
    "weights": (
        (NORMAL, {"weights": "r"}),
        {},
        [{"x": [*FAR, 0.0], "r": [0.3, 1.0, 2.0, 0.0]}, {"x": [0.1, 0.1, 7.0], "r": [0.3, 0.7, 0.0]}],
    ),
    "regression": (
        "y[i] ~ Normal(c + w*t[i], sd=1); c ~ Flat(); w ~ Flat()",
        {},
        [{"y": [1.0, 3.0, 2.0], "t": [1e9, 1e9 + 1, 1e9 + 3]}, {"y": [1.0, 2.0], "t": [1.0, 1.0]}],
    ),
    "extremes": ("x[i] ~ Pareto(m, 2); m ~ Flat()", {}, samples([3.0, 2.5], [], [0.0])),
    "outside the prior": ("x[i] ~ Uniform(0, t); t ~ Uniform(0, 5)", {}, samples([3.0, 4.5], [6.0], [])),
    "wright omega": (
        "x[i] ~ Poisson(r); r ~ LogNormal(m, sd=s)",
        {"m": -800, "s": 2},
        samples([0], [200], [201, 3], [2_000_000_000], []),
    ),
    "lambert of a negative": (
        "x ~ Density(exp(-x/t)/t, 0, inf); t ~ Density(exp(-log(t)^2), 0, inf)",
        {},
        [{"x": 2.0}, {"x": 0.0}, {"x": 1e-9}],
    ),
    "choice": (
        "x[i] ~ Binomial(k, 0.5); k ~ Choice([2, 4, 9], [0.25, 0.25, 0.5])",
        {},
        samples([1, 1], [3, 1], [5], [10], []),
    ),
    "tie": ("x[i] ~ Normal(m, sd=1); m ~ Choice([-1, 1], [0.5, 0.5])", {}, samples([0.5], [-2.0], [0.5, -0.5])),
    "log1p": ("x[i] ~ Lomax(t, k); t ~ Gamma(shape=2, rate=b)", {"k": 3, "b": 1e-30}, samples([1e-12], [2.0, 5.0])),
    "power": ("x[i] ~ Weibull(k, s); s ~ Flat()", {"k": 1.5}, samples([1.0, 2.0], [-1.0], [])),
    "prior in columns": (
        "x[i] ~ Poisson(r); r ~ Gamma(shape=a, rate=b)",
        {},
        [{"x": [1, 2], "a": 2.0, "b": 1.0}, {"x": [0], "a": 0.5, "b": 3.0}, {"x": [0], "a": 1.0, "b": -1.0}],
    ),
}


def table_of(groups):
    """An empty sample is one row of NULLs."""
    columns = {"order": []} | {name: [] for name in groups[0]}
    for number, group in enumerate(groups):
        size = max([1, *(len(each) for each in group.values() if isinstance(each, list))])
        columns["order"] += [f"g{number}"] * size
        for name, values in group.items():
            columns[name] += (values or [None]) if isinstance(values, list) else [values] * size
    return columns


@pytest.mark.parametrize(("model", "values", "groups"), MODELS.values(), ids=MODELS)
def test_agrees_with_evaluate(engine, model, values, groups):
    (dialect, run), (text, options) = engine, (model, {}) if isinstance(model, str) else model
    derivation = symmap.derive(text, **options)
    rows = run(derivation.emit(dialect, table="obs", by=["order"], values=values), table_of(groups))
    assert len(rows) == len(groups)
    for row in rows:
        group = groups[int(row.pop("order")[1:])]
        try:
            estimate = derivation.evaluate(values | group)
            expected, status = estimate.values, estimate.status
        except symmap.SymmapError:
            expected, status = dict.fromkeys(derivation.unknowns, math.nan), "invalid"
        assert row.pop("status") == status, group
        found = {name: value for name, value in row.items() if value is not None}
        numbers = {name: value for name, value in expected.items() if not math.isnan(value)}
        assert found == pytest.approx(numbers, rel=1e-11, abs=1e-250), group


def test_rows_are_pooled_and_those_with_a_null_are_left_out(engine):
    dialect, run = engine
    query = symmap.derive(COIN).emit(dialect, table="obs", values={"a": 2, "b": 2})
    assert run(query, {"h": [1, None, 6, 3], "n": [4, 50, 6, None]}) == [{"theta": 8 / 12, "status": "interior"}]


def test_null_is_a_group_like_any_other(engine):
    dialect, run = engine
    rows = run(symmap.derive(NORMAL).emit(dialect, table="obs", by="g"), {"g": [None, None, "a"], "x": [1, 3, 5]})
    assert {row["g"]: (row["mu"], row["v"]) for row in rows} == {None: (2, 1), "a": (5, 0)}


@pytest.mark.parametrize("table", ["statistics", "a\"b`c'; DROP TABLE t; --"])
def test_names_stay_text(engine, table):
    dialect, run = engine
    group, column = 'sum_h"`; --', "select x"
    query = symmap.derive(COIN).emit(
        dialect, table=table, by=[group, "status"], values={"a": 1, "b": 1}, columns={"h": column}
    )
    rows = run(query, {group: ["u"], "status": ["paid"], column: [1], "n": [4]}, table)
    assert rows == [{group: "u", "status_": "paid", "theta": 0.25, "status": "interior"}]
