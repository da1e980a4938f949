"""Which nodes of the tree are listed, and in what order, given the folds and the filter."""

from collections.abc import Callable

from autosci.store.records import BASELINE, Node
from autosci.tui.state.run_model import RunModel

FILTERS: dict[str, Callable[[Node], bool] | None] = {
    "all nodes": None,
    "confirmed wins": lambda node: node.confirmed,
    "trusted": lambda node: node.status == "trusted" and not node.pruned,
    "under way": lambda node: node.status in ("proposing", "proposed", "running", "judging"),
    "suspect": lambda node: node.status == "suspect",
    "failed or rejected": lambda node: node.status in ("failed", "rejected"),
    "vetoed or pruned": lambda node: node.status == "vetoed" or node.pruned,
}


class Outline:
    def __init__(self, model: RunModel) -> None:
        self.model = model
        self.folded: set[int] = set()
        self.filter: Callable[[Node], bool] | None = None
        self.rows: list[int] = []
        self._shown: set[int] | None = None
        """Under a filter: the nodes that match, and their ancestors."""
        self._matching: set[int] = set()
        self._known = 0
        self.rebuild()

    @property
    def filter_name(self) -> str:
        return next(name for name, keep in FILTERS.items() if keep is self.filter)

    def rebuild(self) -> None:
        nodes = self.model.nodes
        self._known, self._shown = len(nodes), None
        if self.filter:
            self._matching = {node.id for node in nodes if self.filter(node)}
            self._shown = {BASELINE, *self._matching}
            for node in reversed(nodes):
                if node.id in self._shown and node.parent is not None:
                    self._shown.add(node.parent)
        self.rows, pending = [], [BASELINE] if nodes else []
        while pending:
            self.rows.append(number := pending.pop())
            if number not in self.folded:
                pending += reversed(self.children(number))

    def update(self, changed: set[int]) -> None:
        """Without a filter, this costs little however large the tree is."""
        nodes = self.model.nodes
        if self.filter and self.rows:
            if any(self.filter(nodes[number]) != (number in self._matching) for number in changed):
                self.rebuild()
        elif not self.rows or len(nodes) - self._known > len(self.rows) // 10 + 20:
            self.rebuild()
        else:
            for node in nodes[self._known :]:
                self._insert(node)
        self._known = len(nodes)

    def children(self, node: int) -> list[int]:
        children = self.model.children.get(node, [])
        return children if self._shown is None else [child for child in children if child in self._shown]

    def is_last_child(self, node: Node) -> bool:
        siblings = reversed(self.model.children[node.parent or BASELINE])
        return node.id == next((other for other in siblings if self._shown is None or other in self._shown), None)

    def is_context(self, node: int) -> bool:
        """It is listed only because a descendant matches the filter."""
        return self._shown is not None and node not in self._matching

    def reveal(self, node: int) -> None:
        hiding = self.folded & {above.id for above in self.model.lineage(self.model.nodes[node].parent)}
        filtered_out = self._shown is not None and node not in self._shown
        if hiding or filtered_out:
            self.folded -= hiding
            self.filter = None if filtered_out else self.filter
            self.rebuild()

    def row_of(self, node: int) -> int:
        """Of the node, or else of its nearest listed ancestor."""
        listed = BASELINE
        for step in reversed(list(self.model.lineage(node))):
            if self._shown is not None and step.id not in self._shown:
                break
            listed = step.id
            if listed in self.folded:
                break
        return self.rows.index(listed) if self.rows else 0

    def _insert(self, node: Node) -> None:
        """After the last listed descendant of its parent."""
        if node.parent is None or any(above.id in self.folded for above in self.model.lineage(node.parent)):
            return
        last = node.parent
        while last not in self.folded:
            earlier = next((child for child in reversed(self.model.children.get(last, [])) if child < node.id), None)
            if earlier is None:
                break
            last = earlier
        self.rows.insert(self.rows.index(last) + 1, node.id)
