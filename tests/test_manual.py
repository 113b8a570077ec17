"""The manual's examples run, and print what it shows."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from symmap.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
SPARK = "spark_click_rates.py"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch, own_families):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    monkeypatch.setenv("MPLBACKEND", "Agg")


@pages_with("pycon")
def test_python_sessions(page):
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(session).failed


@pages_with("console")
def test_commands(page):
    for command, shown in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE
    ):
        program, *arguments = shlex.split(command.replace("\\\n", " ").removeprefix("uv run "), comments=True)
        assert program == "symmap"
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert doctest.OutputChecker().check_output(shown, result.output, FLAGS), f"{command}\n{result.output}"


def run_example(script):
    finished = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert finished.returncode == 0 and finished.stdout, finished.stderr


@pytest.mark.parametrize("script", sorted({path.name for path in ROOT.glob("examples/*.py")} - {SPARK}))
def test_example_scripts(script):
    run_example(script)


@pytest.mark.toolchain
@pytest.mark.skipif(not (find_spec("pyspark") and shutil.which("java")), reason="PySpark or Java is not installed")
def test_the_spark_example():
    run_example(SPARK)


def test_the_family_reference_is_current():
    generated = CliRunner().invoke(main, ["families", "--markdown"]).stdout
    assert (ROOT / "docs/families.md").read_text(encoding="utf-8") == generated


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
