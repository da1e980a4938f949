import pytest

from autosci.engine.execute.metrics.reader import LogReader
from autosci.store.records import Metric


@pytest.mark.parametrize(
    ("log", "step"),
    [
        ("val_loss: 0.412 lr 0.00001", 0.001),
        ("val_loss=9.500e-04", 1e-7),
        ("val_loss 1,204.50", 0.01),
        ("val_loss: 41.2%", 0.1),
        ("epoch | val_loss\n1 | 0.41", 0.01),
        ("val_loss: 0.4123\nval_loss: 0.41", 0.0001),
        ("val_loss: 412", None),
        ("val_loss: 0.41234567890123456", None),
        ("val_loss: 0.41234567890123456\nval_loss: 0.5", None),
        ("val_loss: nan", None),
        ("nothing", None),
    ],
)
def test_the_resolution_is_the_step_of_the_last_printed_digit(log, step):
    reader = LogReader(Metric(name="val_loss", direction="minimize"))
    reader.feed(log.encode())
    reader.finish()
    assert reader.resolution == step
