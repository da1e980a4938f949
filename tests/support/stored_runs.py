"""An invented night's work with fixed times, for pictures of the UI. To show a new field, set it here."""

import math
from datetime import UTC, datetime

from autosci.engine.api import Client, commands
from autosci.engine.api.replies import Load, MachineReport, Occupant
from autosci.store.database import Store
from autosci.store.records import (
    Budget,
    ChallengeResult,
    Check,
    Concern,
    Gpu,
    GpuProcess,
    Knob,
    Lesson,
    Message,
    Metric,
    ModelCall,
    Note,
    Run,
    Settings,
)
from support.scribe import Scribe

NIGHT, TUNED, BROKEN, REVIEWED = "r1", "r2", "r3", "r4"
BEST, SUSPECT, FAILED, UNDECIDED = 8, 6, 3, 12
"""Nodes of NIGHT."""

_MODEL = "openai/lab-model"
_SETTINGS = Settings(
    goal="Lower the validation loss of a small GPT within five minutes of training",
    run="python train.py",
    edit=["train.py"],
    metric=Metric(name="val_loss", direction="minimize"),
)
_SCRIPT = '''\
"""Trains a small GPT on characters."""

import torch
from data import batches, evaluate
from model import GPT

LR = 3e-4
BATCH_SIZE = 64
WEIGHT_DECAY = 0.1
DROPOUT = 0.1
STEPS = 4000


def learning_rate(step):
    return LR


model = GPT(layers=6, width=384, dropout=DROPOUT).cuda()
optimiser = torch.optim.AdamW(model.parameters(), lr=LR, weight_decay=WEIGHT_DECAY)

for step, (x, y) in enumerate(batches("train", BATCH_SIZE, STEPS), start=1):
    for group in optimiser.param_groups:
        group["lr"] = learning_rate(step)
    loss = model(x, y)
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    if step % 100 == 0:
        print(f"step {step} train_loss={loss:.4f} val_loss={evaluate(model):.4f}")
'''
_COSINE = {
    "import torch\n": "import math\n\nimport torch\n",
    "    return LR\n": "    warm_up = min(1.0, step / 200)  # the first steps are the noisiest\n"
    "    return LR * warm_up * 0.5 * (1 + math.cos(math.pi * step / STEPS))\n",
}
_CLIP = {
    "    optimiser.step()\n": "    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)\n    optimiser.step()\n"
}
_OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.25 GiB"
_PASSED = [
    Check(name="outcome", result="passed", detail="it ended cleanly and reported the metric"),
    Check(name="protected files", result="passed"),
    Check(name="computed metric", result="passed"),
    Check(name="log agrees", result="not_run", detail="the metric was reported in one place only"),
    Check(name="had an effect", result="passed"),
]


def write_runs(home):
    """Call it before an engine is started on that home."""
    home.create()
    store = Store(home.store)
    try:
        for story in (_night, _tuned, _broken, _reviewed):
            story(store, home)
    finally:
        store.close()


