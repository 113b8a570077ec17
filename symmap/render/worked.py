"""A worked derivation, put together from the solver's own steps."""

from collections.abc import Iterator

from symmap.algebra.signs import ALWAYS, Condition
from symmap.render import array_steps, cases, scalar_steps, setting
from symmap.render.beyond import beyond_the_mode, what_the_prior_does
from symmap.render.document import Block, Display, Heading, Paragraph, Row, inline, listed
from symmap.render.pen import Pen
from symmap.render.scalar_steps import Stage
from symmap.solve.outcomes import Answer, Contest, Outcome
from symmap.solve.steps import Collected, Differentiated, Gradient, Justified, Lagrange, Maximised, RatioTested, Step

Case = tuple[Condition, Outcome]


def result(pen: Pen) -> Iterator[Block]:
    yield from setting.the_model(pen)
    yield from _result(pen, None)


def worked(pen: Pen) -> Iterator[Block]:
    for section in (setting.the_model, setting.bayes, setting.densities, setting.log_posterior):
        yield from section(pen)
    solution, model = pen.solution, pen.model
    others, is_kinked = [], len(Stage(pen, solution.steps).of_kind(Differentiated)) > len(model.unknowns)
    if not _is_iterated(pen) and not model.ranges[model.unknowns[0]].options:
        main, listed_cases = _worked_case(pen), cases.unfolded(pen)
        others = [each for each in listed_cases if listed_cases[1:] and (is_kinked or each != main)]
    if _is_iterated(pen):
        if any(each.name not in model.arrays and not model.ranges[each].options for each in model.unknowns):
            yield from (Heading("Derivatives"), *array_steps.partial_derivatives(pen))
    elif model.unknowns[1:]:
        yield from _in_turn(pen)
    else:
        yield from _alone(Stage(pen, solution.steps))
    if others:
        yield Heading("Cases" if is_kinked else "Boundary cases")
        yield Paragraph(f"The same reasoning settles {'each case' if is_kinked else 'what is left'}:")
        yield cases.as_items(pen, others)
    yield from _result(pen, others)
    yield from what_the_prior_does(pen)
    yield from beyond_the_mode(pen)


def _is_iterated(pen: Pen) -> bool:
    return not pen.solution.closed_form and bool(pen.model.arrays or pen.model.unknowns[1:])


def _worked_case(pen: Pen) -> Case:
    """The case that the steps are of."""
    listed_cases = cases.unfolded(pen)
    return next((each for each in listed_cases if each[1] == pen.solution.worked.outcome), listed_cases[0])


def _result(pen: Pen, shown: list[Case] | None) -> Iterator[Block]:
    solution, unknown = pen.solution, pen.model.unknowns[0]
    yield Heading("Result")
    if _is_iterated(pen):
        yield from array_steps.updates(pen)
        return
    if not solution.closed_form:
        subject, hat = f"No closed form was found. The {pen.aim}", inline(pen.estimate(unknown))
        if pen.model.ranges[unknown].integer:
            yield Paragraph(f"{subject} {hat} is the whole number that maximises")
            yield Display((Row("", "", pen.kernel(pen.model.kernel)),))
            return
        kinks = any(term.function.has(*scalar_steps.KINKED) for term in pen.model.kernel)
        ends = not all(end.is_infinite for end in pen.model.ranges[unknown].ends(pen.model.facts))
        places = [*["an end of the range"] * ends, *["a kink"] * kinks, "a root of"]
        yield Paragraph(f"{subject} {hat} is {listed(places, 'or')}")
        yield Display((Row(pen.write(solution.estimating_expression), "=", "0"),))
    yield from cases.conclusion(pen, shown)


def _alone(stage: Stage) -> Iterator[Block]:
    pen = stage.pen
    condition, outcome = _worked_case(pen)
    if stage.of_kind(Gradient | Lagrange):  # type: ignore[arg-type]
        yield Heading("Stationary point")
        yield from array_steps.gradient(stage) if stage.of_kind(Gradient) else array_steps.lagrange(stage)
        yield from (Heading("Why it is the maximum"), *array_steps.array_justification(stage))
        return
    if pen.model.ranges[stage.unknown].options:
        if isinstance(outcome, Contest) and outcome.threshold:
            yield Heading("Comparing the values")
            yield Paragraph(f"The prior allows only two values, so we compare {stage.ell} at them:")
            yield from cases.candidates(pen, outcome)
        return
    if stage.of_kind(RatioTested):
        yield from (Heading("Ratio of neighbours"), *scalar_steps.ratio_test(stage))
    if stage.of_kind(Differentiated):
        yield from (Heading("Derivative"), *scalar_steps.derivative_of(stage))
        if solved := list(scalar_steps.solving(stage)):
            yield from (Heading("Stationary point"), *solved)
    if stage.of_kind(Justified):
        yield Heading("Why it is the maximum" if isinstance(outcome, Answer) else "Which point is the maximum")
        yield from scalar_steps.justification(stage, condition if pen.solution.closed_form else ALWAYS)


def _in_turn(pen: Pen) -> Iterator[Block]:
    """One unknown is maximised with the rest held fixed, and its maximiser then takes its place."""
    groups: list[list[Step]] = []
    for step in pen.solution.steps:
        groups += [[]] * isinstance(step, Collected)
        groups[-1].append(step)
    free, done = list(pen.model.unknowns), None
    for number, steps in enumerate(groups):
        stage = Stage(pen, steps, number, is_alone=len(free) == 1)
        yield Heading(f"Maximising over {pen(stage.unknown)}")
        if done:
            yield Paragraph(f"Putting this {pen(done)} back into {inline(pen.ell(number - 1))} leaves")
            profile = pen.up_to_constant(pen.kernel(stage.of_kind(Collected)[0].kernel))
            yield Display((Row(f"{pen.ell(number)}({pen.names(free)})", "=", profile),))
        free.remove(done := stage.unknown)
        if free:
            yield Paragraph(f"For now we hold {listed(list(map(pen, free)))} fixed.")
        if stage.of_kind(Gradient | Lagrange):  # type: ignore[arg-type]
            yield from array_steps.gradient(stage) if stage.of_kind(Gradient) else array_steps.lagrange(stage)
            yield from array_steps.array_justification(stage)
        elif stage.of_kind(Differentiated):
            yield from (*scalar_steps.derivative_of(stage), *scalar_steps.solving(stage))
            yield from scalar_steps.justification(stage, ALWAYS if free else _worked_case(pen)[0])
            if not stage.of_kind(scalar_steps.Solved):
                for peak in stage.of_kind(Maximised):
                    yield from (Paragraph("That is"), Display((Row(pen.write(done), "=", pen.write(peak.value)),)))
