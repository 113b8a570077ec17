"""Fit a mixture of two Normals by MAP-EM, with the updates of the M-step derived.

In the M-step each observation counts by its responsibility, which is what `weights` means.
"""

import numpy as np
from scipy.stats import norm

import symmap

component = symmap.derive("x[i] ~ Normal(mu, var=v); mu ~ Normal(m, var=v/k); v ~ InverseGamma(a, b)", weights="r")
membership = symmap.derive("z[i] ~ Bernoulli(p); p ~ Beta(2, 2)", weights="r")
for name, formula in (component.formulas | membership.formulas).items():
    print(name, "=", symmap.text(formula))

random = np.random.default_rng(0)
x = np.concatenate([random.normal(-2, 1, 300), random.normal(3, 0.5, 700)])
prior = {"m": 0, "k": 0.01, "a": 1, "b": 1}

p, fits = 0.5, [{"mu": x.min(), "v": 1.0}, {"mu": x.max(), "v": 1.0}]
for _ in range(30):
    joint = np.array(
        [share * norm.pdf(x, fit["mu"], fit["v"] ** 0.5) for share, fit in zip((1 - p, p), fits, strict=True)]
    )
    responsibilities = joint / joint.sum(axis=0)
    fits = [component.evaluate(prior, x=x, r=r).values for r in responsibilities]
    p = membership.evaluate(z=[0, 1], r=responsibilities.sum(axis=1)).value

for share, fit in zip((1 - p, p), fits, strict=True):
    print(f"share {share:.2f}, mean {fit['mu']:.2f}, sd {fit['v'] ** 0.5:.2f}")
