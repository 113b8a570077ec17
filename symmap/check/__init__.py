"""Check formulas and derivations: `correct` by exact proof, `wrong` by counterexample, and else `undecided`."""

from symmap.check.claims import check_claim
from symmap.check.steps import check_steps
from symmap.check.verdicts import Counterexample, Outcome, Report, Verdict

__all__ = ["Counterexample", "Outcome", "Report", "Verdict", "check_claim", "check_steps"]
