import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from symmap import limits
from symmap.cli.options import json_option, read_text, with_derivation
from symmap.cli.output import echo_json

if TYPE_CHECKING:
    from symmap.api import Derivation
    from symmap.check import Verdict

_EXIT_STATUS = {"correct": 0, "wrong": 1, "undecided": 3}


def _as_mapping(verdict: "Verdict") -> dict[str, Any]:
    example = verdict.counterexample
    return {
        "outcome": verdict.outcome,
        "reading": verdict.reading,
        "holds_when": verdict.holds_when,
        "counterexample": example and vars(example),
        "diagnoses": verdict.diagnoses,
        "explanations": verdict.explanations,
        "correction": verdict.correction,
        "note": verdict.note,
    }


# A claim may start with a minus sign, which must not be taken for an option.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@with_derivation
@click.argument("claim", required=False)
@click.option("--steps", metavar="FILE", help="Check the derivation in a LaTeX, Markdown or text file; - is stdin.")
@click.option("--target", metavar="NAME", help="The unknown that the claim is about, if there are several.")
@click.option("--define", multiple=True, metavar="TEXT", help='A helper: "S = sum(x)".')
@json_option
def check(
    derivation: "Derivation",
    claim: str | None,
    steps: str | None,
    target: str | None,
    define: Sequence[str],
    as_json: bool,
) -> None:
    """Check a CLAIM about the MAP of MODEL, or a whole derivation.

    The exit status is 0 if it is correct, 1 if it is wrong, and 3 if that is undecided.
    """
    if steps is not None and claim is None:
        report = derivation.check_steps(read_text(steps, limits.DERIVATION_LENGTH), target, define)
        pairs = zip(report.lines, report.verdicts, strict=True)
        lines = [{"line": line, **_as_mapping(each), "follows": each.follows} for line, each in pairs]
        result, mapping = (
            report,
            {"outcome": report.outcome, "first_wrong_line": report.first_wrong_line, "lines": lines},
        )
    elif claim is not None and steps is None:
        verdict = derivation.check(read_text(claim[1:]) if claim.startswith("@") else claim, target, define)
        result, mapping = verdict, _as_mapping(verdict)  # type: ignore[assignment]
    else:
        raise click.UsageError("Give either a CLAIM or --steps FILE.")
    if as_json:
        echo_json({"model": derivation.model, **mapping})
    else:
        click.echo(f"Model: {derivation.model}\n{result}")
    sys.exit(_EXIT_STATUS[result.outcome])
