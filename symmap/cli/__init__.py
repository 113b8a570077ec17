"""The command line: argument handling only. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import sys
from typing import Any

import click

from symmap.cli.check import check
from symmap.cli.derive import derive
from symmap.cli.emit import emit
from symmap.cli.evaluate import evaluate
from symmap.cli.families import families
from symmap.cli.fit import fit
from symmap.errors import SymmapError

BAD_INPUT = 2
INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except SymmapError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[derive, evaluate, check, emit, fit, families],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="symmap", prog_name="symmap")
def main() -> None:
    """Derive maximum a posteriori estimators in closed form.

    \b
    MODEL is a model's text, or @path for a file:
      symmap derive "h ~ Binomial(n, theta); theta ~ Beta(a, b)"
      symmap eval "Binomial + Beta" h=7 n=10 a=2 b=2
    """


def run() -> None:
    """The console script. SymPy makes many lasting objects and little garbage, so collecting is put off."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    main(prog_name="symmap")
