"""From a `Solution` to numbers: one guarded, numerically stable program, which is both evaluated and printed."""
