"""Files and data frames to estimates, by running the emitted SQL on an embedded DuckDB."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import duckdb

from symmap.data.database import Database
from symmap.data.result import REDUCED, Fit, Outcome
from symmap.data.scalars import ScalarFit
from symmap.data.sources import Reader
from symmap.data.table import Table
from symmap.errors import InputError
from symmap.render.statements import model_text
from symmap.solve.solution import Solution
from symmap.sql.binding import Binding, bind
from symmap.sql.query import names_of

if TYPE_CHECKING:
    from symmap.data.arrays import ArrayFit

__all__ = ["Fit", "FitWarning", "fit"]


class FitWarning(UserWarning):
    """Rows were left out, or something about the source was guessed."""


def fit(
    solution: Solution,
    source: Any,
    values: Mapping[Any, Any] | None = None,
    by: str | Sequence[str] | None = (),
    columns: Mapping[str, Any] | None = None,
    *,
    each_row: bool = False,
    summary: bool = False,
    level: float = 0.95,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: bool = False,
) -> Fit:
    """Estimates for all rows pooled, for each group `by` some columns, or for each row.

    A name that `values` does not fix is read from the column that `columns` gives, or from that of its own name.
    `decimal`, `encoding` and `sheet` settle what a file leaves open.
    """
    groups = list(dict.fromkeys(names_of(by)))
    if summary and (len(solution.model.unknowns) > 1 or solution.model.arrays):
        raise InputError("A summary needs a model with one scalar unknown. Leave it out.")
    if summary and not (isinstance(level, float) and 0 < level < 1):
        raise InputError(f"The level must lie between 0 and 1, such as 0.95, not {level!r:.20}.")
    method = _method(bind(solution, values, columns, each_row=each_row), groups, level if summary else None)
    wanted = {
        column: f"Give a value, as in {name}=2, or name the column, as in --column {name}=NAME."
        for name, own in method.columns.items()
        for column in own
    }
    wanted |= dict.fromkeys(groups, "Give --by once for each column to group by.")
    database = Database(progress)
    try:
        table, outcome = _run(method, Reader(database, wanted, method.numeric, decimal, encoding, sheet), source)
    finally:
        database.clear_scratch()
    notes = list(table.notes)
    if not outcome.rows:
        raise InputError(f"There are no rows below the header of {table.name}. Check that it is the right table.")
    if outcome.missing:
        fate = "have no estimate" if each_row else "were left out"
        notes.append(f"Rows with a missing value, which {fate}: {outcome.missing:,} of {outcome.rows:,}.")
    for note in notes:
        warnings.warn(note, FitWarning, stacklevel=3)
    return Fit(database, outcome, model_text(method.binding.model), notes)


def _method(binding: Binding, by: Sequence[str], level: float | None) -> "ScalarFit | ArrayFit":
    if not binding.model.arrays:
        return ScalarFit(binding, by, level)
    from symmap.data.arrays import ArrayFit

    return ArrayFit(binding, by)


def _run(method: "ScalarFit | ArrayFit", reader: Reader, source: Any) -> tuple[Table, Outcome]:
    """Try each way of reading the source, until one holds for all of it."""
    database = reader.database
    try:
        for table in reader.tables(source):
            if table.is_hasty and not method.takes_haste:
                continue
            try:
                table.create_views(database)
                outcome = method(database, table)
            except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
                failure: duckdb.Error = error
                continue
            misread = " OR ".join(map(table.misread.format, outcome.groups)) or "FALSE"
            if not database.rows(f"FROM {REDUCED} WHERE {misread} LIMIT 1"):
                return table, outcome
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        failure = error
    raise InputError(f"Cannot read the table: {str(failure).splitlines()[0]}. Check it, or save it again.")
