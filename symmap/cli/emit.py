from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from symmap.cli.options import assignments, json_option, read_values, with_derivation
from symmap.cli.output import as_json_text

if TYPE_CHECKING:
    from symmap.api import Derivation


@click.command()
@with_derivation
@click.argument("values", nargs=-1)
@click.option(
    "--to",
    "target",
    required=True,
    metavar="TARGET",
    help="python, numpy, jax, torch, c, rust, javascript, r, julia, spreadsheet, duckdb, sqlite, postgres or spark.",
)
@click.option("--name", metavar="NAME", help="The function's name.")
@click.option("--reducer", is_flag=True, help="Add a function from raw data to the arguments.")
@click.option("--self-test", is_flag=True, help="Add a test against reference values.")
@click.option("--table", metavar="NAME", help="SQL: the table to read.")
@click.option("--schema", metavar="NAME", help="SQL: the schema that holds the table.")
@click.option("--by", multiple=True, metavar="COLUMN", help="SQL: a column to group by.")
@click.option("--column", multiple=True, metavar="NAME=COLUMN", help="The SQL column or spreadsheet cell of a name.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write to this file.")
@json_option
def emit(
    derivation: "Derivation",
    values: Sequence[str],
    target: str,
    name: str | None,
    reducer: bool,
    self_test: bool,
    table: str | None,
    schema: str | None,
    by: Sequence[str],
    column: Sequence[str],
    output: Path | None,
    as_json: bool,
) -> None:
    """Print the estimator of MODEL as code. VALUES such as a=2 b=2 fix constants."""
    from symmap.files import write_text

    if schema and not table:
        raise click.UsageError("--schema needs --table.")
    code = derivation.emit(
        target,
        name,
        values=read_values(values, exact=True),
        reducer=reducer,
        self_test=self_test,
        table=(schema, table) if schema and table else table,
        by=by,
        columns=assignments(column),
    )
    text = as_json_text({"model": derivation.model, "target": target, "code": code}) if as_json else code.rstrip("\n")
    if output:
        write_text(output, text + "\n")
    else:
        click.echo(text)
