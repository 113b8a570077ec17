"""Hand rows of text to DuckDB, with nothing left for it to guess.

There are three ways, from quick to thorough, and each gives the result of the next or fails:
numbers parsed by DuckDB itself; every cell read as text; and the same from a regular copy of the rows.
"""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from symmap.data.cells import Marks, exact_path, literal
from symmap.data.database import Database
from symmap.data.header import Candidate
from symmap.data.sheets import Sheet, body
from symmap.data.table import Table
from symmap.errors import InputError

_TOTAL = re.compile(r"\s*(?:grand\s+)?totals?:?\s*", re.IGNORECASE)
_SAMPLE_ROWS = 1000
"""Rows that are searched for a sign of the decimal mark."""


def text_tables(
    database: Database, header: Candidate[Sheet], places: dict[str, int], numeric: Collection[str], decimal: str | None
) -> Iterator[Table]:
    sheet, width = header.reading, len(header.cells)
    head = (cells for _, cells in islice(body(header), _SAMPLE_ROWS))
    sample = (cells[places[column]] for cells in head for column in numeric if places[column] < len(cells))
    marks = Marks(decimal, True) if decimal else Marks.shown_by(sample, "," if sheet.delimiter == ";" else ".")

    def row_number(position: int) -> int:
        return next(islice(body(header), position - 1, None))[0]

    fields = {column: (f"c{k}", "VARCHAR") for column, k in places.items()}
    table = Table(sheet.name, "", fields, marks, row_number, trims=True)
    every = ", ".join(f"c{k}" for k in range(width))
    filled = rf"WHERE CASE WHEN c0 >= '!' THEN TRUE ELSE regexp_matches(concat({every}), '\S') END"
    if (path := sheet.plain_file) and header.number == 1 and not _may_end_in_total(path):
        if marks.decimal != sheet.delimiter:
            parsed = {column: (sql, "DOUBLE" if column in numeric else kind) for column, (sql, kind) in fields.items()}
            kinds = [dict(parsed.values()).get(f"c{k}", "VARCHAR") for k in range(width)]
            # Only the other columns can tell whether a row without these is empty, or has missing values.
            present = " OR ".join(f"{sql} IS NOT NULL" for sql, _ in parsed.values())
            test = f"WHERE CASE WHEN {present} THEN TRUE ELSE error('An empty row') END"
            relation = f"{_read(path, sheet.delimiter, kinds, marks.decimal)} {test}"
            yield replace(
                table, relation=relation, fields=parsed, trims=False, is_hasty=True, misread="{0} <> trim({0})"
            )
        # DuckDB does not see a quote that follows several spaces.
        relation = f"{_read(path, sheet.delimiter, ['VARCHAR'] * width)} {filled}"
        yield replace(table, relation=relation, misread="prefix({0}, '\"')")
    notes = _copy(database, header, path := database.scratch("regular"))
    yield replace(table, relation=f"{_read(path, ',', ['VARCHAR'] * width)} {filled}", notes=notes)


def _read(path: Path, delimiter: str, kinds: Sequence[str], decimal: str = ".") -> str:
    columns = ", ".join(f"c{k}: '{kind}'" for k, kind in enumerate(kinds))
    return (
        f"read_csv({exact_path(path)}, auto_detect = false, header = true, columns = {{{columns}}}, "
        f"delim = {literal(delimiter)}, quote = '\"', escape = '\"', decimal_separator = '{decimal}', "
        "compression = 'none', hive_partitioning = false, buffer_size = 8000000)"
    )


def _may_end_in_total(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        last = file.read().rstrip(b" \t\r\n,;").rpartition(b"\n")[2].decode(errors="replace")
    return any(map(_TOTAL.fullmatch, re.split(r'[\t,;|"]', last)))


def _copy(database: Database, header: Candidate[Sheet], path: Path) -> list[str]:
    """Write the rows as regular CSV. A last row that alone is marked as a total is left out, with a note."""
    sheet, width = header.reading, len(header.cells)
    number, previous, marked = 0, header.cells, set[int]()
    with path.open("w", encoding="utf-8", newline="") as file, database.progress("Copying", lambda: f"row {number:,}"):
        write = csv.writer(file).writerow
        for number, cells in body(header):
            write(previous)
            if "total" in "".join(previous).lower():
                marked.update(
                    k for k, cell in enumerate(previous) if _TOTAL.fullmatch(cell) and previous is not header.cells
                )
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"Row {number} of {sheet.name} has {len(cells)} cells, but the header has {width}: "
                    f"{sheet.delimiter.join(cells)[:60]!r}. Quote a cell that holds the separator."
                )
            previous = cells if len(cells) == width else [*cells, *[""] * width][:width]
        if number and any(_TOTAL.fullmatch(cell) and k not in marked for k, cell in enumerate(previous)):
            return [f"Left out row {number} of {sheet.name}, a total. If it is an observation, rename it."]
        write(previous)
    return []
