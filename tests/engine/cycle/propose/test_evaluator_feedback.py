"""What a candidate may leave in place of its evaluator's feedback."""

import os
from pathlib import Path

import pytest

from autosci.engine.cycle.propose.evaluator_feedback import _read


@pytest.mark.parametrize("leave", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(__file__)])
def test_only_a_plain_file_is_read_and_nothing_stays_open(tmp_path, leave):
    leave(feedback := tmp_path / "feedback.txt")

    assert _read(feedback) == ""
    assert feedback not in [Path(os.path.realpath(link)) for link in Path("/proc/self/fd").iterdir()]
