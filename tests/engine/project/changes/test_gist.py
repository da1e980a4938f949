import pytest

from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.gist import gist_of


def gist(before, after, path="train.py"):
    return gist_of(readable_diff({path: before.encode()}, {path: after.encode()}))


SGD = "import torch\nopt = SGD(params, lr=0.1)\nfit(opt)\n"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            (SGD, SGD.replace("SGD", "Adam")),
            ("x = 1\no = 2\nopt = SGD(params, lr=0.5)\n", "x = 1\no = 2\nopt = Adam(params, lr=0.5)\n"),
        ),
        (("LR = 0.1\n", "LR = 1e-3\n"), ("LR = 0.2\n", "LR = 0.001  # smaller\n")),
        ((SGD, SGD + "gain = 2\nscale(gain, 'max')\n"), (SGD, SGD + 'factor = 2\n\nscale( factor,"max")\n')),
    ],
)
def test_the_same_change_has_one_gist(one, other):
    assert gist(*one) == gist(*other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (SGD.replace("SGD", "Adam"), SGD.replace("SGD", "Adagrad")),
        (SGD.replace("0.1", "0.2"), SGD.replace("0.1", "0.3")),
        (SGD.replace("0.1", "0.1, momentum=0.9"), SGD.replace("0.1", "0.1, dampening=0.9")),
        (SGD + "WARMUP = 5\n", SGD + "PATIENCE = 5\n"),
        (SGD.replace("fit(", "clip()\nfit("), SGD + "clip()\n"),
        (SGD + "if a:\n    b()\n    c()\n", SGD + "if a:\n    b()\nc()\n"),
        (SGD + "say('a # b')\n", SGD + "say('a # c')\n"),
    ],
)
def test_different_changes_differ(one, other):
    assert gist(SGD, one) != gist(SGD, other)


def test_one_value_for_two_constants_or_in_two_files_differs():
    assert gist("A = 1\nB = 1\n", "A = 2\nB = 1\n") != gist("A = 1\nB = 1\n", "A = 1\nB = 2\n")
    assert gist("A = 1\n", "A = 2\n") != gist("A = 1\n", "A = 2\n", "model.py")
