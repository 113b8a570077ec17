"""A posterior at given values, as a record and as terminal text."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from symmap.errors import InputError
from symmap.posterior import Posterior
from symmap.render.figures import extra_digits

_NOT_FINITE = {"nan": "undefined", "inf": "infinite", "-inf": "minus infinity"}


@np.errstate(all="ignore")
def described(posterior: Posterior, values: Mapping[Any, Any], level: float) -> dict[str, Any]:
    """What applies to the model. Several unknowns have only a Laplace approximation, and an array only a family."""
    model, record = posterior.numbers.model, dict[str, Any](family=None)
    if model.arrays and posterior.family:
        posterior.distribution(values)  # It refuses an improper posterior.
    elif model.arrays or not model.unknowns[1:]:
        record |= asdict(posterior.summary(values, level))
    if posterior.family and record.get("proper", True):
        record |= _family(posterior, values)
    if model.unknowns[1:]:
        normal = posterior.laplace(values)
        record["laplace"] = {"mean": normal.mean, "sd": np.sqrt(normal.cov.diagonal()), "cov": normal.cov}
    elif record.get("proper"):
        with suppress(InputError):  # Only a rounded interior mode has one.
            normal = posterior.laplace(values)
            record["laplace"] = {"mean": normal.mean(), "sd": normal.std()}
    return record


def _family(posterior: Posterior, values: Mapping[Any, Any]) -> dict[str, Any]:
    """Nothing where the parameters are not valid, as they need not be for a truncated family or without data."""
    numbers = posterior.numbers
    parameters = dict(zip(posterior.parameters, numbers.arguments(values), strict=True))
    record: dict[str, Any] = {"family": posterior.family, "parameters": parameters}
    if numbers.model.arrays:
        return record
    if not np.isfinite([*parameters.values()]).all() or not numbers.is_valid(numbers.single(values)[1].scalars):
        return {}
    if posterior.truncation:
        curve = numbers.curve(values)[0]
        return record | {"truncation": (curve.lower, curve.upper)}
    return record


def summary_text(record: Mapping[str, Any]) -> str:
    if not record.get("proper", True):
        return "Posterior: improper. Its mass is infinite, so it has no mean, sd, median or interval."
    digits = 6 + max(extra_digits(record.get("interval", (0, 0))) - 2, 0)

    def number(value: Any) -> str:
        if np.ndim(value):
            return f"[{', '.join(map(number, value))}]"
        return _NOT_FINITE.get(str(value)) or f"{value:.{digits}g}"

    arguments = ", ".join(f"{keyword}={number(value)}" for keyword, value in record.get("parameters", {}).items())
    family = f"{record['family']}({arguments})" if record["family"] else "not of a known family"
    cut = ", truncated to [{:.15g}, {:.15g}]".format(*record["truncation"]) if "truncation" in record else ""
    rows = {name: number(record[name]) for name in ("mean", "sd", "median") if name in record}
    if "interval" in record:
        rows[f"{100 * record['level']:g}% interval"] = " to ".join(map(number, record["interval"]))
    if normal := record.get("laplace"):
        rows["Laplace"] = f"Normal({number(normal['mean'])}, sd={number(normal['sd'])})"
    return "\n".join([f"Posterior: {family}{cut}", *(f"  {label:<13} {value}" for label, value in rows.items())])
