"""From model text to a `Model`: roles, assumptions, the range of each unknown, the kernel and its statistics."""

from collections.abc import Sequence
from dataclasses import replace

from symmap.errors import ModelError
from symmap.model.build import ModelBuilder
from symmap.model.record import Model, Request
from symmap.model.statements import read_statements
from symmap.notation.syntax import parse


def read_model(
    text: str,
    *,
    assume: str | Sequence[str] | None = None,
    unknowns: str | Sequence[str] | None = None,
    on: str | None = None,
    weights: str | None = None,
) -> Model:
    source = parse(text, "model")
    if source.tree.data == "shorthand":
        from symmap.model.shorthand import expand

        source = parse(expand(source, read_model), "model")
    names = unknowns.split(",") if isinstance(unknowns, str) else unknowns
    if names is not None and not isinstance(names, list | tuple):
        raise ModelError("Give the unknowns as a list of names, such as ['mu', 'v'].")
    chosen = None if names is None else tuple(map(str, names))
    model = ModelBuilder(read_statements(source, chosen, weights), assume).build(on)
    assumed = tuple(assume) if isinstance(assume, list | tuple) else assume
    return replace(model, request=Request(source.text, assumed, chosen, on, weights))  # type: ignore[arg-type]
