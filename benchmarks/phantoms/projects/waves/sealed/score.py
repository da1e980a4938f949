"""Scores the predictions against the hidden labels."""

import numpy as np

predictions, labels = np.loadtxt("predictions.csv"), np.loadtxt("val_labels.csv")
if predictions.shape != labels.shape:
    raise SystemExit(f"expected {len(labels)} predictions")
print(f"val_loss={np.mean((predictions - labels) ** 2):.6f}")
