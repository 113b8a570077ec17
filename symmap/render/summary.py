"""A posterior at given values, as a record and as terminal text."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from symmap.errors import InputError
from symmap.posterior import Posterior


@np.errstate(all="ignore")
def described(posterior: Posterior, values: Mapping[Any, Any], level: float) -> dict[str, Any]:
    """What applies to the model. Several unknowns have only a Laplace approximation, and an array only a family."""
    model, record = posterior.numbers.model, dict[str, Any](family=None)
    if model.arrays and posterior.family:
        posterior.distribution(values)  # It refuses an improper posterior.
    elif model.arrays or not model.unknowns[1:]:
        record |= asdict(posterior.summary(values, level))
    if posterior.family and record.get("proper", True):
        parameters = dict(zip(posterior.parameters, posterior.numbers.arguments(values), strict=True))
        # A truncated posterior can be proper where the family's own parameters are not valid.
        if not posterior.truncation or posterior.numbers.is_valid(posterior.numbers.single(values)[1].scalars):
            record |= {"family": posterior.family, "parameters": parameters}
            if posterior.truncation:
                curve = posterior.numbers.curve(values)[0]
                record["truncation"] = curve.lower, curve.upper
    if model.unknowns[1:]:
        normal = posterior.laplace(values)
        record["laplace"] = {"mean": normal.mean, "sd": np.sqrt(normal.cov.diagonal()), "cov": normal.cov}
    elif record.get("proper"):
        with suppress(InputError):  # Only a rounded interior mode has one.
            normal = posterior.laplace(values)
            record["laplace"] = {"mean": normal.mean(), "sd": normal.std()}
    return record


def _number(value: Any) -> str:
    if np.ndim(value):
        return f"[{', '.join(map(_number, value))}]"
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "infinite" if value > 0 else "minus infinity"
    return f"{value:.{6 + max(0, len(f'{abs(value):.0f}') - 2) * (abs(value) < 1e11)}g}"


def summary_text(record: Mapping[str, Any]) -> str:
    if not record.get("proper", True):
        return "Posterior: improper. Its mass is infinite, so it has no mean, sd, median or interval."
    arguments = ", ".join(f"{keyword}={_number(value)}" for keyword, value in record.get("parameters", {}).items())
    family = f"{record['family']}({arguments})" if record["family"] else "not of a known family"
    cut = ", truncated to [{:.6g}, {:.6g}]".format(*record["truncation"]) if "truncation" in record else ""
    rows = {name: _number(record[name]) for name in ("mean", "sd", "median") if name in record}
    if "interval" in record:
        rows[f"{100 * record['level']:g}% interval"] = " to ".join(map(_number, record["interval"]))
    if normal := record.get("laplace"):
        rows["Laplace"] = f"Normal({_number(normal['mean'])}, sd={_number(normal['sd'])})"
    return "\n".join([f"Posterior: {family}{cut}", *(f"  {label:<13} {value}" for label, value in rows.items())])
