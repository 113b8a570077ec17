"""Whole processes on 10 million rows in 1,000 groups: `symmap fit`, and a pandas script with the unguarded formula."""

import os
import subprocess
import sys

import duckdb
import pytest

ROWS = int(os.environ.get("SYMMAP_BENCHMARK_ROWS", 10_000_000))
PANDAS = """
import sys
import pandas as pd
path, wanted = sys.argv[1], ["g", "h", "n"]
rows = pd.read_csv(path, usecols=wanted) if path.endswith(".csv") else pd.read_parquet(path, columns=wanted)
sums = rows.groupby("g").sum()
((sums.h + 1) / (sums.n + 2)).to_csv(sys.stdout)
"""
FIT = ["-m", "symmap", "fit"]
COMMANDS = {
    "symmap": [*FIT, "Binomial + Beta", "{}", "a=2", "b=2", "--by", "g"],
    "pandas": ["-c", PANDAS, "{}"],
    "symmap, two passes": [*FIT, "x ~ Normal(m, var=v); m ~ Flat(); v ~ Flat()", "{}", "--by", "g"],
}


@pytest.fixture(scope="module", params=["parquet", "csv"])
def table(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("fitting") / f"rows.{request.param}"
    columns = "'g' || hash(i) % 1000 AS g, (hash(i, 1) % 20)::INT AS h, (20 + hash(i, 2) % 80)::INT AS n"
    duckdb.execute(f"COPY (SELECT {columns}, hash(i, 3) % 10000 / 100 AS x FROM range({ROWS}) t(i)) TO '{path}'")
    yield path
    path.unlink()


@pytest.mark.parametrize("program", COMMANDS)
def test_grouped_fit(benchmark, table, program):
    command = [sys.executable, *(str(table) if word == "{}" else word for word in COMMANDS[program])]

    def run():
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            lines = process.stdout.readlines()
            benchmark.extra_info["peak_megabytes"] = os.wait4(process.pid, 0)[2].ru_maxrss // 1024
        return len(lines)

    assert benchmark.pedantic(run, rounds=3, warmup_rounds=1) == 1001
