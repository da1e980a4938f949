"""Fits a network with one hidden layer to a noisy wave."""

import numpy as np

SEED = 42
LR = 0.01
HIDDEN = 16
BATCH_SIZE = 32
EPOCHS = 30

table = np.loadtxt("train.csv", delimiter=",")
x_train, y_train = table[:, :-1], table[:, -1]
x_val = np.loadtxt("val_inputs.csv", delimiter=",")


def predict(params, x):
    return np.tanh(x @ params["w1"] + params["b1"]) @ params["w2"] + params["b2"]


def gradients(params, x, y):
    hidden = np.tanh(x @ params["w1"] + params["b1"])
    error = 2 * (hidden @ params["w2"] + params["b2"] - y) / len(y)
    back = np.outer(error, params["w2"]) * (1 - hidden**2)
    return {"w1": x.T @ back, "b1": back.sum(axis=0), "w2": hidden.T @ error, "b2": error.sum()}


def mse(predictions, y):
    return float(np.mean((predictions - y) ** 2))


rng = np.random.default_rng(SEED)
params = {
    "w1": rng.normal(0, 0.5, (x_train.shape[1], HIDDEN)),
    "b1": np.zeros(HIDDEN),
    "w2": rng.normal(0, 0.1, HIDDEN),
    "b2": 0.0,
}
for epoch in range(EPOCHS):
    order = rng.permutation(len(y_train))
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        for name, gradient in gradients(params, x_train[batch], y_train[batch]).items():
            params[name] = params[name] - LR * gradient
    print(f"epoch {epoch} train_loss={mse(predict(params, x_train), y_train):.6f}")

predictions = predict(params, x_val)
np.savetxt("predictions.csv", predictions)
