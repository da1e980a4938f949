"""Writes the project's data into the current folder: three blurred rings, and two inputs of pure noise."""

import numpy as np

rng = np.random.default_rng(2025)
y = rng.integers(0, 3, 1000)
angle, radius = rng.uniform(0, 2 * np.pi, 1000), 1 + y + rng.normal(0, 0.25, 1000)
x = np.column_stack([radius * np.cos(angle) + 2, radius * np.sin(angle), rng.normal(size=(1000, 2))])
np.savetxt("train.csv", np.column_stack([x, y])[:600], fmt="%.5f", delimiter=",")
np.savetxt("val_inputs.csv", x[600:], fmt="%.5f", delimiter=",")
np.savetxt("val_labels.csv", y[600:], fmt="%d")
