"""A source as a DuckDB view of just the labels and numbers that a model needs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from symmap.data.cells import AMBIGUOUS, Marks
from symmap.data.database import Database
from symmap.errors import InputError

VIEW, NUMBERED = "source", "numbered"
"""`NUMBERED` adds each row's `position`, from 1. Only one thread can read it."""
_NAN = "CAST('NaN' AS DOUBLE)"


@dataclass(frozen=True)
class Table:
    name: str
    relation: str
    """What to select from, in SQL."""
    fields: Mapping[str, tuple[str, str]]
    """For each wanted column, its SQL and its type."""
    marks: Marks
    row_number: Callable[[int], int]
    """The number under which a user knows the row at a position."""
    notes: Sequence[str] = ()
    trims: bool = False
    """Whether people may have typed it, so that spaces around a label mean nothing."""
    is_hasty: bool = False
    """Whether DuckDB parses the numbers itself, so that their text is lost, and labels are not trimmed."""
    misread: str = "FALSE"
    """SQL that is true of a label `{0}` which shows that this way of reading is too simple for the file."""

    def label(self, column: str) -> str:
        """The view's name for a column, read as it is."""
        return f"label_{[*self.fields].index(column)}"

    def number(self, column: str) -> str:
        """The view's name for a column, read as a number."""
        return f"number_{[*self.fields].index(column)}"

    def create_views(self, database: Database) -> None:
        cells, items = [], []
        for column, (sql, kind) in self.fields.items():
            label, number = self.label(column), self.number(column)
            cells += [f"{sql} AS {label}", f"{self.marks.number(sql, kind)} AS {number}"]
            items += [f"NULLIF(trim({label}), '') AS {label}" if self.trims else label]
            items += [f"{number if 'INT' in kind else f'NULLIF({number}, {_NAN})'} AS {number}"]
        read = f"SELECT {', '.join(items)} FROM (SELECT {', '.join(cells)} FROM {self.relation})"
        database.run(f"CREATE OR REPLACE TEMP VIEW {VIEW} AS {read}")
        database.run(
            f"CREATE OR REPLACE TEMP VIEW {NUMBERED} AS SELECT row_number() OVER () AS position, * FROM {VIEW}"
        )

    def refusal(self, database: Database, position: int, columns: Sequence[str], rule: str) -> InputError:
        """The error for a row in which one of `columns` is not a number, or else in which they break `rule`."""
        items = ", ".join(
            f"[CAST({self.label(c)} AS VARCHAR), CAST(isinf({self.number(c)}) AS VARCHAR)]" for c in columns
        )
        (row,) = database.rows(f"SELECT {items} FROM {NUMBERED} WHERE position = {position} LIMIT 1")
        where = f"Row {self.row_number(position)} of {self.name}"
        for column, (text, unreadable) in zip(columns, row, strict=True):
            if unreadable == "true" and re.fullmatch(AMBIGUOUS, text.strip()):
                return InputError(
                    f"{where}: {column} is {text!r}, whose mark may separate decimals or thousands. "
                    "Name the decimal mark, with --decimal . or --decimal ,"
                )
            if unreadable == "true":
                return InputError(
                    f"{where}: {column} is {text[:40]!r}, which is not a finite number. Correct it, or leave it empty."
                )
        found = ", ".join(
            f"{column} = {text.strip().removesuffix('.0')}" for column, (text, _) in zip(columns, row, strict=True)
        )
        return InputError(f"{where}: {rule}, but {found}. Correct the row, or change the model.")
