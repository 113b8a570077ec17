from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from symmap.cli.options import json_option, read_values, with_derivation
from symmap.cli.output import echo_json
from symmap.errors import InputError

if TYPE_CHECKING:
    from symmap.api import Derivation


@click.command("eval")
@with_derivation
@click.argument("values", nargs=-1)
@click.option("--exact", is_flag=True, help="Use exact arithmetic, and print 2/3 for 0.666...")
@click.option("--summary", is_flag=True, help="Add the posterior's family, mean, sd, median and credible interval.")
@click.option("--level", type=float, metavar="P", help="The interval's probability, if not 0.95. Implies --summary.")
@click.option("--plot", metavar="FILE", help="Draw the prior, likelihood and posterior as .png, .svg or .pdf.")
@json_option
def evaluate(
    derivation: "Derivation",
    values: Sequence[str],
    exact: bool,
    summary: bool,
    level: float | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """Evaluate the estimator of MODEL at VALUES such as h=7 n=10 x=1,4,2."""
    from symmap.notation.names import plain_name
    from symmap.render.estimate import estimate_text

    given = read_values(values, exact=exact)
    for name, value in given.items():
        if isinstance(value, list) and plain_name(name) not in derivation.solution.model.array_names:
            raise InputError(f"'{name}' takes one number, not a list. For a sample, write {name}[i] in the model.")
    estimate = derivation.exact(given) if exact else derivation.evaluate(given)
    lines = [estimate_text(derivation.solution, estimate)]
    record: dict[str, Any] = {"model": derivation.model, "values": estimate.values, "status": estimate.status}
    record |= {"proved": estimate.proved, "ties": estimate.ties}
    if summary or level is not None:
        from symmap.render.summary import described, summary_text

        record["posterior"] = described(derivation.posterior, given, 0.95 if level is None else level)
        lines.append(summary_text(record["posterior"]))
    if plot:
        from symmap.render.plot import save_figure

        save_figure(derivation.plot(given), plot)
    if as_json:
        echo_json(record)
    else:
        click.echo("\n".join(lines))
