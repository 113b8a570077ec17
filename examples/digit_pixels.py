"""Why a prior matters: how often is each pixel of a handwritten digit inked?

A naive Bayes classifier needs that rate for each of 10 digits and 64 pixels. With 20 images of a digit, many pixels
are never inked, and maximum likelihood calls ink there impossible. The MAP under Beta(2, 2) does not.

Data: "Optical Recognition of Handwritten Digits", by E. Alpaydin (1998), from the UCI Machine Learning Repository,
as scikit-learn ships it. Needs scikit-learn and pandas.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

import symmap

TRAINING_IMAGES = 200

images, digits = load_digits(return_X_y=True)
inked = images > 7
training = pd.DataFrame(inked[:TRAINING_IMAGES]).assign(digit=digits[:TRAINING_IMAGES])
rows = training.melt(id_vars="digit", var_name="pixel", value_name="inked").astype({"pixel": int})

derivation = symmap.derive("inked ~ Bernoulli(rate); rate ~ Beta(a, b)")
for name, prior in {"maximum likelihood": {"a": 1, "b": 1}, "MAP, Beta(2, 2)": {"a": 2, "b": 2}}.items():
    fit = derivation.fit(rows, prior, by=["digit", "pixel"])
    rates = np.reshape(fit["rate"], (10, 64))
    likelihoods = np.where(inked[TRAINING_IMAGES:, None], rates, 1 - rates).prod(axis=2)
    accuracy = np.mean(likelihoods.argmax(axis=1) == digits[TRAINING_IMAGES:])
    certain = fit["status"].count("boundary")
    print(f"{name}: {certain} of {len(fit)} rates are 0 or 1; {accuracy:.1%} of the other images are read correctly")
