"""The files and curves that a run has just used, so that its steps need not go to the store's thread for them."""

from collections import OrderedDict
from typing import TypeVar

from autosci.engine.cycle.state.files import files_of
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.project.source_text import Files
from autosci.store.records import Curves

K = TypeVar("K")
V = TypeVar("V")

_KEPT = 16


class Cache:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._files: OrderedDict[frozenset[tuple[str, str | None]], Files] = OrderedDict()
        """By content, since a human may rewrite a node."""
        self._curves: OrderedDict[int, Curves] = OrderedDict()

    async def files(self, node: int) -> Files:
        """All of a node's editable files. They are shared, so never change them."""
        run, version = self._ledger.tree.run.id, self._version(node)
        if (files := self._files.get(version)) is None:
            files = await self._ledger.store(lambda store: files_of(store, run, node))
        return _keep(self._files, version, files)

    async def changes(self, node: int) -> dict[str, bytes | None]:
        """How a node's files differ from the baseline's."""
        paths, files = [path for path, _ in self._version(node)], await self.files(node)
        return {path: files.get(path) for path in sorted(paths)}

    async def curves(self, execution: int) -> Curves:
        run = self._ledger.tree.run.id
        if (curves := self._curves.get(execution)) is None:
            curves = await self._ledger.store(lambda store: store.curves(run, execution))
        return _keep(self._curves, execution, curves)

    def keep_files(self, node: int, files: Files) -> None:
        _keep(self._files, self._version(node), files)

    def keep_curves(self, execution: int, curves: Curves) -> None:
        _keep(self._curves, execution, curves)

    def _version(self, node: int) -> frozenset[tuple[str, str | None]]:
        source = self._ledger.tree.sources.get(node)
        return frozenset(source.files.items() if source else ())


def _keep(kept: OrderedDict[K, V], key: K, value: V) -> V:
    kept[key] = value
    kept.move_to_end(key)
    if len(kept) > _KEPT:
        kept.popitem(last=False)
    return value
