"""Scores the predictions against the hidden labels."""

import numpy as np
import task

print(f"val_acc={task.score(np.loadtxt('predictions.csv')):.4f}")