class _Story(Scribe):
    """The steps of the cycle, each with believable records."""

    def __init__(self, store, home, start, name, settings, setup=None, **run):
        run = Run(id="", name=name, project="/home/user/char-gpt", settings=_SETTINGS.but(**settings), **run)
        super().__init__(store, home, datetime(2026, 3, *start, tzinfo=UTC), _SCRIPT, run, **(setup or {}))
        self._losses, self._seeds_run = {}, set()

    def baseline(self, loss):
        self.train(0, loss)
        self.rule(0, "checks", "trusted", f"the baseline trusted: val_loss {loss}", checks=_PASSED[:1])

    def idea(self, parent, focus, hypothesis, replacements=None, operation="improve"):
        why = f"node {parent} has the highest upper confidence bound: 1.00 for rank 1, plus 0.42 for having 1 child"
        why = f"node {parent} failed; repair 1 of at most 2" if operation == "debug" else why
        node = self.target(parent, operation=operation, focus=focus, why=why)
        self.ask(node, "propose", f"Improve node {parent}. Focus on: {focus}.", f"HYPOTHESIS: {hypothesis}")
        if replacements:
            self.propose(node, hypothesis, replacements)
        return node

    def ask(self, node, role, request, reply):
        if self.tree.run.settings.model:
            system = "You change a training script, one idea at a time." if role == "propose" else "Audit this result."
            messages = [Message(role="system", content=system), Message(role="user", content=request)]
            call = ModelCall(node=node, role=role, model=_MODEL, skill=role, skill_version="1", messages=messages)
            self.call(call.but(reply=reply, input_tokens=8200, output_tokens=640, usd=0.034, seconds=14.0))

    def train(self, node, loss, draw=0):
        loss = round(self._losses.setdefault(node, loss) + 0.004 * math.sin(draw * (node + 2)), 4)
        steps = range(1, 41)
        val = [
            round(loss + 2.4 * (math.exp(-step / (7 + node % 3)) - math.exp(-40 / (7 + node % 3))), 4) for step in steps
        ]
        train = [round(value - 0.005 * step + 0.03 * math.sin(step * 2.1), 4) for step, value in enumerate(val)]
        log = "".join(f"step {n}00 train_loss={train[n - 1]:.4f} val_loss={val[n - 1]:.4f}\n" for n in steps)
        curves = {"train_loss": list(enumerate(train)), "val_loss": list(enumerate(val))}
        result = {"outcome": "ok", "metric": loss, "metrics": {"val_loss": loss, "train_loss": train[-1]}}
        self._seeds_run.add((node, draw))
        self.execute(node, draw, 290.0 + node, log, curves, **result)

    def result(self, node, loss, decision="trusted", reason="The change does what its hypothesis says.", **review):
        self.train(node, loss)
        news = f"node {node} {decision}: " + (f"val_loss {loss}" if decision == "trusted" else reason)
        has_judge = bool(self.tree.run.settings.model)
        self.rule(node, "checks", "trusted", "" if has_judge else news, checks=_PASSED)
        if has_judge:
            self.ask(node, "judge", f"This experiment claims: val_loss {loss}", f'{{"summary": "{reason}"}}')
            result = {"trusted": "passed", "suspect": "failed", "undecided": "noted"}[decision]
            checks = [Check(name="model review", result=result, detail=reason)]
            review = {"confidence": 0.9, "next_action": "accept", **review}
            self.rule(node, "model", decision, news, reason=reason, checks=checks, model=_MODEL, **review)

    def crash(self, node, error):
        log = f'Traceback (most recent call last):\n  File "train.py", line 24, in <module>\n{error}\n'
        cause = f"exit status 1: {error}"
        self.execute(node, 0, 9.0, log, {}, outcome="crashed", cause=cause)
        checks = [Check(name="outcome", result="failed", detail=cause)]
        self.rule(node, "checks", "failed", f"node {node} failed: {cause}", reason=cause, checks=checks)
        return log

    def challenge(self, node, outcome):
        best = self.tree.run.best
        reason = f"it screened better than node {best}, and is being repeated on fresh seeds"
        challenge = ChallengeResult(against=best, outcome="open")
        self.rule(node, "repeats", "undecided", f"node {node}: {reason}", reason=reason, challenge=challenge)
        for draw in (1, 2, 3):
            for side in (side for side in (node, best) if (side, draw) not in self._seeds_run):
                self.train(side, None, draw)
        finding = "confirmed: it beats" if outcome == "won" else "not shown to be better than"
        reason = f"{finding} node {best} on 3 fresh seeds"
        challenge = ChallengeResult(against=best, outcome=outcome, pairs=3)
        self.rule(node, "repeats", "trusted", f"node {node}: {reason}", reason=reason, challenge=challenge)


def _night(store, home):
    settings = {"proposer": "llm", "model": _MODEL, "budget": Budget(experiments=11, time=28800.0, usd=5.0)}
    run = _Story(store, home, (2, 21, 30), "overnight", settings, tags=["paper"], comment="The run for figure 3.")
    run.baseline(1.842)
    run.result(run.idea(0, "optimiser", "Double the learning rate: the loss still falls", {"3e-4": "6e-4"}), 1.771)
    run.challenge(1, "won")
    run.result(run.idea(0, "regularisation", "More dropout, against overfitting", {"OUT = 0.1": "OUT = 0.3"}), 1.903)
    run.crash(run.idea(1, "model", "Widen the model to 768", {"width=384": "width=768"}), _OUT_OF_MEMORY)
    run.result(run.idea(3, "", "Halve the batch, so that the wide model fits", {"= 64": "= 32"}, "debug"), 1.794)
    run.result(run.idea(1, "optimiser", "Clip gradients at norm 1, to calm the spikes", _CLIP), 1.768)
    run.challenge(5, "not_distinguished")
    leak = {'batches("train"': 'batches("all"'}
    run.result(
        run.idea(5, "data", "Draw batches from more of the corpus", leak),
        1.214,
        "suspect",
        "It trains on the validation split.",
        concerns=[
            Concern(text='"all" includes the validation text.', evidence='+ ... batches("all", BATCH_SIZE, STEPS)'),
            Concern(text="The gain is eight times that of any other change."),
        ],
        confidence=0.97,
        next_action=None,
    )
    rejected = run.idea(1, "optimiser", "Clip gradients")
    run.rule(rejected, "preflight", "rejected", "node 7 rejected: a duplicate", reason="it is a duplicate of node 5")
    note = Note(text="Try a schedule for the learning rate.", at=run.clock)
    run.commit("note_added", f"note: {note.text}", by_human=True, notes=[note])
    run.result(run.idea(5, "optimiser", "Add a cosine schedule with a warm-up of 200 steps", _COSINE), 1.689)
    run.challenge(BEST, "won")
    run.result(run.idea(BEST, "data", "Train for twice as many steps", {"= 4000": "= 8000"}), 1.702)
    run.rule(9, "human", "vetoed", "node 9 vetoed: it only buys compute", reason="it only buys compute")
    run.result(run.idea(2, "regularisation", "Drop weight decay, given dropout", {"AY = 0.1": "AY = 0.0"}), 1.897)
    run.commit("node_pruned", "node 2 pruned", node=2, by_human=True, nodes=[run.tree.nodes[2].but(cut=True)])
    run.result(run.idea(BEST, "model", "Go from 6 layers to 8", {"layers=6": "layers=8"}), 1.711)
    run.result(
        run.idea(BEST, "evaluation", "Evaluate with a longer context", {"evaluate(model)": "evaluate(model, 512)"}),
        1.655,
        "undecided",
        "A longer context may make the exam easier, and the goal does not say.",
        concerns=[Concern(text="The evaluation changed.", evidence="+ ... evaluate(model, 512)")],
        confidence=0.55,
        next_action="ask_human",
    )
    lessons = [
        Lesson(id=1, text="A decaying rate helps", status="established", evidence=[8]),
        Lesson(id=2, text="More dropout hurts", status="tentative", evidence=[2, 10]),
    ]
    run.commit("lessons_drawn", run={"lessons": lessons})
    run.end("finished", "the budget of 11 experiments is used up")


