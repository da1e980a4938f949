"""Random commands, restarts and kills, on a real engine. `support.rules` holds what must stay true."""

import os
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from autosci.engine.api import UsageError
from autosci.engine.api import commands as api
from autosci.store.records import BASELINE, UNSETTLED
from support.engine import eventually, kill_engine
from support.projects import make_project
from support.rules import Replay

# For a longer search: RULES_SEED=7 RULES_EXAMPLES=50 make test ARGS=tests/engine/cycle/test_rules.py
SEED, EXAMPLES = int(os.environ.get("RULES_SEED", 0)), int(os.environ.get("RULES_EXAMPLES", 5))
RESTARTS_IN_A_RUN = 1
"""Each takes seconds."""
LONGEST_STANDSTILL = 2

TRAIN = "sleep 0.05\necho val_loss: {}\n"
# Of six proposals, two are better than all before them, one crashes, one changes nothing, and two are worse.
AGENT = """\
case $((AUTOSCI_NODE % 6)) in
1 | 4) loss=$((900 - AUTOSCI_NODE)) ;;
2) loss="$AUTOSCI_NODE; exit 1" ;;
5) exit 0 ;;
*) loss=$((900 + AUTOSCI_NODE)) ;;
esac
printf 'sleep 0.05\\necho val_loss: %s\\n' "$loss" > train.sh
echo "change $AUTOSCI_NODE"
"""

# What the engine has done by a step is not up to the seed, so nodes are drawn by their place among those that fit.
places = st.integers(0, 11)
doubts = st.sampled_from(["veto", "prune", "overrule"])


class Broken(BaseException):
    """Passes Hypothesis by. It would run the example again, which differs, and then report only that."""


