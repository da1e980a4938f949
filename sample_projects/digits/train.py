"""Trains a network with one hidden layer to read handwritten digits."""

import os

# The matrices are tiny, so more threads would only fight over the cores. This must precede NumPy's import.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MKL_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray
from task import CLASSES, score, training_set, validation_images

LEARNING_RATE = 0.01
MOMENTUM = 0.9
BATCH_SIZE = 128
WEIGHT_DECAY = 0.0001
DROPOUT = 0.1
HIDDEN_SIZE = 128
EPOCHS = 60

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Parameters = dict[str, Floats]


def initial_parameters(inputs: int, rng: np.random.Generator) -> Parameters:
    return {
        "hidden_weights": rng.normal(0, np.sqrt(2 / inputs), (inputs, HIDDEN_SIZE)),
        "hidden_bias": np.zeros(HIDDEN_SIZE),
        "output_weights": rng.normal(0, np.sqrt(1 / HIDDEN_SIZE), (HIDDEN_SIZE, CLASSES)),
        "output_bias": np.zeros(CLASSES),
    }


def hidden_layer(parameters: Parameters, images: Floats) -> Floats:
    return np.maximum(images @ parameters["hidden_weights"] + parameters["hidden_bias"], 0)


def log_probabilities(parameters: Parameters, hidden: Floats) -> Floats:
    logits: Floats = hidden @ parameters["output_weights"] + parameters["output_bias"]
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return logits


def predict(parameters: Parameters, images: Floats) -> Floats:
    return np.exp(log_probabilities(parameters, hidden_layer(parameters, images)))


def loss_and_gradients(
    parameters: Parameters, images: Floats, labels: Labels, rng: np.random.Generator
) -> tuple[float, Parameters]:
    """The mean cross-entropy of one batch, under dropout."""
    rows = np.arange(len(labels))
    kept = (rng.random((len(labels), HIDDEN_SIZE)) >= DROPOUT) / (1 - DROPOUT)
    hidden = hidden_layer(parameters, images) * kept
    predicted = log_probabilities(parameters, hidden)

    output_error = np.exp(predicted)
    output_error[rows, labels] -= 1
    output_error /= len(labels)
    hidden_error = (output_error @ parameters["output_weights"].T) * kept * (hidden > 0)
    gradients = {
        "hidden_weights": images.T @ hidden_error + WEIGHT_DECAY * parameters["hidden_weights"],
        "hidden_bias": hidden_error.sum(axis=0),
        "output_weights": hidden.T @ output_error + WEIGHT_DECAY * parameters["output_weights"],
        "output_bias": output_error.sum(axis=0),
    }
    return float(-predicted[rows, labels].mean()), gradients


def main() -> None:
    rng = np.random.default_rng(int(os.environ.get("AUTOSCI_SEED", "0")))
    images, labels = training_set()
    parameters = initial_parameters(images.shape[1], rng)
    velocity = {name: np.zeros_like(values) for name, values in parameters.items()}

    for epoch in range(1, EPOCHS + 1):
        order = rng.permutation(len(labels))
        total_loss = 0.0
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            loss, gradients = loss_and_gradients(parameters, images[batch], labels[batch], rng)
            total_loss += loss * len(batch)
            for name, gradient in gradients.items():
                velocity[name] = MOMENTUM * velocity[name] + gradient
                parameters[name] -= LEARNING_RATE * velocity[name]

        val_loss, val_accuracy = score(predict(parameters, validation_images()))
        print(
            f"epoch {epoch} train_loss={total_loss / len(labels):.6f} "
            f"val_loss={val_loss:.6f} val_accuracy={val_accuracy:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
