"""Compile a program to Python functions. Arguments get generated names, so no text of the user's is executed."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sympy as sp

from symmap.algebra.signs import ALWAYS
from symmap.program.languages import NUMPY, PYTHON, Language
from symmap.program.lowering import Exit, Program
from symmap.program.printer import Printer
from symmap.solve.outcomes import Answer

Function = Callable[..., Any]


def wright_omega(y: Any) -> Any:
    from scipy.special import wrightomega

    return wrightomega(y)


def lambert_of_negative(y: Any, branch: float) -> Any:
    """W(-exp(y)). It is -w, where w - log w = -y; Newton's method converges from the side that the branch is on."""
    import numpy as np

    excess = np.maximum(-1 - np.asarray(y, dtype=float), 0)
    log_w = np.log1p(excess + np.sqrt(2 * excess)) if branch else -excess - np.minimum(np.sqrt(2 * excess), 1)
    for _ in range(8):
        slope = np.expm1(log_w)
        log_w = log_w - (slope - log_w - excess) / np.where(slope == 0, 1, slope)
    return -np.exp(log_w)


def least_eigenvalue(matrix: Any) -> float:
    import numpy as np

    diagonal = np.diag(matrix)
    if not (diagonal > 0).all():
        return 0.0 if diagonal.min() == 0 else -1.0
    scaled = matrix / np.sqrt(np.outer(diagonal, diagonal))
    least = np.linalg.eigvalsh(scaled)[0] if np.abs(scaled - scaled.T).max() <= 1e-9 else -1.0
    return 0.0 if abs(least) <= 4e-15 * len(diagonal) else least


def printer_for(language: Language, symbols: Iterable[sp.Symbol]) -> Printer:
    return Printer(language, {symbol: f"v{position}" for position, symbol in enumerate(symbols)})


def define(printer: Printer, arguments: Sequence[sp.Symbol], body: Iterable[str]) -> Function:
    source = "\n    ".join([f"def function({', '.join(printer.names[each] for each in arguments)}):", *body])
    scope: dict[str, Any] = {"math": math} | {
        f.__name__: f for f in (wright_omega, lambert_of_negative, least_eigenvalue)
    }
    if "np." in source:
        import numpy as np

        scope["np"] = np
    if "special." in source:
        from scipy import special

        scope["special"] = special
    exec(source, scope)
    return scope["function"]


def array_function(arguments: Sequence[sp.Symbol], expressions: Iterable[sp.Expr]) -> Function:
    """A NumPy function that returns a list."""
    printer = printer_for(NUMPY, arguments)
    return define(printer, arguments, [f"return [{', '.join(map(printer, expressions))}]"])


def exits_of(program: Program) -> list[Exit]:
    return [each for stage in program.stages for each in stage.exits]


def symbols_of_program(program: Program) -> list[sp.Symbol]:
    return [*program.arguments, *(symbol for stage in program.stages for symbol, _ in stage.definitions)]


def validity(program: Program, printer: Printer) -> str:
    language = printer.language
    tests = [language.finite.format(printer(symbol)) for symbol in program.finite]
    return printer.joined(language.both, [*tests, *map(printer.condition, program.checks)] or ["True"])


def scalar_function(program: Program, language: Language = PYTHON) -> Function:
    """Returns the number of the exit taken, the values and the ties; or None for invalid input."""
    printer = printer_for(language, symbols_of_program(program))
    numbers = iter(range(len(exits_of(program))))

    def leaving(way: Exit) -> str:
        values, ties = (way.result.values, way.result.ties) if isinstance(way.result, Answer) else ((), ())
        listed = [printer(each) for each in ties]
        listed += [f"*[{printer(point)}] * bool({printer.comparison(test)})" for test, point in way.contenders]
        written = ("".join(f"{each}, " for each in items) for items in (map(printer, values), listed))
        return f"return {next(numbers)}, ({next(written)}), ({next(written)})"

    def body() -> Iterator[str]:
        yield f"if not ({validity(program, printer)}): return None"
        for stage in program.stages:
            yield f"if {printer.condition(stage.guard)}:"
            yield from (f"    {printer(symbol)} = {printer(value)}" for symbol, value in stage.definitions)
            for way in stage.exits:
                yield "    " + f"if {printer.condition(way.condition)}: " * (way.condition != ALWAYS) + leaving(way)

    return define(printer, program.arguments, body())


def block_function(program: Program) -> Function:
    """A generator over arrays: first the validity, then for each exit its test and a function for its values.

    The caller stops it once every element has left, so a block that takes the first exit pays for no other.
    """
    printer = printer_for(NUMPY, symbols_of_program(program))

    def body() -> Iterator[str]:
        yield f"yield {validity(program, printer)}"
        for stage in program.stages:
            yield f"guard = {printer.condition(stage.guard)}"
            yield from (f"{printer(symbol)} = {printer(value)}" for symbol, value in stage.definitions)
            for way in stage.exits:
                test = "guard" if way.condition == ALWAYS else f"guard & ({printer.condition(way.condition)})"
                values, ties = (way.result.values, way.result.ties) if isinstance(way.result, Answer) else ((), ())
                listed = [
                    *map(printer, ties),
                    *(f"np.where({printer.comparison(t)}, {printer(p)}, np.nan)" for t, p in way.contenders),
                ]
                yield f"yield {test}, lambda: [{', '.join(map(printer, values))}], lambda: [{', '.join(listed)}]"

    return define(printer, program.arguments, body())
