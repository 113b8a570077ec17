"""Fit a model of scalars with the SQL that `emit` prints. What SQL cannot finish is solved from its statistics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from symmap.data.database import Database
from symmap.data.result import REDUCED, Outcome, ordering
from symmap.data.table import NUMBERED, VIEW, Table
from symmap.errors import InputError
from symmap.notation.expressions import element_parts
from symmap.notation.text import TextLayout
from symmap.program.inputs import Inputs
from symmap.program.printer import Unprintable
from symmap.sql import DIALECTS
from symmap.sql.binding import Binding
from symmap.sql.estimator import add_estimator, group_tests
from symmap.sql.query import Query, names_of
from symmap.sql.reduction import Reduction


class ScalarFit:
    def __init__(self, binding: Binding, by: Sequence[str], level: float | None) -> None:
        self.binding, self.by, self.level = binding, by, level
        self.columns = {name: names_of([column]) for name, column in binding.columns.items()}
        self.numeric = list(binding.columns.values())

    def __call__(self, database: Database, table: Table) -> Outcome:
        model = self.binding.model
        needs_rows = bool(Inputs(model).whole_samples)
        try:
            reduction, estimates, inputs = self._plan(table, needs_rows, self.binding.solution.closed_form)
        except Unprintable:
            reduction, estimates, inputs = self._plan(table, needs_rows := True, closed=False)
        query = reduction.query
        kept = [*query.groups, *estimates, *self._tallies, reduction.invalid_rows, *reduction.spreads.values()]
        if self.level or not estimates:
            usable = " AND ".join(group_tests(reduction))
            kept += [f"({usable}) IS TRUE AS {(flag := query.print.column('usable'))}", *inputs.values()]
        order = "" if self.binding.each_row else ordering(query.groups)
        database.scan(f"CREATE TEMP TABLE {REDUCED} AS {query.text(dict.fromkeys(kept))} {order}")
        sums = ", ".join(f"COALESCE(SUM({each}), 0)" for each in (*self._tallies, reduction.invalid_rows))
        ((rows, missing, invalid),) = database.rows(f"SELECT {sums} FROM {REDUCED}")
        if invalid:
            self._refuse_row(database, table)
        self._check_constant_in_groups(database, reduction)
        outcome = Outcome([*query.groups], query.outputs if estimates else [], rows, missing)
        if estimates and not self.level:
            return outcome
        from symmap.data.numeric import solve_groups

        computed = solve_groups(database, self.binding, inputs, flag, not estimates, self.level)
        return replace(outcome, computed=computed)

    def _reduction(self, table: Table, view: str, by: dict[str, str]) -> Reduction:
        columns = {name: table.number(column) for name, column in self.binding.columns.items()}
        reduction = Reduction(Query(replace(self.binding, columns=columns), DIALECTS["duckdb"], [view], by))
        reduction.add_rows()
        return reduction

    def _plan(self, table: Table, needs_rows: bool, closed: bool) -> tuple[Reduction, list[str], dict[str, str]]:
        """The query so far, its estimates if it has any, and its column for each of the evaluator's inputs."""
        binding, model = self.binding, self.binding.model
        reduction = self._reduction(table, VIEW, {name: table.label(name) for name in self.by})
        printer = reduction.print
        self._tallies = printer.column("rows"), printer.column("missing")
        tests = "TRUE", f"NOT ({' AND '.join(reduction.complete.values())})"
        extras = [f"{reduction.count(test)} AS {name}" for test, name in zip(tests, self._tallies, strict=True)]
        if needs_rows:
            inputs = {each.name: printer(each) for each in reduction.group_constants}
            for name, (symbol, sample) in model.columns.items():
                if name in binding.columns:
                    cell, inputs[name] = printer(symbol), printer.column(f"all_{name}")
                    cells = f"[{cell}]" if binding.each_row else f"list({cell}) FILTER ({reduction.complete[sample]})"
                    extras.append(f"COALESCE({cells}, []) AS {inputs[name]}")
        else:
            inputs = {each.name: printer(each) for each in model.inputs if each not in binding.constants}
        reduction.add_groups([] if needs_rows else model.statistics, extras)
        return reduction, add_estimator(reduction) if closed and not needs_rows else [], inputs

    def _refuse_row(self, database: Database, table: Table) -> NoReturn:
        reduction, binding = self._reduction(table, NUMBERED, {"position": "position"}), self.binding
        rules = [rule for sample in binding.samples for rule in binding.row_rules(sample)]
        finite = (f"isfinite({reduction.print(binding.symbol(name))})" for name in binding.columns)
        tests = [" AND ".join(finite), *(reduction.print.condition(rule.condition) for rule in rules)]
        first = reduction.query.text([*reduction.query.groups, *tests]) + f" WHERE NOT {reduction.valid} LIMIT 1"
        ((position, readable, *holds),) = database.scan(first, "Looking for the invalid row").fetchall()
        if readable is False:
            raise table.refusal(database, position, self.numeric, "")
        rule = rules[holds.index(False)]
        names = {element_parts(symbol)[0] for symbol in rule.symbols}
        needed = TextLayout(binding.model.ranks).condition(rule.condition)
        for name, (symbol, _) in binding.model.columns.items():
            needed = needed.replace(symbol.name, name)
        needed += "".join(f" (with {name} = {value})" for name, value in binding.values.items() if name in names)
        columns = [column for name, column in binding.columns.items() if name in names]
        raise table.refusal(database, position, columns, f"{rule.origin} requires that {needed}")

    def _check_constant_in_groups(self, database: Database, reduction: Reduction) -> None:
        for symbol, varies in reduction.spreads.items():
            labels = ", ".join([*reduction.query.groups, varies])
            for *group, _ in database.rows(f"SELECT {labels} FROM {REDUCED} WHERE {varies} LIMIT 1"):
                where = ", ".join(f"{name} = {label!r}" for name, label in zip(self.by, group, strict=True))
                raise InputError(
                    f"The column {self.binding.columns[symbol.name]!r} varies{f' where {where}' * bool(where)}, but "
                    f"the model has one {symbol} for each group. Give {symbol} a value, group by it, or use --each-row."
                )
