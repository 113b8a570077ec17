import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from symmap.cli import main

COIN = "h ~ Binomial(n, theta); theta ~ Beta(a, b)"


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_derive_reads_a_model_from_a_file(tmp_path):
    (path := tmp_path / "coin.txt").write_text(COIN.replace("; ", "\r\n"), encoding="utf-8-sig")
    assert run("derive", f"@{path}").stdout == run("derive", COIN).stdout
    assert json.loads(run("derive", COIN, "--json").stdout)["formulas"] == {"theta": "(h + a - 1)/(n + a + b - 2)"}


@pytest.mark.parametrize(
    "words",
    [
        ("x=1,4,2", "a=1/2", "b=2"),
        ("x=[1,", "4,", "2]", "a", "=", ".5", "b=2e0"),
        ("x[i]=1 4 2, a=0.5, b=+2",),
        ("n=3", "sum_x=7", "a=0.5", "b=2"),
    ],
)
def test_eval_reads_values_as_they_are_typed(words):
    assert "lambda = 13/10" in run("eval", "Poisson + Gamma", *words, "--exact").stdout
    assert json.loads(run("eval", "Poisson + Gamma", *words, "--json").stdout)["values"] == {"lambda": 1.3}


@pytest.mark.parametrize("matrix", ["1,0;0,2", "[[1,0],[0,2]]", "[1 0; 0 2]"])
def test_eval_reads_matrices(matrix):
    assert "w = [1, 1]" in run("eval", "y ~ MvNormal(X @ w, cov=I); w ~ Flat()", "y=1,2", f"X={matrix}").stdout


def test_json_has_null_where_there_is_no_value():
    found = json.loads(run("eval", COIN, "h=0", "n=0", "a=1", "b=1", "--json").stdout)
    assert (found["values"], found["status"], found["ties"]) == ({"theta": None}, "not_unique", [0, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("derive", "Binomail + Beta"), "Did you mean Binomial?"),
        (("derive", "@no-such-file"), "Cannot read"),
        (("eval", COIN, "h=1,2", "n=3", "a=1", "b=1"), "h[i]"),
        (("eval", COIN, "h=seven"), "not a number"),
        (("eval", COIN, "7"), "name=value"),
        (("eval", COIN, "h=1", "h=2"), "given twice"),
        (("families", "Gama"), "Did you mean Gamma?"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_an_interrupt_ends_quietly(monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("symmap.api.derive", interrupted)
    result = run("derive", COIN)
    assert (result.exit_code, result.output) == (130, "")


def test_a_closed_pipe_ends_quietly():
    process = subprocess.Popen(
        [sys.executable, "-m", "symmap", "families"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait()


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "sympy"), (["derive", COIN], "numpy")])
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "symmap", *arguments], capture_output=True, text=True
    )
    assert imports.returncode == 0 and f" {unwanted}" not in imports.stderr
