"""Emitted C and NumPy beside the unguarded formula and scipy.optimize. Each group is one model at one size."""

import ctypes
import math
import shutil
import subprocess

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import symmap
from tests.emit.running import load

SIZE = 100_000
rng = np.random.default_rng(0)
TRIALS = rng.integers(2, 100, SIZE).astype(float)
COUNTS = np.floor(1 + (TRIALS - 1) * rng.random(SIZE))

# The model, its constants, the formula as a textbook has it, and the negative log-posterior with its range.
PROBLEMS = {
    "coin": (
        "h ~ Binomial(n, p); p ~ Beta(a, b)",
        (2.0, 2.0),
        "(h + a - 1) / (n + a + b - 2)",
        lambda t, h, n, a, b: -(h + a - 1) * math.log(t) - (n - h + b - 1) * math.log1p(-t),
        1,
    ),
    "root": (
        "x[i] ~ Poisson(r); r ~ Normal(a, sd=b)",
        (1.0, 2.0),
        "(a - n*b*b + sqrt((n*b*b - a) * (n*b*b - a) + 4*b*b*h)) / 2",
        lambda t, h, n, a, b: n * t - h * math.log(t) + (t - a) ** 2 / (2 * b * b),
        100,
    ),
    "solver": (
        "h ~ Binomial(n, p); p ~ Normal(a, sd=b)",
        (0.5, 0.1),
        None,
        lambda t, h, n, a, b: -h * math.log(t) - (n - h) * math.log1p(-t) + (t - a) ** 2 / (2 * b * b),
        1,
    ),
}
WAYS = [(name, way) for name in PROBLEMS for way in ("emitted", "unguarded") if way == "emitted" or PROBLEMS[name][2]]
LOOP = """
void apply(int size, const double *h, const double *n, double a, double b, double *out)
{
    for (int k = 0; k < size; k++) out[k] = f(h[k], n[k], a, b);
}"""


def expected(name):
    model, constants, *_ = PROBLEMS[name]
    derivation = symmap.derive(model)
    values = dict(zip(derivation.inputs, (COUNTS[0], TRIALS[0], *constants), strict=True))
    return pytest.approx(derivation.evaluate(values).value, rel=1e-4)


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_numpy(benchmark, name, way):
    model, constants, formula, *_ = PROBLEMS[name]
    unguarded = f"from numpy import sqrt\ndef f(h, n, a, b): return {formula}"
    function = load(symmap.derive(model).emit("numpy", "f") if way == "emitted" else unguarded)["f"]
    benchmark.group = f"{name}, {SIZE} estimates"
    assert benchmark(function, COUNTS, TRIALS, *constants)[0] == expected(name)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
@pytest.mark.parametrize(("name", "way"), WAYS)
def test_c(benchmark, name, way, tmp_path):
    model, constants, formula, *_ = PROBLEMS[name]
    unguarded = f"#include <math.h>\nstatic double f(double h, double n, double a, double b) {{ return {formula}; }}"
    (tmp_path / "f.c").write_text((symmap.derive(model).emit("c", "f") if way == "emitted" else unguarded) + LOOP)
    flags = ["-O2", "-shared", "-fPIC", "-fno-semantic-interposition"]
    subprocess.run(["cc", *flags, "f.c", "-lm", "-o", "f.so"], cwd=tmp_path, check=True)
    out = np.empty(SIZE)
    arguments = (SIZE, COUNTS.ctypes, TRIALS.ctypes, *map(ctypes.c_double, constants), out.ctypes)
    benchmark.group = f"{name}, {SIZE} estimates"
    benchmark(ctypes.CDLL(tmp_path / "f.so").apply, *arguments)
    assert out[0] == expected(name)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("way", ["python", "scipy.optimize"])
def test_one_estimate(benchmark, name, way):
    model, constants, _, loss, upper = PROBLEMS[name]

    def optimised(*inputs):
        return minimize_scalar(loss, args=inputs, bounds=(0, upper), method="bounded").x

    function = load(symmap.derive(model).emit("python", "f"))["f"] if way == "python" else optimised
    benchmark.group = f"{name}, one estimate"
    assert benchmark(function, float(COUNTS[0]), float(TRIALS[0]), *constants) == expected(name)


@pytest.mark.parametrize("name", PROBLEMS)
def test_emitting(benchmark, name):
    benchmark.group = "emit"
    assert "double f(" in benchmark(symmap.derive(PROBLEMS[name][0]).emit, "c", "f")
