"""Kills the engine of one busy run again and again, and counts what was lost."""

import argparse
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import family
from figures import Figure, print_heading
from kills.audit import ERRORS, LEFT, RULES, Audit
from kills.victim import Victim
from kills.witnesses import Follower, Human
from loopback_model import LoopbackModel
from scratch import scratch_engine
from toy_search import CONSTANTS, MODEL, TRAINING, OurModel, use_plain_python, write_project

from autosci.engine.api import Client, commands
from autosci.engine.api.process.connection import EngineGone

_RUN = "night"
_PHASES = ("work", "recovery", "start-up", "work", "resume", "work", "work", "recovery", "resume", "work")
_LONGEST_WORK, _LONGEST_ANSWER = 4.0, 0.3
_PATIENCE = 180.0
_PRICE = {"input": 3.0, "output": 15.0}
_SHOWN = 5

_MAIN = """

with open({starts!r}, "a") as starts:
    starts.write(f"{{LEARNING_RATE}} {{os.environ['AUTOSCI_SEED']}}\\n")
time.sleep(LEARNING_RATE * 1e7 % 0.6)
with open("prediction.txt", "w") as prediction:
    prediction.write(f"{{train():.6f}}")
"""
_EVALUATOR = """\
import time

time.sleep(0.1)
error = float(open("prediction.txt").read()) - float(open("answer.txt").read())
print(f"val_loss: {abs(error):.6f}")
"""


class Night:
    def __init__(self, client: Client, model: LoopbackModel, seed: int) -> None:
        self._client, self._model, self._random = client, model, random.Random(seed)
        self._root = client.home.root.parent
        self._starts = self._root / "witness" / "starts"
        self._script = f"import os\nimport time\n{CONSTANTS}{TRAINING}{_MAIN.format(starts=str(self._starts))}"
        self.follower, self.human = Follower(client, _RUN), Human(client, _RUN, self._script, seed)
        self.audit = Audit(client, _RUN, self.follower, self.human)
        self._lengths: dict[str, float] = {}
        self._has_begun = False

    @property
    def billed(self) -> float:
        return (self._model.input_tokens * _PRICE["input"] + self._model.output_tokens * _PRICE["output"]) / 1e6

    def live_until_killed(self, phase: str) -> None:
        """One engine, from its start to a random instant in a phase. That lasts about as long as it did last time."""
        victim = Victim(self._client.home)
        if phase == "start-up":
            return self._kill_within(victim, self._lengths[phase])
        with self._timing("start-up"):
            victim.until_store_is_open()
        if phase == "recovery":
            return self._kill_within(victim, self._lengths[phase])
        with self._timing("recovery"):
            victim.until_listening()
        if self._has_begun:
            self.audit.after_restart(self.billed)
        if phase == "resume":
            # Somewhat longer, because most of it is the loading of litellm, and its end is what matters.
            return self._kill_within(victim, 1.2 * self._lengths[phase], self.follower.follow, self._resume)
        with self._timing("resume"):
            self._resume() if self._has_begun else self._begin()
        return self._kill_within(victim, _LONGEST_WORK, self.follower.follow, self.human.steer)

    def finish(self) -> None:
        """The run must still be able to reach its end."""
        client = self._client
        Victim(client.home).until_listening()
        self.audit.after_restart(self.billed)
        client.adjust(_RUN, experiments=client.find(_RUN).experiments + 2)
        client.resume(_RUN)
        deadline = time.monotonic() + _PATIENCE
        while client.find(_RUN).live and time.monotonic() < deadline:
            time.sleep(0.1)
        if (run := client.find(_RUN)).state != "finished":
            self.audit.breaches[ERRORS].append(f"the run did not finish, and is {run.state}: {run.stop_reason}")
            client.stop(_RUN)
        self.audit.look(self.billed)
        self.audit.at_the_end(self._starts.read_text().splitlines())
        client.stop_engine()
        self.audit.breaches[LEFT] += family.left_behind()
        self.audit.breaches[ERRORS] += client.home.engine_log.read_text().split("Traceback (most recent call last)")[1:]

    def _begin(self) -> None:
        self._starts.parent.mkdir()
        project = write_project(self._root / "project", self._script)
        (project / "score.py").write_text(_EVALUATOR)
        (project / "answer.txt").write_text("0.0\n")
        self._client.start(
            project,
            name=_RUN,
            experiments=100_000,
            workers=4,
            timeout="10m",
            proposer="llm",
            model=MODEL,
            api_base=self._model.api_base,
            prices={MODEL: _PRICE},
            evaluate="python score.py",
            outputs=["prediction.txt"],
            hidden=["answer.txt"],
            sandbox={"write": [str(self._starts.parent)]},
        )
        self._has_begun = True

    def _resume(self) -> None:
        with suppress(EngineGone):
            self._client.send(commands.Resume(run=_RUN, environment=dict(os.environ)), start_engine=False)

    def _kill_within(self, victim: Victim, seconds: float, *meanwhile: Callable[[], None]) -> None:
        with ThreadPoolExecutor() as threads:
            clients = [threads.submit(each) for each in meanwhile]
            try:
                time.sleep(self._random.uniform(0, seconds))
            finally:
                victim.kill()
        for each in clients:
            each.result()

    @contextmanager
    def _timing(self, phase: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._lengths[phase] = time.monotonic() - began


def print_findings(night: Night, phases: list[str]) -> None:
    audit, run = night.audit, night.audit.events[-1].run
    ended = [each for event in audit.events for each in event.executions if each.outcome]
    print(f"  Killed during: {_listed(Counter(phases))}")
    print(f"  {run.experiments} experiments, {run.wins} wins; executions: {_listed(Counter(e.outcome for e in ended))}")
    if causes := Counter(each.cause for each in ended if each.outcome in ("interrupted", "lost")):
        print(f"  Why executions were done again: {_listed(causes)}")
    print(f"  {len(night.follower.heard)} events heard, {len(night.human.acknowledged)} human actions acknowledged")
    print(f"  ${night.billed:.4f} billed, ${run.spend.usd or 0:.4f} on record")
    for rule in RULES:
        print(Figure(rule, len(audit.breaches[rule]), "", at_most=0))
        for breach in audit.breaches[rule][:_SHOWN]:
            print(f"      {breach[:1500]}")


def _listed(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the instants and the human's commands")
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("there must be at least one kill")
    print_heading(f"{options.kills} kills at random instants, seed {options.seed}")
    family.adopt_orphans()
    phases, delays = list(islice(cycle(_PHASES), options.kills)), random.Random(options.seed)
    try:
        with LoopbackModel(OurModel(lambda: delays.uniform(0, _LONGEST_ANSWER))) as model, scratch_engine() as client:
            use_plain_python(Path(client.home.root.with_name("python")))
            client.home.create()
            night = Night(client, model, options.seed)
            for phase in phases:
                night.live_until_killed(phase)
            night.finish()
    finally:
        family.left_behind(patience=0)
    print_findings(night, phases)


if __name__ == "__main__":
    main()
