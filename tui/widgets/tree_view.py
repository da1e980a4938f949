"""The experiment tree."""

from autosci.store.records import Node
from autosci.tui.state.outline import Outline
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import nodes
from autosci.tui.views.lines import Line, spread, styled
from autosci.tui.widgets.rows import Rows


class TreeView(Rows):
    when_empty = "No nodes yet."

    def __init__(self, model: RunModel) -> None:
        super().__init__("tree", "Experiments")
        self.outline = Outline(model)
        self.following = model.run.live
        """The cursor goes to whatever is newest, until the user moves it."""
        self.marked: int | None = None
        self._path: set[int] = set()
        self._path_end: int | None = None
        self.cursor = self.outline.row_of(self._newest() if self.following else model.run.best)

    @property
    def model(self) -> RunModel:
        return self.outline.model

    @property
    def selected(self) -> Node | None:
        rows = self.outline.rows
        return self.model.nodes[rows[min(self.cursor, len(rows) - 1)]] if rows else None

    def show(self, model: RunModel) -> None:
        node, old = self.selected, self.outline
        self.outline, self._path_end = Outline(model), None
        self.outline.folded, self.outline.filter = old.folded, old.filter
        self.rearrange(node.id if node and node.id < len(model.nodes) else self._newest())

    def update(self, changed: set[int]) -> None:
        node, rows = self.selected, self.outline.rows
        self.outline.update(changed)
        wanted = self._newest() if self.following else node.id if node else 0
        if self.outline.rows[self.cursor : self.cursor + 1] != [wanted]:
            row = self.outline.row_of(wanted)
            if not self.following and rows:
                self.top += row - self.cursor  # rows that appear above must not move what the user is reading
            self.cursor = row
        self.redraw()

    def rearrange(self, node: int | None = None) -> None:
        """After a change of folds or filter. The cursor goes to `node`, or stays on its own."""
        node = node if node is not None or not self.selected else self.selected.id
        self.outline.rebuild()
        super().go_to_row(self.outline.row_of(node or 0))

    def go_to_node(self, node: int) -> None:
        if node < len(self.model.nodes):
            self.outline.reveal(node)
            self.go_to_row(self.outline.row_of(node))

    def go_to_row(self, index: int) -> None:
        self.following = False
        super().go_to_row(index)

    def move_sideways(self, direction: int) -> None:
        if (node := self.selected) is None:
            return
        folded, children = self.outline.folded, self.outline.children(node.id)
        self.following = False
        if children and (node.id in folded) == (direction > 0):
            folded ^= {node.id}
            self.rearrange()
        elif direction > 0 and children:
            self.go_to_node(children[0])
        elif direction < 0 and node.parent is not None:
            self.go_to_node(node.parent)

    def toggle_all_folds(self) -> None:
        """Folds all that lies off the path to the best, or unfolds everything."""
        parents = {parent for parent, children in self.model.children.items() if children}
        self.outline.folded = set() if self.outline.folded else parents - self._path_to_best()
        self.rearrange()

    async def find(self, needle: str, direction: int) -> bool:
        """By age, and inside folds too."""
        self.needle, everything, start = needle, self.model.nodes, self.selected.id if self.selected else 0
        order = (everything[(start + direction * step) % len(everything)] for step in range(1, len(everything) + 1))
        found = next((node for node in order if nodes.matches(node, needle)), None)
        self.go_to_node(found.id if found else start)
        return found is not None

    def count(self) -> int:
        return len(self.outline.rows)

    def copyable(self) -> str:
        return self.selected.hypothesis if self.selected else ""

    def row(self, index: int, width: int) -> Line:
        model, node = self.model, self.model.nodes[self.outline.rows[index]]
        on_path = node.id in self._path_to_best()
        hidden = len(self.outline.children(node.id)) if node.id in self.outline.folded else 0
        left: Line = [
            *self._guides(node, max(2, width // 10)),
            nodes.glyph(model.run, node),
            (f" {node.id} ", "accent bold" if on_path else "dim"),
            *([(f"▸{hidden} ", "info")] if hidden else []),
            *nodes.badges(model, node, self.marked),
            *nodes.story(node, "bold" if on_path else ""),
        ]
        line = spread(left, nodes.result_columns(model, node), width)
        return styled(line, "dim") if node.pruned or self.outline.is_context(node.id) else line

    def _guides(self, node: Node, most: int) -> Line:
        """Only the nearest levels of a deep node are drawn, so that its text stays in view."""
        guides: Line = []
        for step in self.model.lineage(node.id):
            if step.parent is None:
                break
            if len(guides) == most:
                guides[0] = ("… ", "border")
                break
            last = self.outline.is_last_child(step)
            if step is node:
                guides.append(("└─" if last else "├─", "accent" if node.id in self._path else "border"))
            else:
                guides.insert(0, ("  " if last else "│ ", "border"))
        return guides

    def _path_to_best(self) -> set[int]:
        if self._path_end != self.model.run.best:
            self._path_end = self.model.run.best
            self._path = {node.id for node in self.model.lineage(self._path_end)}
        return self._path

    def _newest(self) -> int:
        """What has waited longest for the user, or else the latest node."""
        waiting = [item.node for item in self.model.inbox.values() if item.kind == "approval" and item.node]
        return min(waiting, default=max(0, len(self.model.nodes) - 1))
