"""Deriving, evaluating and starting up, each in a group with the peer or the floor that its goal is a ratio to."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import minimize_scalar
from sympy.core.cache import clear_cache

import symmap

COIN = "h ~ Binomial(n, theta); theta ~ Beta(a, b)"
t, n, s, a, b = sp.symbols("t n s a b", positive=True)
MODELS = {
    "x[i] ~ Poisson(t); t ~ Gamma(a, b)": (s + a - 1) * sp.log(t) - (n + b) * t,
    "x[i] ~ Exponential(scale=t); t ~ Gamma(a, b)": (a - 1 - n) * sp.log(t) - s / t - b * t,
    "x[i] ~ Normal(0, var=t); t ~ InverseGamma(a, b)": -(n / 2 + a + 1) * sp.log(t) - (s / 2 + b) / t,
    "x[i] ~ Rayleigh(t); t ~ HalfNormal(sd=b)": -2 * n * sp.log(t) - s / (2 * t**2) - t**2 / (2 * b**2),
}


@pytest.mark.parametrize("tool", ["symmap", "sympy"])
@pytest.mark.parametrize("model", MODELS)
def test_deriving(benchmark, model, tool):
    def plain():
        return [str(sp.simplify(root)) for root in sp.solve(MODELS[model].diff(t), t)]

    benchmark.group = model
    assert benchmark.pedantic(
        plain if tool == "sympy" else lambda: str(symmap.derive(model)), setup=clear_cache, rounds=7
    )


@pytest.mark.benchmark(group="one estimate")
@pytest.mark.parametrize("tool", ["symmap", "scipy.optimize"])
def test_one_estimate(benchmark, tool):
    coin = symmap.derive(COIN)

    def optimise():
        return minimize_scalar(lambda p: -8 * math.log(p) - 4 * math.log1p(-p), bounds=(0, 1), method="bounded").x

    found = benchmark((lambda: coin.evaluate(h=7, n=10, a=2, b=2).value) if tool == "symmap" else optimise)
    assert found == pytest.approx(2 / 3, abs=1e-4)


@pytest.mark.benchmark(group="a million estimates")
@pytest.mark.parametrize("tool", ["symmap", "unguarded NumPy"])
def test_a_million_estimates(benchmark, tool):
    coin, random = symmap.derive(COIN), np.random.default_rng(0)
    trials = random.integers(1, 100, 10**6).astype(float)
    heads = np.floor(trials * random.random(10**6))
    ours, bare = lambda: coin.evaluate(h=heads, n=trials, a=2.0, b=2.0).value, lambda: (heads + 1.0) / (trials + 2.0)
    np.testing.assert_allclose(benchmark(ours if tool == "symmap" else bare), bare())


COMMAND = str(Path(sys.executable).with_name("symmap"))
STARTS = {
    "import sympy": [sys.executable, "-c", "import sympy"],
    "derive": [COMMAND, "derive", COIN],
    "--help": [COMMAND, "--help"],
}


@pytest.mark.benchmark(group="cold start")
@pytest.mark.parametrize("command", STARTS)
def test_cold_start(benchmark, command):
    finished = benchmark.pedantic(subprocess.run, [STARTS[command]], {"capture_output": True}, rounds=9)
    assert finished.returncode == 0
