"""The MAP estimate of a coin's bias, and the edge at which the textbook formula fails."""

import symmap

coin = symmap.derive("h ~ Binomial(n, theta); theta ~ Beta(a, b)")
print(coin, end="\n\n")

for prior in (1, 2, 10):
    print(f"7 heads in 10 under Beta({prior}, {prior}):", coin.exact(h=7, n=10, a=prior, b=prior).value)

edge = {"h": 0, "n": 10, "a": 0.5, "b": 0.5}
estimate = coin.evaluate(edge)
print(f"No heads in 10 under Beta(1/2, 1/2): the formula gives {coin.formula.subs(edge):.4f},")
print(f"but the mode is {estimate.value}, where the density is {estimate.status}.")
