"""The tuner, driven as the cycle drives it, on scripts whose loss is known."""

import math
import random
import re
import statistics
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.propose.knobs import find_knobs
from autosci.engine.propose.knobs.tuning.axis import Axis
from autosci.engine.propose.seam import Attempt, Brief, NothingLeft, ProposalFailed
from autosci.engine.propose.tuner import Tuner
from autosci.store.records import Knob, KnobRange, Metric, Narrowing

SCRIPT = "LR = 0.1  # peak\nMOMENTUM = 0.9\nDROPOUT = 0\nHIDDEN = 64\nEPOCHS = 3\n"


def constants(text):
    names = {}
    exec(text, {}, names)
    return names


class Tree:
    """A run in miniature. Each proposal comes from a new Tuner, as after a restart."""

    def __init__(self, script=SCRIPT, declared=None, baseline=1.0, direction="minimize", seed=0):
        ranges = {name: KnobRange(**entry) for name, entry in (declared or {}).items()}
        self.knobs, _ = find_knobs({"train.py": script}, ranges, "python train.py")
        self.metric = Metric(name="loss", direction=direction)
        self.attempts = [Attempt(0, None, "baseline", "trusted", baseline)]
        self.scripts = [script]
        self.seed = seed

    async def objection(self, changes):
        return "a duplicate" if changes["train.py"] in self.scripts else None

    def brief(self, operation="improve", focus="", parent=0):
        lineage = [self.attempts[parent]]
        while lineage[0].parent is not None:
            lineage.insert(0, self.attempts[lineage[0].parent])
        return Brief(
            node=len(self.attempts),
            operation=operation,
            focus=focus,
            seed=self.seed * 1000 + len(self.attempts),
            goal="",
            command="python train.py",
            metric=self.metric,
            editable=["train.py"],
            files={"train.py": self.scripts[parent]},
            lineage=lineage,
            history=self.attempts[:],
            objection=self.objection,
        )

    async def grow(self, brief, loss=lambda values: 1.0):
        proposal = await Tuner(self.knobs).propose(brief)
        self.scripts.append(proposal.changes["train.py"])
        metric = loss(constants(self.scripts[-1]))
        status = "failed" if metric is None else "trusted"
        self.attempts.append(Attempt(brief.node, brief.parent.node, "", status, metric, knobs=proposal.knobs))
        return proposal

    def add(self, status, parent=0, metric=None, **values):
        script = self.scripts[parent]
        for name, value in values.items():
            script = re.sub(rf"{name} = \S+", f"{name} = {value!r}", script)
        knobs = {knob.name: constants(script)[knob.name] for knob in self.knobs}
        self.attempts.append(Attempt(len(self.attempts), parent, "", status, metric, knobs=knobs))
        self.scripts.append(script)
        return len(self.attempts) - 1

    @property
    def best(self):
        trusted = [attempt for attempt in self.attempts if attempt.status == "trusted"]
        return max(trusted, key=lambda attempt: self.metric.score(attempt.metric))

    async def search(self, loss, experiments):
        focuses = Tuner(self.knobs).focuses
        for step in range(experiments):
            focus = focuses[step % len(focuses)]
            await self.grow(self.brief("draft") if step < 2 else self.brief("improve", focus, self.best.node), loss)


def test_the_focuses_are_the_groups_present():
    assert Tuner(Tree("DEPTH = 2\nLR = 0.1").knobs).focuses == ["optimiser", "model"]


async def test_a_proposal_says_what_it_changed_and_changes_nothing_else():
    tree = Tree()
    proposal = await tree.grow(tree.brief("draft"))
    before, after = constants(SCRIPT), constants(tree.scripts[1])
    assert after == {**proposal.knobs, "EPOCHS": 3}
    assert "  # peak\n" in tree.scripts[1]
    steps = [f"{name} {before[name]:g} -> {after[name]:g}" for name in after if after[name] != before[name]]
    assert proposal.hypothesis == ", ".join(steps)
    assert float(f"{after['LR']:.3g}") == after["LR"]


async def test_the_seed_decides_the_proposal():
    tree = Tree()
    tuner, brief = Tuner(tree.knobs), tree.brief("draft")
    first = await tuner.propose(brief)
    assert await tuner.propose(replace(brief, seed=2**63)) != first
    assert await tuner.propose(brief) == first


