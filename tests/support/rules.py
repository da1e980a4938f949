"""Replays a run's events as a client would, and checks the rules of the tree at each of them."""

from autosci.store.records import BASELINE, UNSETTLED

_DOUBTED = ("vetoed", "suspect")


class Replay:
    def __init__(self):
        self.number, self.run = 0, None
        self.nodes, self.executions, self.inbox = {}, {}, {}

    @property
    def running(self):
        return [execution for execution in self.executions.values() if execution.outcome is None]

    def apply(self, event):
        assert event.number == self.number + 1, "event numbers have a gap"
        for execution in event.executions:
            if known := self.executions.get(execution.id):
                assert known.outcome is None or known == execution, f"a finished execution changed: {execution}"
            else:
                self._check_may_start(execution)
            self.executions[execution.id] = execution
        for node in event.nodes:
            if known := self.nodes.get(node.id):
                assert (known.parent, known.operation) == (node.parent, node.operation)
            else:
                assert node.id == len(self.nodes), "nodes are numbered in order"
                assert node.parent in self.nodes or node.id == BASELINE, "a parent precedes its children"
            self.nodes[node.id] = node
        self.inbox = {item.id: item for item in [*self.inbox.values(), *event.inbox]}
        self.number, self.run = event.number, event.run
        self._check_tree()

    def check_equals(self, snapshot):
        assert snapshot.event == self.number
        assert snapshot.run == self.run
        assert snapshot.nodes == list(self.nodes.values())
        assert {item.id: item for item in snapshot.inbox if not item.closed_at} == self.open_items
        assert sorted(snapshot.running, key=lambda execution: execution.id) == self.running

    @property
    def open_items(self):
        return {number: item for number, item in self.inbox.items() if not item.closed_at}

    def _lineage(self, number):
        while number is not None:
            yield self.nodes[number]
            number = self.nodes[number].parent

    def _doubt_about(self, number):
        """The nearest vetoed or suspect node that it is built on. A human's trust overrides what lies above."""
        for node in self._lineage(number):
            if node.status in (*_DOUBTED, "trusted"):
                return node if node.status in _DOUBTED else None
        return None

    def _tried(self):
        return {execution.node for execution in self.executions.values()} - {BASELINE}

    def _check_may_start(self, execution):
        node, settings = self.nodes[execution.node], self.run.settings
        where = f"node {node.id} started at event {self.number + 1}"
        assert self.run.state == "running", f"{where}, in a run that is {self.run.state}"
        assert not node.pruned, f"{where}, though it is pruned"
        assert not (doubt := self._doubt_about(node.id)), f"{where}, though node {doubt.id} is {doubt.status}"
        assert len(self.running) < settings.workers, f"{where}, with no free worker"
        seeds = [other.seed for other in self.executions.values() if other.node == node.id and other.conclusive]
        assert execution.seed not in seeds, f"{where}, with a seed for which it has a result"
        waiting = [item.node for item in self.open_items.values() if item.kind == "approval"]
        assert node.id not in waiting, f"{where}, without approval"
        if node.id not in {BASELINE, *self._tried()}:
            assert len(self._tried()) < settings.budget.experiments, f"{where}, beyond the budget"

    def _check_tree(self):
        run, where = self.run, f"at event {self.number}"
        best = self.nodes[run.best]
        assert best.id == BASELINE or (best.status == "trusted" and best.confirmed and not best.pruned), (where, best)
        assert (run.experiments, run.executions) == (len(self._tried()), len(self.executions)), where
        assert run.waiting == len(self.open_items), where
        assert run.state != "failed", (where, run.stop_reason)
        for node in self.nodes.values():
            assert node.pruned == any(above.cut for above in self._lineage(node.id)), (where, node)
            assert node.status == "trusted" or not node.confirmed, (where, node)
        if run.pinned is not None:
            assert not self.nodes[run.pinned].pruned and not self._doubt_about(run.pinned), where
        if run.ended:
            assert not self.running, where
            assert not [node for node in self.nodes.values() if node.status in UNSETTLED - {"judging"}], where
