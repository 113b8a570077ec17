"""SQL that reads a cell. A number is NULL or NaN where it is missing, and infinite where it cannot be read."""

import glob
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n")
_UNREADABLE = "CAST('Infinity' AS DOUBLE)"
_LOOK_ALIKES = dict(zip("−－．，０１２３４５６７８９\u00a0\u202f\u2009\t", "--.,0123456789    ", strict=True))
_OTHER = {".": ",", ",": "."}
_NUMERIC_TYPE = re.compile(r"BOOLEAN|FLOAT|DOUBLE|DECIMAL\(.*\)|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
AMBIGUOUS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
"""`1.234` and `1,234` are each a little over one, or over a thousand."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def exact_path(path: Path, pattern: str = "") -> str:
    """DuckDB takes a path for a pattern, and would open `a1.csv` for `a[1].csv`."""
    return literal(glob.escape(str(path.resolve())) + pattern)


def _numeral(mark: str) -> str:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]} '’][0-9]{{3}})+"
    return rf"[-+]?(?:{whole})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?"


@dataclass(frozen=True)
class Marks:
    """How a file writes numbers. Either decimal mark is read wherever it can mean only one thing."""

    decimal: str = "."
    certain: bool = False
    """Whether the other mark is known to separate thousands. If not, a cell that turns on it is refused."""

    @classmethod
    def shown_by(cls, cells: Iterable[str], customary: str) -> "Marks":
        readings = ({mark for mark in _OTHER if re.fullmatch(_numeral(mark), cell.strip())} for cell in cells)
        shown = {marks.pop() for marks in readings if len(marks) == 1}
        return cls(shown.pop(), certain=True) if len(shown) == 1 else cls(customary)

    def number(self, column: str, kind: str) -> str:
        if _NUMERIC_TYPE.fullmatch(kind):
            return f"CAST({column} AS DOUBLE)"
        text = f"CAST({column} AS VARCHAR)"
        # Nearly every cell is settled by the quick cast. The careful reading runs only on the rest.
        quick = (
            text if self.decimal == "." else f"CASE WHEN NOT contains({text}, '.') THEN replace({text}, ',', '.') END"
        )
        return f"COALESCE(TRY_CAST({quick} AS DOUBLE), {self._careful(text)})"

    def _careful(self, text: str) -> str:
        plain = f"lower(trim(translate({text}, '{''.join(_LOOK_ALIKES)}', '{''.join(_LOOK_ALIKES.values())}')))"
        arms = [f"WHEN {plain} IN ({', '.join(map(literal, _MISSING))}) OR {text} IS NULL THEN NULL"]
        arms += [f"WHEN {plain} = 'true' THEN 1 WHEN {plain} = 'false' THEN 0"]
        if not self.certain:
            doubtful = f"regexp_full_match({plain}, '{AMBIGUOUS}') AND contains({plain}, '{_OTHER[self.decimal]}')"
            arms.append(f"WHEN {doubtful} THEN {_UNREADABLE}")
        for mark in (self.decimal, _OTHER[self.decimal]):
            digits = f"translate({plain}, {literal(mark + _OTHER[mark] + ' ’' + chr(39))}, '.')"
            value = f"COALESCE(TRY_CAST({digits} AS DOUBLE), {_UNREADABLE})"
            arms.append(f"WHEN regexp_full_match({plain}, {literal(_numeral(mark))}) THEN {value}")
        return f"CASE {' '.join(arms)} ELSE {_UNREADABLE} END"
