from typing import TYPE_CHECKING, Any

import click

from symmap.cli.options import json_option, with_derivation
from symmap.cli.output import echo_json

if TYPE_CHECKING:
    from symmap.api import Derivation


@click.command()
@with_derivation
@json_option
def derive(derivation: "Derivation", as_json: bool) -> None:
    """Print the MAP estimator of MODEL, and when it holds."""
    if as_json:
        echo_json(_described(derivation))
    else:
        click.echo(derivation)


def _described(derivation: "Derivation") -> dict[str, Any]:
    from symmap.notation.latex import latex

    return {
        "model": derivation.model,
        "closed_form": derivation.closed_form,
        "formulas": derivation.formulas,
        "latex": {name: None if each is None else latex(each) for name, each in derivation.formulas.items()},
        "inputs": derivation.inputs,
        "statistics": derivation.statistics,
        "log_posterior": derivation.log_posterior,
        "cases": [{"condition": c.condition, "status": c.status, "values": c.values} for c in derivation.cases],
    }
