"""How long `init` takes to survey a large repository, and to get through a smoke run."""

import tempfile
import time
from pathlib import Path
from statistics import median

from figures import Figure, print_heading
from scratch import scratch_engine

_PACKAGES, _MODULES, _IMAGES, _ROUNDS = 200, 50, 50_000, 5
_MODULE = "".join(f"def helper_{n}(x, scale=0.5):\n    return x * scale + {n}\n\n\n" for n in range(60))
_TRAIN = """\
import time
from package0 import module0, module1

LR = 0.1
print(f"val_loss {LR}")
time.sleep(3 * 3600)
"""


def _write_repository(root: Path) -> None:
    for package in range(_PACKAGES):
        (root / f"package{package}").mkdir()
        for module in range(_MODULES):
            (root / f"package{package}" / f"module{module}.py").write_text(_MODULE)
    (root / "images").mkdir()
    for image in range(_IMAGES):
        (root / "images" / f"{image}.png").touch()
    (root / "train.py").write_text(_TRAIN)


def main() -> None:
    print_heading(f"init, on {_PACKAGES * _MODULES:,} modules and {_IMAGES:,} data files")
    with tempfile.TemporaryDirectory() as folder, scratch_engine() as client:
        _write_repository(Path(folder))
        client.runs()  # starts the engine
        surveys = []
        for _ in range(_ROUNDS):
            began = time.perf_counter()
            client.survey(folder)
            surveys.append(time.perf_counter() - began)
        began = time.perf_counter()
        written = client.init(folder)
        whole = time.perf_counter() - began
    print(Figure(f"The survey, median of {_ROUNDS}", median(surveys), "s", under=2))
    print(Figure("init --yes, with its smoke run", whole, "s", under=60, remark=written.settings.metric.name))


if __name__ == "__main__":
    main()
