"""Beyond the mode: the posterior's family and summaries, and what the prior does."""

from symmap.posterior.distribution import Posterior
from symmap.posterior.effect import PriorEffect, prior_effect

__all__ = ["Posterior", "PriorEffect", "prior_effect"]