async def test_improve_moves_only_the_focus_and_starts_from_the_parent():
    tree = Tree()
    parent = tree.add("trusted", metric=0.5, LR=0.03, HIDDEN=128)
    proposal = await tree.grow(tree.brief(focus="regularisation", parent=parent))
    assert re.fullmatch(r"DROPOUT 0 -> [\d.]+", proposal.hypothesis)
    assert (proposal.knobs["LR"], constants(tree.scripts[-1])["HIDDEN"]) == (0.03, 128)


async def test_a_used_up_focus_gives_way_to_the_other_knobs():
    tree = Tree("DEPTH = 1\nLR = 0.1\n")
    proposals = [await tree.grow(tree.brief(focus="model")) for _ in range(3)]
    assert {proposal.hypothesis for proposal in proposals[:2]} == {"DEPTH 1 -> 2", "DEPTH 1 -> 3"}
    assert "LR" in proposals[2].hypothesis


async def test_debug_retreats_toward_the_nearest_working_ancestor():
    tree = Tree()
    working = tree.add("trusted", metric=0.5, LR=0.02, DROPOUT=0.123456)
    failed = tree.add("failed", tree.add("failed", working, LR=1.0), LR=0.5)
    proposal = await tree.grow(tree.brief("debug", parent=failed))
    assert proposal.hypothesis == "LR 0.5 -> 0.1"


async def test_failures_count_as_bad():
    crashes = 0
    for seed in range(5):
        tree = Tree("X = 0.5\n", {"X": {"min": 0, "max": 1}}, seed=seed)
        await tree.search(lambda values: None if values["X"] > 0.5 else 1 + abs(values["X"] - 0.5), 6)
        await tree.search(lambda values: None if values["X"] > 0.5 else values["X"], 14)
        crashes += sum(attempt.status == "failed" for attempt in tree.attempts[-8:])
    assert crashes <= 6  # of 40; chance would give 20


async def test_running_values_are_not_proposed_again():
    async def no_objection(changes):
        return None

    tree = Tree("DEPTH = 1\n")
    tree.add("running", DEPTH=2)
    for seed in range(5):
        proposal = await Tuner(tree.knobs).propose(replace(tree.brief(), seed=seed, objection=no_objection))
        assert proposal.knobs == {"DEPTH": 3}


@pytest.mark.parametrize("forgetful", [False, True])
async def test_a_small_space_is_used_up_to_the_last_value(forgetful):
    declared = {"N": {"min": 1, "max": 5, "log": True}, "ACT": {"choices": ["a", "b", "c"]}}
    tree = Tree("N = 9\nACT = 'z'\n", declared)  # both outside their ranges
    with pytest.raises(NothingLeft, match="all 15 settings of N, ACT"):
        for _ in range(16):
            await tree.grow(replace(tree.brief(), history=[]) if forgetful else tree.brief())
    assert len(set(tree.scripts)) == 16


async def test_endless_objections_fail_the_proposal_but_not_the_run():
    async def objection(changes):
        return "train.py is protected"

    tree = Tree()
    with pytest.raises(ProposalFailed, match="is protected"):
        await Tuner(tree.knobs).propose(replace(tree.brief(), objection=objection))


async def test_knobs_are_found_again_in_a_rewritten_file():
    tree = Tree()
    brief = replace(tree.brief(), files={"train.py": "import os\n\nLR = 0.5\nHIDDEN = size()\n"})
    proposal = await Tuner(tree.knobs).propose(brief)
    assert proposal.hypothesis.startswith("LR 0.5 -> ")
    assert list(proposal.knobs) == ["LR"]
    with pytest.raises(ProposalFailed, match="none of the knobs"):
        await Tuner(tree.knobs).propose(replace(brief, files={}))


async def test_one_proposal_can_change_several_files():
    async def no_objection(changes):
        return None

    files = {"a.yaml": "lr: 1e-3\n", "k.h": "#define lr 0.1f\n", "t.py": "EPOCHS = 1\n"}
    brief = replace(Tree().brief("draft"), files=files, objection=no_objection)
    proposal = await Tuner(find_knobs(files, {}, "")[0]).propose(brief)
    assert set(proposal.changes) == {"a.yaml", "k.h"}
    assert {knob.name: knob.value for knob in find_knobs(proposal.changes, {}, "")[0]} == proposal.knobs


