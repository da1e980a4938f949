"""Small projects in other tools' formats."""

PROGRAM_MD = """\
# autoresearch

Find a better recipe for a tiny byte model.

## Setup

1. Make a branch with `git checkout -b autoresearch/today`.

## Experimentation

Only `train.py` may change. **Aim for the lowest val_bpb.** Prefer short code.

## Logging results

```
# not a heading
commit\tval_bpb\tmemory_gb\tstatus\tdescription
```

## The experiment loop

Go on for ever. If a run exceeds 4 minutes, kill it.
"""
PREPARE = """\
import collections
import math
import os

TIME_BUDGET = 2 * 10  # seconds
CACHE_DIR = os.path.join(os.path.expanduser("~"), ".cache", "autoresearch")


def split(name):
    with open(os.path.join(CACHE_DIR, "data", name + ".txt"), "rb") as file:
        return file.read()


def evaluate_bpb(logits):
    text, total = split("val"), math.log(sum(map(math.exp, logits)))
    nats = sum(count * (total - logits[byte]) for byte, count in collections.Counter(text).items())
    return nats / len(text) / math.log(2)
"""
TRAIN = """\
import math

from prepare import evaluate_bpb, split

LEARNING_RATE = 2.0

text, logits = split("train"), [0.0] * 256
shares = [text.count(byte) / len(text) for byte in range(256)]
for step in range(20):
    total = sum(map(math.exp, logits))
    loss = sum(share * (math.log(total) - logit) for share, logit in zip(shares, logits))
    if loss > 7:
        print("FAIL")
        exit(1)
    logits = [logit + LEARNING_RATE * (share - math.exp(logit) / total) for share, logit in zip(shares, logits)]
    print(f"\\rstep {step:05d} ({5 * step:.1f}%) | loss: {loss:.6f} | remaining: 0s    ", end="", flush=True)
print()
print("---")
print(f"val_bpb:          {evaluate_bpb(logits):.6f}")
print(f"training_seconds: {0.05 * (step + 1):.1f}")
"""

INITIAL_PROGRAM = """\
\"\"\"Integrates a function over [0, 1].\"\"\"

LEARNING_RATE = 0.1


def integrate(function):
    # EVOLVE-BLOCK-START
    offset = 0.0
    return sum(function((step + offset) / 8) for step in range(8)) / 8
    # EVOLVE-BLOCK-END
"""
EVALUATOR = """\
import runpy

from openevolve.evaluation_result import EvaluationResult


def _closeness(path, power):
    integrate = runpy.run_path(path)["integrate"]
    return 1 / (1 + 10 * abs(integrate(lambda x: x**power) - 1 / (power + 1)))


def evaluate_stage1(path):
    try:
        return {"combined_score": _closeness(path, 1)}
    except Exception as error:
        return {"combined_score": 0.0, "error": repr(error)}


def evaluate_stage2(path):
    score, first = _closeness(path, 2), _closeness("initial_program.py", 2)
    return EvaluationResult({"combined_score": score, "over_first": score / first}, {"hint": "sample the middle"})


def evaluate(path):
    return evaluate_stage2(path)
"""
CONFIG = """\
max_iterations: 200
prompt:
  system_message: |
    You know quadrature well.
    Make the rule more exact.
evaluator:
  timeout: 45
  cascade_thresholds: [0.3]
"""
RELU_PROBLEM = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x)

def get_inputs():
    return [torch.randn(8, 32)]

def get_init_inputs():
    return []
"""


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def autoresearch_checkout(folder, home):
    data = {"train.txt": "the cat sat on the mat " * 9, "val.txt": "the mat on the cat"}
    write_files(home / ".cache/autoresearch/data", data)
    return write_files(folder, {"program.md": PROGRAM_MD, "prepare.py": PREPARE, "train.py": TRAIN})


def openevolve_project(folder):
    return write_files(
        folder, {"initial_program.py": INITIAL_PROGRAM, "evaluator.py": EVALUATOR, "config.yaml": CONFIG}
    )


def contents_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    """A model's reply."""
    return f"Hypothesis: {new.strip()}\n\n{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
