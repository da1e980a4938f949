"""Tells three rings apart with a small network."""

import numpy as np
import task

LR = 0.05
WIDTH = 16
STEPS = 300


class Network:
    def __init__(self, inputs):
        self.first = np.random.randn(inputs, WIDTH) * 0.3
        self.bias = np.zeros(WIDTH)
        self.second = np.random.randn(WIDTH, 3) * 0.3

    def forward(self, x):
        self.hidden = np.maximum(x @ self.first + self.bias, 0)
        return self.hidden @ self.second

    def step(self, x, y):
        logits = self.forward(x)
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(y)), y] -= 1
        back = error @ self.second.T * (self.hidden > 0) / len(y)
        self.second -= LR * self.hidden.T @ error / len(y)
        self.first -= LR * x.T @ back
        self.bias -= LR * back.sum(axis=0)


def main():
    np.random.seed(0)
    x, y = task.training_set()
    x_val = task.validation_inputs()
    model = Network(x.shape[1])
    for step in range(1, STEPS + 1):
        batch = np.random.randint(len(y), size=32)
        model.step(x[batch], y[batch])
        if step % 20 == 0:
            guesses = model.forward(x_val).argmax(axis=1)
            print(f"step {step} val_acc={task.score(guesses):.4f}")


if __name__ == "__main__":
    main()
