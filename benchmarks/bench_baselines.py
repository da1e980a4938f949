"""How often a real engine runs the baseline, on a project whose results depend only on its knob and its seed."""

import sys
import tempfile
from pathlib import Path

from autosci.engine.api import Client
from autosci.engine.api.replies import RunReport

SCRIPT = """\
import os, random
LOSS = 1.0
print("val_loss:", LOSS + random.Random(f"{LOSS} {os.environ['AUTOSCI_SEED']}").gauss(0, 0.01))
"""
SETTINGS = """\
run = "{python} -S train.py"
edit = ["train.py"]
[metric]
name = "val_loss"
direction = "minimize"
[knobs]
LOSS = {{ choices = {choices} }}
[baseline]
long_after = 0.001
"""
WORSE = [1.0, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7]
BETTER = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
FIRST_NIGHT = 4


def finished(client: Client, project: Path, choices: list[float]) -> RunReport:
    project.mkdir(exist_ok=True)
    (project / "train.py").write_text(SCRIPT)
    (project / "autosci.toml").write_text(SETTINGS.format(python=sys.executable, choices=choices))
    return client.wait(client.start(project, experiments=len(choices) - 1).id)


def main() -> None:
    print(f"| Six candidates | The baseline's executions | Among the first {FIRST_NIGHT} | All executions |")
    print("|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        client = Client(Path(folder, "home"))
        cases = [("All worse", "worse", WORSE), ("All better", "better", BETTER), ("The same again", "better", BETTER)]
        try:
            for name, project, choices in cases:
                run = finished(client, Path(folder, project), choices)
                started = [event.node for event in client.events(run.id) if event.kind == "execution_started"]
                print(
                    f"| {name} | {started.count(0)} | {started[:FIRST_NIGHT].count(0)} | {len(started)} |", flush=True
                )
        finally:
            client.stop_engine()


if __name__ == "__main__":
    main()
