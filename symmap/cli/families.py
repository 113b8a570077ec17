import click

from symmap.cli.options import json_option
from symmap.cli.output import echo_json


@click.command()
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the reference page.")
@json_option
def families(name: str | None, markdown: bool, as_json: bool) -> None:
    """Show each family's keywords, support and density, or those of NAME."""
    from dataclasses import asdict

    from symmap.render.families import describe, families_markdown, families_text

    described = describe(name)
    if as_json:
        echo_json([asdict(each) for each in described])
    else:
        click.echo(families_markdown(described) if markdown else families_text(described))