async def test_a_metric_can_be_maximised():
    tree = Tree("X = 0.2\n", {"X": {"min": 0, "max": 1}}, baseline=-0.6, direction="maximize")
    await tree.search(lambda values: -abs(values["X"] - 0.8), 25)
    assert tree.best.metric > -0.05


@settings(derandomize=True, deadline=None, database=None)
@given(
    bounds=st.lists(st.integers(1, 10**7), min_size=2, max_size=2, unique=True).map(sorted),
    scale=st.sampled_from([1, 1e-7, 1e-12, -0.5]),
    log=st.booleans(),
    position=st.floats(0, 1),
)
def test_a_value_stays_in_its_range_and_near_its_position(bounds, scale, log, position):
    low, high = sorted(bound * scale for bound in bounds)
    axis = Axis(Knob(name="x", file="", line=1, value=low, group="other", min=low, max=high, log=log and low > 0))
    value = axis.value(position)
    assert low <= value <= high
    assert type(value) is type(low)
    assert scale == 1 or abs(axis.position(value) - position) < 0.03


def test_numpy_is_loaded_late_and_says_nothing():
    program = """
import asyncio, sys
from autosci.engine.propose.knobs import find_knobs
from autosci.engine.propose.seam import Attempt, Brief
from autosci.engine.propose.tuner import Tuner
from autosci.store.records import Metric
files = {"t.py": "LR = 0.1"}
tuner = Tuner(find_knobs(files, {}, "")[0])
assert "numpy" not in sys.modules
known = [Attempt(0, None, "", "trusted", 1.0), Attempt(1, 0, "", "failed", None, knobs={"LR": 1.0})]
metric = Metric(name="loss", direction="minimize")
brief = Brief(2, "draft", "", 0, "", "", metric, [], files, known[:1], known, lambda _: asyncio.sleep(0))
asyncio.run(tuner.propose(brief))
assert not {"scipy", "optuna"} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def bowl(names, chance):
    """A quadratic with a random optimum, unequal weights, and coupled neighbours."""
    optimum = [chance.uniform(0.1, 0.9) for _ in names]
    weights = [math.exp(chance.gauss(0, 1)) for _ in names]

    def loss(values):
        errors = [values[name] - best for name, best in zip(names, optimum, strict=True)]
        return sum(weight * (errors[i] + 0.3 * errors[i - 1]) ** 2 for i, weight in enumerate(weights))

    return loss


@pytest.mark.parametrize("size", [1, 8])
async def test_it_beats_random_search(size):
    names = ["LR", "DROPOUT", "INIT_STD", "MOMENTUM", "L2", "X", "CLIP_NORM", "AUG_NOISE"][:size]
    script = "".join(f"{name} = 0.5\n" for name in names)
    tuned, blind = [], []
    for seed in range(4):
        chance = random.Random(seed)
        loss = bowl(names, chance)
        baseline = loss(constants(script))
        tree = Tree(script, {name: {"min": 0, "max": 1} for name in names}, baseline, seed=seed)
        await tree.search(loss, 25)
        tuned.append(tree.best.metric / baseline)
        draws = [loss({name: chance.random() for name in names}) for _ in range(25)]
        blind.append(min(baseline, *draws) / baseline)
    assert max(tuned) < 1
    assert statistics.mean(tuned) < 0.5 * statistics.mean(blind)


async def test_a_long_run_finds_new_values_without_a_preflight_for_each_old_one():
    tree, tried, asked = Tree("LR = 0.1\n"), set(), []
    for number in range(1, 151):
        tree.attempts.append(Attempt(number, 0, "", "trusted", abs(number - 75) / 100, knobs={"LR": number / 1000}))

    async def objection(changes):
        asked.append(changes)

    for seed in range(60):
        brief = replace(tree.brief(), seed=seed, objection=objection, has_tried=lambda values: values["LR"] in tried)
        tried.add((await Tuner(tree.knobs).propose(brief)).knobs["LR"])

    assert len(tried) == len(asked) == 60


UNIT = {name: {"min": 0.0, "max": 1.0} for name in "XYZ"}
MIDDLE = "X = 0.5\nY = 0.5\nZ = 0.5\n"


async def test_an_ablation_puts_back_the_baselines_values_of_its_focus():
    tree = Tree()
    parent = tree.add("trusted", metric=0.5, LR=0.03, MOMENTUM=0.8, HIDDEN=128)
    proposal = await tree.grow(tree.brief("ablate", "LR, HIDDEN", parent))
    assert proposal.hypothesis == "LR 0.03 -> 0.1, HIDDEN 128 -> 64"
    with pytest.raises(ProposalFailed, match="a duplicate"):
        await tree.grow(tree.brief("ablate", "LR, HIDDEN", parent))


async def test_a_combination_adds_what_the_donors_branch_changed():
    tree = Tree()
    fork = tree.add("trusted", metric=0.9, MOMENTUM=0.8)
    donor, parent = tree.add("trusted", fork, 0.7, HIDDEN=128), tree.add("trusted", fork, 0.5, LR=0.03, MOMENTUM=0.7)
    proposal = await tree.grow(replace(tree.brief("combine", parent=parent), donor=tree.attempts[donor]))
    assert proposal.hypothesis == "HIDDEN 64 -> 128"


async def test_it_keeps_to_the_ranges_that_lessons_leave():
    tree = Tree(MIDDLE + "ACT = 'a'\n", {**UNIT, "ACT": {"choices": ["a", "b", "c"]}})
    narrowed = {"X": Narrowing(max=0.3), "Y": Narrowing(min=0.9), "ACT": Narrowing(choices=["a", "c"])}
    for _ in range(10):
        brief = replace(tree.brief(parent=tree.best.node), narrowed=narrowed)
        values = (await tree.grow(brief, lambda values: values["Y"] - values["X"])).knobs
        assert values["X"] <= 0.3 and values["Y"] >= 0.9 and values["ACT"] != "b"


async def test_proposals_in_flight_spread_out():
    tree = Tree(MIDDLE, UNIT, baseline=0.27)
    await tree.search(lambda values: sum((value - 0.2) ** 2 for value in values.values()), 6)
    points = []
    for _ in range(4):
        points.append((await Tuner(tree.knobs).propose(tree.brief(parent=tree.best.node))).knobs)
        tree.add("running", tree.best.node, **points[-1])
    assert min(math.dist(a.values(), b.values()) for a, b in combinations(points, 2)) > 0.03


@pytest.mark.parametrize("metrics", [(1.0, 1.0, 1.0), (1.7e308, -1.7e308, 0.0), (5e-324, 0.0, 1e-320), (None,) * 3])
@pytest.mark.filterwarnings("error")
async def test_odd_results_still_give_a_proposal(metrics):
    tree = Tree(MIDDLE, UNIT, baseline=metrics[0])
    for number, metric in enumerate(metrics):
        tree.add("dropped" if metric is None else "trusted", metric=metric, X=number / 10)
    assert all(0 <= value <= 1 for value in (await tree.grow(tree.brief())).knobs.values())


async def test_it_tells_a_model_what_matters_where_it_looks_and_what_crashes():
    tree = Tree(MIDDLE, UNIT, baseline=0.09)
    assert "cannot yet tell" in await Tuner(tree.knobs).state(tree.brief())
    await tree.search(lambda values: None if values["Z"] > 0.9 else (values["X"] - 0.2) ** 2, 16)
    for value in (0.93, 0.96, 0.99):
        tree.add("failed", Z=value)
    state = await Tuner(tree.knobs).state(tree.brief(parent=tree.best.node))
    assert re.search(r"by its estimate: X \((9\d|100)%\)\.\nLittle or no effect so far: [YZ], [YZ]\.", state)
    assert "would next try" in state and re.search(r"crashed, \d+ of them with Z over", state)


@pytest.mark.parametrize("status", ["running", "failed"])
async def test_it_proposes_before_any_result_is_in(status):
    tree = Tree()
    tree.attempts[0] = Attempt(0, None, "baseline", status, None)
    assert (await tree.grow(tree.brief("draft"))).changes