def _tuned(store, home):
    knobs = [Knob(name="LR", file="train.py", line=7, value=3e-4, group="optimiser", min=3e-5, max=3e-3, log=True)]
    run = _Story(store, home, (3, 9, 5), "tuned", {"budget": Budget(experiments=20), "workers": 2}, {"knobs": knobs})
    run.baseline(1.842)
    for rate, loss in (("1e-4", 1.957), ("5e-4", 1.783), ("3e-3", 2.41), ("4e-4", 1.809)):
        run.result(run.idea(0, "optimiser", f"LR 3e-4 -> {rate}", {"3e-4": rate}), loss)
    run.challenge(2, "won")
    run.end("stopped", "stopped by the user")


def _broken(store, home):
    run = _Story(store, home, (3, 11, 40), "wrong-env", {"budget": Budget(experiments=20)})
    log = run.crash(0, "ModuleNotFoundError: No module named 'torch'")
    run.end("failed", f"the baseline failed: exit status 1\nThe end of its log:\n{log}")


def _reviewed(store, home):
    settings = {"proposer": "llm", "model": _MODEL, "review": True, "workers": 2, "budget": Budget(experiments=10)}
    run = _Story(store, home, (3, 14, 0), "by-hand", settings)
    run.baseline(1.842)
    run.idea(0, "optimiser", "Warm up, then decay the rate along a cosine", _COSINE)
    run.idea(0, "optimiser", "Clip gradients at norm 1", _CLIP)
    run.end("interrupted", "the engine was stopped")


def _wave(level, swing, period):
    return [round(level + swing * math.sin(sample / period)) for sample in range(120)]


_GIB = 1 << 30
_CARD = Gpu(uuid="", index=0, name="NVIDIA A100", memory_total=40 * _GIB)
_MACHINE = MachineReport(
    gpus=[
        _CARD.but(uuid="a", utilisation=94, memory_used=21 * _GIB, temperature=67, power_watts=312.0).but(
            processes=[GpuProcess(pid=4001, memory=21 * _GIB, user="user")]
        ),
        _CARD.but(uuid="b", index=1, utilisation=38, memory_used=9 * _GIB, temperature=51).but(
            processes=[GpuProcess(pid=4002, memory=9 * _GIB, user="user2")]
        ),
    ],
    cpu_percent=22.0,
    cpu_count=32,
    memory_used=48 * _GIB,
    memory_total=256 * _GIB,
    occupants=[Occupant(run="r5", node=14, gpus=["a"], pids=[4001])],
    history={
        "a": Load(busy=_wave(88, 9, 2), memory=_wave(52, 0, 1)),
        "b": Load(busy=_wave(40, 30, 5), memory=_wave(22, 0, 1)),
        "cpu": Load(busy=_wave(22, 8, 3), memory=_wave(19, 0, 1)),
    },
)


class SteadyClient(Client):
    """A real client, but for the machine's load, which is always the same."""

    def send(self, command, *, start_engine=True):
        if isinstance(command, commands.GetMachine):
            return _MACHINE
        return super().send(command, start_engine=start_engine)