class Steering(RuleBasedStateMachine):
    def __init__(self, client, folder, done):
        super().__init__()
        self.client, self.folder, self.done = client, folder, done
        self.replay, self.run, self.restarts, self.written = Replay(), None, 0, count(1)
        self.still_steps = 0

    @initialize(workers=st.sampled_from([2, 1, 3]), review=st.booleans())
    def start(self, workers, review):
        project = make_project(self.folder, {"train.sh": TRAIN.format(900)}, run="sh train.sh", edit=["train.sh"])
        self.run = self.client.start(
            project, agent_command=AGENT, experiments=40, workers=workers, timeout="10m", deterministic=True
        ).id
        eventually(lambda: self.client.find(self.run).experiments >= 3)
        self.send("adjust", review=review)

    def send(self, command, *arguments, **options):
        """A refusal is a fair answer to a random command. Any other error is not."""
        with suppress(UsageError):
            getattr(self.client, command)(self.run, *arguments, **options)
            self.done[command] += 1
            print(f"{self.run}, after event {self.replay.number}: {command}", *arguments, options or "")

    def node(self, place, fits=lambda node: node.id > 0):
        """Counted from the newest, which the engine may be working on."""
        nodes = list(self.replay.nodes.values())
        nodes = [node for node in nodes if fits(node)] or nodes
        return nodes[-1 - place % len(nodes)].id

    @rule(now=st.booleans())
    def pause(self, now):
        self.send("pause", now=now)

    @rule()
    def resume(self):
        self.send("resume")

    def doubt(self, how, node):
        self.send("overrule", node, trust=False) if how == "overrule" else self.send(how, node)

    @rule(how=doubts, place=places)
    def doubt_a_node(self, how, place):
        self.doubt(how, self.node(place))

    @rule(how=doubts)
    def doubt_the_best(self, how):
        self.doubt(how, self.replay.run.best)

    @rule(how=doubts, place=places)
    def doubt_the_parent_of_unfinished_work(self, how, place):
        child = self.node(place, lambda node: node.parent and node.status in UNSETTLED)
        self.doubt(how, self.replay.nodes[child].parent or BASELINE)

    @rule(how=doubts, place=places)
    def write_and_then_doubt_the_parent(self, how, place):
        """The pause makes sure that the child is still waiting."""
        parent = self.node(place, lambda node: node.id and node.status == "trusted" and not node.pruned)
        self.send("pause")
        self.send("write", parent, {"train.sh": TRAIN.format(900.5 + next(self.written))}, "by hand")
        self.doubt(how, parent)
        self.send("resume")

    @rule(place=places)
    def restore(self, place):
        self.send("restore", self.node(place, lambda node: node.cut or node.status == "vetoed"))

    @rule(place=places)
    def trust(self, place):
        self.send("overrule", self.node(place, lambda node: node.status == "suspect"), trust=True)

    @rule(place=places)
    def pin(self, place):
        self.send("pin", self.node(place, lambda node: node.status in ("trusted", "failed")))

    @rule(place=places)
    def approve(self, place):
        self.send("approve", self.node(place, lambda node: node.status == "proposed"))

    @rule(place=places, is_better=st.booleans())
    def write(self, place, is_better):
        loss = 900.5 + next(self.written) * (-7 if is_better else 7)
        parent = self.node(place, lambda node: node.status in ("trusted", "failed"))
        self.send("write", parent, {"train.sh": TRAIN.format(loss)}, "by hand")

    @rule(more=st.sampled_from([4, 1, 0, -1]), workers=st.integers(1, 3))
    def adjust(self, more, workers):
        self.send("adjust", experiments=self.replay.run.experiments + more, workers=workers)

    @rule(review=st.booleans())
    def change_the_gate(self, review):
        self.send("adjust", review=review)

    @rule()
    def note(self):
        self.send("note", "Try something bolder.")

    @rule()
    def stop(self):
        self.send("stop")
        assert self.client.find(self.run).ended

    @rule()
    def restart(self):
        """Kills and clean stops take turns."""
        if self.restarts == RESTARTS_IN_A_RUN:
            return
        self.restarts += 1
        is_killed = self.done["kill"] <= self.done["restart"]
        self.done["kill" if is_killed else "restart"] += 1
        print(f"{self.run}, after event {self.replay.number}: the engine is {'killed' if is_killed else 'stopped'}")
        kill_engine(self.client) if is_killed else self.client.stop_engine()
        assert not self.client.find(self.run).live

    @invariant()
    def rules_hold(self):
        if self.run:
            # Leaves room for the engine to act on a command. No check depends on how far it gets.
            time.sleep(0.1 if self.replay.run and self.replay.run.state == "running" else 0)
            self.catch_up()
            self.end_standstill()

    def end_standstill(self):
        """Hypothesis leaves some rules out of each example, so a run might otherwise stand still to the last step."""
        run = self.replay.run
        self.still_steps = self.still_steps + 1 if run.state != "running" or run.waiting else 0
        if self.still_steps > LONGEST_STANDSTILL:
            self.still_steps = 0
            if run.ended:
                self.send("adjust", experiments=run.experiments + 10)
            self.send("resume")
            for item in self.replay.open_items.values():
                self.send("answer", item.id, item.choices[0])

    def catch_up(self):
        snapshot = self.client.snapshot(self.run)
        while self.replay.number < snapshot.event:
            events = self.client.send(api.GetEvents(run=self.run, after=self.replay.number)).events
            assert events, f"the snapshot is at event {snapshot.event}, and the store at {self.replay.number}"
            for event in events[: snapshot.event - self.replay.number]:
                self.replay.apply(event)
        self.replay.check_equals(snapshot)

    def teardown(self):
        try:
            if isinstance(error := sys.exception(), Exception) and not isinstance(error, HypothesisException):
                raise error
            if self.run:
                self.comes_to_an_end()
        except Exception as error:
            raise Broken(f"in {self.run}: {error}") from error

    def comes_to_an_end(self):
        """Whatever was done to it, a run that needs no approval finishes by itself."""
        if not self.done["kill"]:
            self.restart()
        self.client.adjust(self.run, review=False, experiments=self.client.find(self.run).experiments + 1)
        self.send("resume")
        eventually(lambda: not self.client.find(self.run).live)
        self.catch_up()
        assert self.replay.run.state == "finished", self.replay.run.stop_reason
        self.done["win"] += self.replay.run.wins


@pytest.mark.timeout(120 * EXAMPLES)
def test_no_sequence_of_commands_and_restarts_breaks_a_rule_of_the_tree(own_client, tmp_path):
    folders, done = (tmp_path / f"project-{number}" for number in count()), Counter()
    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=30,
        phases=[Phase.generate],  # shrinking needs runs that repeat exactly
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )

    run_state_machine_as_test(seed(SEED)(lambda: Steering(own_client, next(folders), done)), settings=options)

    assert done["win"] and done["kill"] and len(done) >= 8, f"too little was tried: {done}"
    assert "Traceback" not in own_client.home.engine_log.read_text()
