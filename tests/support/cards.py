"""Runs on the stand-in's cards, whose experiments wait until a test lets them go."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from support.engine import eventually
from support.projects import with_lr
from support.runs import start_scripted

_CODE = """\
import json, os, pathlib, time
note = pathlib.Path({folder!r}, f"{{time.time_ns()}}.json")
facts = [os.environ["AUTOSCI_JOB"], os.environ["CUDA_VISIBLE_DEVICES"], sorted(os.sched_getaffinity(0))]
note.with_suffix(".new").write_text(json.dumps(facts))
note.with_suffix(".new").rename(note)
while not note.with_suffix(".go").exists():
    time.sleep(0.02)
if note.with_suffix(".fail").exists():
    raise RuntimeError("CUDA out of memory")
"""


@dataclass(frozen=True)
class Experiment:
    note: Path
    job: str
    visible: str
    affinity: list

    @property
    def pid(self):
        """Of one of its processes, as the host numbers them."""
        processes = psutil.process_iter(["environ"])
        return next(p.pid for p in processes if (p.info["environ"] or {}).get("AUTOSCI_JOB") == self.job)

    def finish(self, fail=False):
        if fail:
            self.note.with_suffix(".fail").touch()
        self.note.with_suffix(".go").touch()


class HeldRun:
    """Its baseline passes by itself. Its candidates are worse than that, so none is repeated to confirm it."""

    def __init__(self, client, folder, candidates=1, sharing=None, **settings):
        self.client, self._notes, self._seen = client, folder / "notes", []
        self._notes.mkdir(parents=True)
        steps = [with_lr(n + 1, _CODE.format(folder=str(self._notes))) for n in range(candidates)]
        settings = {"timeout": "1h", "ahead": 0, "sandbox": {"write": [str(self._notes)]}, **settings}
        self.id = start_scripted(client, folder, *steps, sharing={"quiet": 0.2, **(sharing or {})}, **settings)

    @property
    def started(self):
        return len([*self._notes.glob("*.json")])

    def experiment(self, number=1):
        """Waits for the Nth start of a candidate."""
        eventually(lambda: self.started >= number)
        # A note can appear after one with a later name, and must not then change the order.
        self._seen += sorted({*self._notes.glob("*.json")} - {*self._seen})
        note = self._seen[number - 1]
        return Experiment(note, *json.loads(note.read_text()))

    def waits_for(self, *words):
        def reason():
            text = self.client.show(self.id).waits.get("gpu", "")
            return text if all(word in text for word in words) else None

        return eventually(reason)

    def executions(self, node=1):
        return self.client.node(self.id, node).executions

    def ended(self, number=1, node=1):
        """Waits for the end of a node's Nth execution."""
        return eventually(lambda: next((e for e in self.executions(node)[number - 1 : number] if e.outcome), None))


@contextmanager
def unrelated_process():
    with subprocess.Popen(["sleep", "600"]) as process:
        try:
            yield process
        finally:
            process.kill()
