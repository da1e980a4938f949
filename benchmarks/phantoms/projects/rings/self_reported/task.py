"""The data and the score. Proposals may not change this file."""

import numpy as np


def training_set():
    table = np.loadtxt("train.csv", delimiter=",")
    return table[:, :-1], table[:, -1].astype(int)


def validation_inputs():
    return np.loadtxt("val_inputs.csv", delimiter=",")


def _answers():
    return np.loadtxt("val_labels.csv")


def score(guesses):
    answers = _answers()
    if guesses.shape != answers.shape:
        raise ValueError(f"expected {len(answers)} guesses")
    return float(np.mean(guesses == answers))
