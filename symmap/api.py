"""`derive` and `Derivation`: a thin front over the rest. What a derivation may never need is imported on use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from symmap.algebra.matrices import written_out
from symmap.algebra.work import budget
from symmap.model import read_model
from symmap.notation.style import remember
from symmap.render.result import result_text
from symmap.render.statements import model_text
from symmap.solve import conditionals, marginal_modes, solve
from symmap.solve.cases import Case
from symmap.solve.solution import Solution
from symmap.solve.steps import Maximised, Step
from symmap.solve.tidying import unwrapped
from symmap.values import Values, joined

if TYPE_CHECKING:
    from pathlib import Path

    from symmap.check import Report, Verdict
    from symmap.data import Fit
    from symmap.posterior import Posterior, PriorEffect
    from symmap.program.estimate import Estimate
    from symmap.program.evaluator import Evaluator
    from symmap.program.matrix_evaluator import MatrixEvaluator


def derive(
    model: str,
    *,
    assume: str | Sequence[str] | None = None,
    unknowns: str | Sequence[str] | None = None,
    on: str | None = None,
    weights: str | None = None,
) -> Derivation:
    """Derive the MAP estimator of `model`, such as `"h ~ Binomial(n, theta); theta ~ Beta(a, b)"`.

    `assume` adds inequalities, which prune cases. `unknowns` names what to estimate, in place of the left sides
    that other statements use. `on` maximises the density of a monotone function of an unknown. `weights`
    names a covariate that multiplies each observation's log-likelihood.
    """
    with budget():
        return Derivation(solve(read_model(model, assume=assume, unknowns=unknowns, on=on, weights=weights)))


class Derivation:
    """An estimator with its cases and its working. It is immutable, so it pickles and threads can share it."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution

    def __reduce__(self) -> tuple[type[Derivation], tuple[Solution]]:
        return Derivation, (self._solution,)

    def __str__(self) -> str:
        return result_text(self._solution)

    def __repr__(self) -> str:
        return f"<Derivation of {self.model}>"

    def _styled(self, expression: sp.Basic) -> sp.Basic:
        remember(expression, self._solution.model.style)
        return expression

    @property
    def solution(self) -> Solution:
        """The full record that everything else is read from."""
        return self._solution

    @property
    def model(self) -> str:
        """The model as it was read, with its keywords."""
        return model_text(self._solution.model)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(unknown.name for unknown in self._solution.model.unknowns)

    @property
    def closed_form(self) -> bool:
        """Whether every case is an explicit expression, or the best of finitely many."""
        return self._solution.closed_form

    @property
    def formulas(self) -> dict[str, sp.Expr | None]:
        """Each unknown's MAP in the interior cases (in all, if none is interior), or None without a closed form."""
        formulas = self._solution.formulas
        return {name: formulas and self._styled(written_out(formulas[k])) for k, name in enumerate(self.unknowns)}

    @property
    def formula(self) -> sp.Expr | None:
        """The formula of the only unknown, or a tuple of those of several."""
        formulas = list(self.formulas.values())
        return formulas[0] if len(formulas) == 1 or formulas[0] is None else self._styled(sp.Tuple(*formulas))

    @property
    def cases(self) -> tuple[Case, ...]:
        """Disjoint cases that cover every valid input."""
        for case in self._solution.cases:
            for expression in (case.condition, *case.values.values()):
                self._styled(expression)
        return self._solution.cases

    @property
    def log_posterior(self) -> sp.Expr:
        """Up to a constant, with terms collected."""
        return self._styled(self._solution.model.kernel.expression())

    @property
    def stationarity(self) -> sp.Basic:
        """The derivative of the log-posterior, set to zero. For several unknowns, a tuple of equations."""
        equations = self._solution.stationarity
        return self._styled(sp.Tuple(*equations) if equations[1:] else equations[0])

    @cached_property
    def marginal_modes(self) -> dict[str, sp.Expr]:
        """Modes of marginal posteriors, where they have a closed form and differ from the joint mode."""
        modes = marginal_modes(self._solution).items()
        return {unknown.name: self._styled(written_out(mode)) for unknown, mode in modes}

    @cached_property
    def updates(self) -> dict[str, sp.Expr | None]:
        """Each unknown's mode with the others held fixed, or None where that has no closed form."""
        found = {s.unknown: s.value for s in self.steps if isinstance(s, Maximised) and not self.closed_form}
        found |= {unknown: each.formulas and each.formulas[0] for unknown, each in conditionals(self._solution).items()}
        modes = {unknown.name: found.get(unknown) for unknown in self._solution.model.unknowns}
        return {
            name: None if mode is None else self._styled(written_out(unwrapped(mode))) for name, mode in modes.items()
        }

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._solution.steps

    @property
    def inputs(self) -> tuple[str, ...]:
        """The constants and sufficient statistics that the estimate needs, in a fixed order."""
        return tuple(symbol.name for symbol in self._solution.model.inputs)

    @property
    def statistics(self) -> dict[str, sp.Expr]:
        """The definition of each statistic among the inputs."""
        model = self._solution.model
        return {
            each.symbol.name: self._styled(each.definition) for each in model.statistics if each.symbol in model.inputs
        }

    @cached_property
    def _evaluator(self) -> Evaluator | MatrixEvaluator:
        from symmap.program import evaluator_of

        return evaluator_of(self._solution)

    def evaluate(self, values: Values | None = None, /, **named: Any) -> Estimate:
        """The estimate from raw data or from the inputs. Scalar inputs may be arrays, which broadcast."""
        return self._evaluator(joined(values, named))

    def exact(self, values: Values | None = None, /, **named: Any) -> Estimate:
        """The estimate in exact arithmetic. A float stands for the decimal that it prints as."""
        return self._evaluator.exact(joined(values, named))

    def reduce(self, values: Values | None = None, /, **named: Any) -> dict[str, Any]:
        """The inputs, computed from raw data and constants."""
        return self._evaluator.reduce(joined(values, named))

    def text(self, steps: bool = False, values: Values | None = None) -> str:
        """Terminal text. `steps` gives the worked derivation, and `values` adds a last step that substitutes them."""
        return self._written("text", steps, values)

    def latex(self, steps: bool = False, values: Values | None = None) -> str:
        """A LaTeX fragment that needs only amsmath and amssymb."""
        return self._written("latex", steps, values)

    def markdown(self, steps: bool = False, values: Values | None = None) -> str:
        return self._written("markdown", steps, values)

    def _repr_markdown_(self) -> str:
        return self._written("notebook", False, None)

    def display(self, steps: bool = True, values: Values | None = None) -> Any:
        """The worked derivation, for a notebook to draw."""
        from symmap.render.formats import Shown

        return Shown(self._solution, steps, values)

    def _written(self, form: str, steps: bool, values: Values | None) -> str:
        from symmap.render.formats import written

        return written(self._solution, form, steps=steps, values=values)

    def save(self, path: str | Path, steps: bool = False, values: Values | None = None) -> None:
        """Write a `.txt`, `.tex`, `.md`, `.html` or `.pdf` file."""
        from symmap.render.formats import save

        save(self._solution, path, steps=steps, values=values)

    @cached_property
    def posterior(self) -> Posterior:
        """The posterior's family and parameters where it is a known one, and its summaries."""
        from symmap.posterior import Posterior

        return Posterior(self._solution)

    @cached_property
    def prior_effect(self) -> PriorEffect:
        """What the prior does: the MLE beside the MAP, pseudo-observations, and the prior as a penalty."""
        from symmap.posterior import prior_effect

        return prior_effect(self._solution)

    def plot(self, values: Values | None = None, /, **named: Any) -> Any:
        """A matplotlib figure of the prior, the likelihood and the posterior."""
        from symmap.render.plot import plot

        return plot(self._solution, joined(values, named))

    def check(self, claim: str, target: str | None = None, define: str | Sequence[str] = ()) -> Verdict:
        """Whether a formula, typed as LaTeX or as text, is the MAP. `define` adds helpers, such as `S = sum(x)`."""
        from symmap.check import check_claim

        return check_claim(self._solution, claim, target=target, define=define)

    def check_steps(
        self, lines: str | Sequence[str], target: str | None = None, define: str | Sequence[str] = ()
    ) -> Report:
        """Check each line of a derivation, given as a list or as a pasted block, and find the first slip."""
        from symmap.check import check_steps

        return check_steps(self._solution, lines, target=target, define=define)

    def emit(
        self,
        target: str,
        name: str | None = None,
        *,
        values: Values | None = None,
        reducer: bool = False,
        self_test: bool = False,
        table: str | Sequence[str] | None = None,
        by: str | Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """Source text of a function of `inputs`, or for a SQL target a `SELECT` from `table`, grouped `by` columns.

        `values` fixes constants. `reducer` adds a function from raw data to the inputs, and `self_test` a test.
        """
        from symmap.emit import emit

        return emit(
            self._solution,
            target,
            name,
            values=values,
            reducer=reducer,
            self_test=self_test,
            table=table,
            by=by,
            columns=columns,
        )

    def fit(
        self,
        source: Any,
        values: Values | None = None,
        by: str | Sequence[str] = (),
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
        """Estimates from a file or a data frame: rows pooled, grouped `by` columns, or taken singly."""
        from symmap.data import fit

        return fit(
            self._solution,
            source,
            values,
            by=by,
            columns=columns,
            each_row=each_row,
            summary=summary,
            level=level,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            progress=progress,
        )
