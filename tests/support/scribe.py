"""Writes a run into a store as the engine would, but by a clock that the writer moves."""

from datetime import timedelta

from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.project.changes.diffs import readable_diff
from autosci.store.database import Attachments, digest_of
from autosci.store.records import Event, Execution, Handle, History, Node, Protection, Setup, Source, Spend, Verdict

SCRIPT = "train.py"
_SEEDS = [1337, 52001, 90417, 33862]
_PROTECTION = Protection(sandbox="bubblewrap", metric="sealed")


class Scribe:
    """Statuses, the best, the gain and the inbox follow from the records, through the engine's own Tree."""

    def __init__(self, store, home, start, script, run, **setup):
        self._store, self.clock, self._events = store, start, 0
        self._scripts = {0: script}
        run = run.but(id=store.new_run_id(), created_at=start, updated_at=start)
        self._folder = RunFolder(home.runs / run.id)
        setup = Setup(editable={SCRIPT: digest_of(script.encode())}, **setup)
        self.tree = Tree(History(event=0, run=run, setup=setup, nodes=[], inbox=[]))
        self.commit(
            "run_started",
            f"started on {run.project}, with the {run.settings.proposer_name} proposer",
            Attachments(setup=setup, blobs=[script.encode()]),
            by_human=True,
            nodes=[Node(id=0, parent=None, operation="baseline", hypothesis="baseline", created_at=start)],
            sources=[Source(node=0, files={}, fingerprint="0", proposer="baseline")],
        )

    def wait(self, seconds):
        self.clock += timedelta(seconds=seconds)

    def commit(self, kind, text="", attachments=None, *, run=None, spend=None, **records):
        current = self.tree.run
        fields = {"seconds": current.seconds_at(self.clock), "updated_at": self.clock, **(run or {})}
        if spend:
            spender = self.tree.nodes[records["node"]]
            fields["spend"], records["nodes"] = current.spend + spend, [spender.but(spend=spender.spend + spend)]
        self._events += 1
        event = Event(number=self._events, kind=kind, text=text, at=self.clock, run=current.but(**fields), **records)
        self._store.commit(self.tree.apply(event), attachments or Attachments())

    def target(self, parent, **fields):
        """Returns the new node's number."""
        node = Node(id=len(self.tree.nodes), parent=parent, created_at=self.clock, protection=_PROTECTION, **fields)
        self._scripts[node.id] = self._scripts[parent]
        self.commit("node_targeted", node=node.id, nodes=[node])
        return node.id

    def propose(self, node, hypothesis, replacements):
        before = script = self._scripts[node]
        for old, new in replacements.items():
            assert old in script, old
            script = self._scripts[node] = script.replace(old, new)
        diff = readable_diff({SCRIPT: before.encode()}, {SCRIPT: script.encode()}).split("\n")[2:]
        settings, digest = self.tree.run.settings, digest_of(script.encode())
        source = Source(node=node, files={SCRIPT: digest}, fingerprint=digest, proposer=settings.proposer_name)
        changed = "\n".join(line for line in diff if line.startswith(("+", "-")))
        self.commit(
            "node_proposed",
            f"node {node} proposed: {hypothesis}",
            Attachments(blobs=[script.encode()], changed_lines={node: changed}),
            node=node,
            nodes=[self.tree.nodes[node].but(hypothesis=hypothesis)],
            sources=[source.but(model=settings.model, skill_version="1" if settings.model else None)],
        )

    def call(self, call):
        self.wait(call.seconds)
        spend = Spend(usd=call.usd, tokens=call.input_tokens + call.output_tokens)
        self.commit("model_called", "", Attachments(calls=[call.but(at=self.clock)]), node=call.node, spend=spend)

    def execute(self, node, draw, seconds, log, curves, **result):
        """Draw 0 is the screen."""
        purpose = "confirm" if draw else "screen"
        number = self.tree.run.executions + 1
        handle = Handle(backend="local", key=f"runs/{self.tree.run.id}/executions/{number}")
        started = Execution(
            id=number, node=node, purpose=purpose, draw=draw, seed=_SEEDS[draw], handle=handle, started_at=self.clock
        )
        started = started.but(protection=_PROTECTION)
        self.commit("execution_started", node=node, executions=[started])
        self._folder.execution(number).mkdir(parents=True)
        self._folder.log(number).write_text(log)
        self.wait(seconds)
        ended = started.but(seconds=seconds, **result)
        metric = self.tree.run.settings.metric.name
        self.commit(
            "execution_ended",
            "" if purpose == "screen" else f"node {node} repeated: {metric} {ended.metric:.5g}",
            Attachments(curves={number: curves}),
            node=node,
            executions=[ended],
            spend=Spend(gpu_hours=seconds / 3600),
        )

    def rule(self, node, judge, decision, text, **fields):
        verdict = Verdict(node=node, judge=judge, decision=decision, at=self.clock, protection=_PROTECTION, **fields)
        self.commit("node_judged", text, node=node, by_human=judge == "human", verdicts=[verdict])

    def end(self, state, reason):
        headline = reason.partition("\n")[0]
        self.commit("run_ended", f"{state}: {headline}", run={"state": state, "stop_reason": reason})
