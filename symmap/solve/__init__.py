"""From a `Model` to a `Solution`: the global maximum, in cases, with the steps that found it."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from symmap import limits
from symmap.algebra.nodes import substituted
from symmap.errors import LimitError, ModelError
from symmap.families.arrays import Kind
from symmap.model.record import Model, Range, Transform
from symmap.solve.continuous import ContinuousSolver
from symmap.solve.outcomes import Answer, Contest, Implicit, Outcome
from symmap.solve.problem import Problem
from symmap.solve.regions import Path, Region, Split, TooManyRegions, explore
from symmap.solve.solution import Solution
from symmap.solve.steps import Maximised
from symmap.status import Status


def solve(model: Model) -> Solution:
    jointly = model.arrays or len(model.unknowns) > 1
    split = _maximise_jointly(model) if jointly else maximise(Problem.of(model))
    if model.transform and len(model.unknowns) == 1:
        split = replace(split, regions=tuple(_on_scale(region, model.transform) for region in split.regions))
    return Solution.of(model, split)


def _maximise_jointly(model: Model, *, integrating: bool = False) -> Split:
    from symmap.solve.arrays import ArraySolver
    from symmap.solve.joint import JointSolver

    solver = (ArraySolver if model.arrays else JointSolver)(model, integrating=integrating)
    try:
        return explore(solver.facts, solver)
    except TooManyRegions:
        return explore(solver.facts, lambda path: Implicit(unimodal=False))


def marginal_modes(solution: Solution) -> dict[sp.Symbol, sp.Expr]:
    """The modes of marginal posteriors, where they have a closed form and differ from the joint mode's coordinate.

    They are found by integrating out the Gaussian unknowns, which adds minus half the log of their precision.
    """
    model, joint = solution.model, solution.formulas
    if joint is None or len(model.unknowns) < 2:
        return {}
    marginal = Solution.of(model, _maximise_jointly(model, integrating=True))
    order = [step.unknown for step in marginal.steps if isinstance(step, Maximised)]
    if marginal.formulas is None or not order:
        return {}
    position = model.unknowns.index(order[-1])
    gaussian = all(model.ranges[each] == Range() and model.kind_of(each) != Kind.MATRIX for each in order[:-1])
    return (
        {order[-1]: marginal.formulas[position]} if gaussian and marginal.formulas[position] != joint[position] else {}
    )


def conditionals(solution: Solution) -> dict[sp.Symbol, Solution]:
    """For each scalar unknown, its maximum with the other unknowns held fixed."""
    from symmap.solve.joint import in_one_unknown, joint_facts

    model, found = solution.model, {}
    facts = joint_facts(model)
    for unknown in (each for each in model.unknowns if each.name not in model.arrays):
        problem = in_one_unknown(model, model.kernel, unknown, facts, summing=True)
        problem = replace(problem, unsolved=tuple(each for each in model.unsolved if unknown in each.symbols))
        alone = replace(
            model,
            unknowns=(unknown,),
            contributions=(problem.kernel,),
            facts=facts,
            unsolved=problem.unsolved,
            transform=None,
        )
        found[unknown] = Solution.of(alone, maximise(problem))
    return found


def maximise(problem: Problem) -> Split:
    """The global maximum over one unknown, in each region of the inputs."""

    continuous = ContinuousSolver(problem)
    solver: Callable[[Path], Outcome] = continuous
    if problem.range.options or problem.range.integer:
        from symmap.solve.discrete import ChoiceSolver, IntegerSolver

        solver = ChoiceSolver(problem) if problem.range.options else IntegerSolver(problem)
    try:
        split = explore(problem.facts, solver, limits.CHOICE_REGIONS if problem.range.options else limits.REGIONS)
    except TooManyRegions:
        if problem.range.options:
            raise LimitError(
                "Too many of the Choice's values or weights may be impossible. Assume the weights positive."
            ) from None
        split = explore(problem.facts, continuous.implicit)
    if not split.regions:
        raise ModelError("No inputs satisfy the model and the assumptions together. Relax one of them.")
    return split


def at_infinity(transform: Transform, value: sp.Expr) -> bool:
    """Whether the scale sends `value`, an end of the range, to infinity."""
    return value is not sp.nan and substituted(transform.function, {transform.unknown: value}).has(
        sp.zoo, sp.oo, -sp.oo
    )


def _on_scale(region: Region, transform: Transform) -> Region:
    def moved(answer: Answer) -> Answer:
        points = answer.ties if answer.status == Status.UNBOUNDED and answer.ties else answer.values
        return Answer.none(Status.NO_MAXIMUM) if any(at_infinity(transform, point) for point in points) else answer

    outcome = region.outcome
    if isinstance(outcome, Contest):
        return replace(region, outcome=replace(outcome, answers=tuple(map(moved, outcome.answers))))
    if isinstance(outcome, Answer) and moved(outcome) is not outcome:
        return replace(region, outcome=moved(outcome), clipped=None)
    return region
