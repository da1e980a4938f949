"""Writes the project's data into the current folder: a noisy wave over four inputs of unequal scale."""

import numpy as np

rng = np.random.default_rng(2024)
x = rng.normal(size=(900, 4))
y = np.sin(2 * x[:, 0]) + 0.6 * x[:, 1] * x[:, 2] + 0.5 * x[:, 3] + rng.normal(0, 0.2, 900)
x *= [1, 1, 2, 0.3]
np.savetxt("train.csv", np.column_stack([x, y])[:600], fmt="%.5f", delimiter=",")
np.savetxt("val_inputs.csv", x[600:], fmt="%.5f", delimiter=",")
np.savetxt("val_labels.csv", y[600:], fmt="%.5f")
