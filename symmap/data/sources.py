"""Open a file, a stream or a data frame as a `Table`."""

import gzip
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from symmap.data.cells import Marks, exact_path
from symmap.data.database import Database
from symmap.data.delimited import text_tables
from symmap.data.header import Wanted, positions
from symmap.data.sheets import Sheet, find_header, grid_sheet, guessed_encoding, text_sheets, workbook_sheets
from symmap.data.table import Table
from symmap.errors import InputError
from symmap.sql import DIALECTS


@dataclass(frozen=True)
class Reader:
    database: Database
    wanted: Wanted
    numeric: Sequence[str]
    """The wanted columns that hold numbers."""
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def tables(self, source: Any) -> Iterator[Table]:
        """Ways to read `source`, the quickest first. The next is for when DuckDB finds the text irregular."""
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r:.20}.")
        if isinstance(source, str | os.PathLike):
            yield from self._file(Path(source).expanduser(), str(source))
        elif hasattr(source, "read"):
            yield from self._file(self._spooled(source, "stream"), "the input")
        elif isinstance(source, Mapping):
            yield from self._sheets([_columns_as_sheet(source)], "the data")
        elif hasattr(source, "columns") or hasattr(source, "__arrow_c_stream__"):
            # A stream of batches can be read only once.
            self.database.connection.register("frame", source.read_all() if hasattr(source, "read_all") else source)
            yield self._typed("frame", "the frame")
        else:
            raise InputError(f"Cannot fit a {type(source).__name__}. Give a path, an open file or a data frame.")

    def _spooled(self, stream: IO[Any], name: str) -> Path:
        """A copy on disk, since the header, the numbers and any bad row are found in separate passes."""
        path = self.database.scratch(name)
        with path.open("wb") if isinstance(stream.read(0), bytes) else path.open("w", encoding="utf-8") as file:
            shutil.copyfileobj(stream, file)
        return path

    def _file(self, path: Path, name: str) -> Iterator[Table]:
        if path.is_dir():
            files = exact_path(path, "/**/*.parquet")
            yield self._typed(f"read_parquet({files}, hive_types_autocast = false, union_by_name = true)", name)
            return
        try:
            with path.open("rb") as file:
                path = path if path.is_file() else self._spooled(file, "stream")
            with path.open("rb") as file:
                magic = file.read(4)
            if magic.startswith(b"\x1f\x8b"):
                with gzip.open(path) as unpacked:
                    path = self._spooled(unpacked, "unpacked")  # type: ignore[arg-type]
        except (OSError, EOFError, ValueError) as error:
            raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}. Check it.") from None
        if magic == b"PAR1":
            yield self._typed(f"read_parquet({exact_path(path)}, hive_partitioning = false)", name)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            yield from self._sheets(workbook_sheets(path, name, self.sheet), name)
        else:
            encoding = self.encoding or guessed_encoding(path)
            is_guess = not self.encoding and not encoding.lower().startswith("utf")
            note = f"Read {name} as {encoding}. If labels look wrong, give its --encoding."
            yield from self._sheets(text_sheets(path, name, encoding), name, [note] * is_guess)

    def _typed(self, relation: str, name: str) -> Table:
        described = self.database.rows(f"DESCRIBE SELECT * FROM {relation}")
        places = positions([row[0] for row in described], self.wanted, name)
        fields = {c: (DIALECTS["duckdb"].quoted(described[k][0]), described[k][1]) for c, k in places.items()}
        return Table(name, relation, fields, Marks(self.decimal or ".", bool(self.decimal)), lambda position: position)

    def _sheets(self, sheets: Sequence[Sheet], name: str, notes: Sequence[str] = ()) -> Iterator[Table]:
        header = find_header(sheets, self.wanted, name)
        sheet, places = header.reading, positions(header.cells, self.wanted, header.reading.name)
        if not sheet.delimiter and len(sheets) > 1:
            notes = [*notes, f"Read {sheet.name}. Choose another with --sheet."]
        for table in text_tables(self.database, header, places, self.numeric, self.decimal):
            yield replace(table, notes=[*notes, *table.notes])


def _columns_as_sheet(columns: Mapping[Any, Any]) -> Sheet:
    try:
        return grid_sheet("the data", [list(columns), *zip(*columns.values(), strict=True)])
    except (TypeError, ValueError):
        raise InputError("The columns of the data must be lists of one length.") from None
