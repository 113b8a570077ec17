"""Find the columns that a model needs in a table's header."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from symmap.errors import InputError, suggestion
from symmap.notation.names import plain_name

Reading = TypeVar("Reading")
Wanted = Mapping[str, str]
"""Each column to look for, with the remedy to offer if it is absent."""


@dataclass(frozen=True)
class Candidate(Generic[Reading]):
    """A row that may be the header, under one way of reading the file."""

    cells: Sequence[str]
    number: int
    reading: Reading


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "", plain_name(unicodedata.normalize("NFKC", name))).casefold()


def _matches(name: str, cells: Sequence[str], wanted: Wanted) -> list[int]:
    """Exact matches, or else those that differ in case and spacing. `N` is not taken for `n` if both are wanted."""
    exact = [position for position, cell in enumerate(cells) if cell.strip() == name.strip()]
    key = _loose(name)
    return exact or [k for k, cell in enumerate(cells) if cell.strip() not in wanted and key and _loose(cell) == key]


def best_header(candidates: Iterable[Candidate[Reading]], wanted: Wanted) -> Candidate[Reading] | None:
    """The first of the widest rows among those that name the most wanted columns. A title is narrower."""

    def merit(candidate: Candidate[Reading]) -> tuple[int, int]:
        found = sum(bool(_matches(name, candidate.cells, wanted)) for name in wanted)
        return found, sum(bool(cell.strip()) for cell in candidate.cells)

    return max((each for each in candidates if any(map(str.strip, each.cells))), key=merit, default=None)


def positions(cells: Sequence[str], wanted: Wanted, source: str) -> dict[str, int]:
    found = {name: _matches(name, cells, wanted) for name in wanted}
    if absent := [name for name, places in found.items() if not places]:
        shown = ", ".join(repr(cell.strip()[:30]) for cell in cells[:20] if cell.strip()) + ", ..." * (len(cells) > 20)
        hint = suggestion(absent[0], (cell.strip() for cell in cells if cell.isprintable()))
        raise InputError(
            f"There is no column {', '.join(map(repr, absent))} in {source}, which has: {shown}.{hint} "
            + wanted[absent[0]]
        )
    for name, places in found.items():
        if len(places) > 1:
            raise InputError(f"{len(places)} columns of {source} are named {name!r}. Rename all but one.")
    return {name: places[0] for name, places in found.items()}
