"""The rows that were written or asked for last. `functools.lru_cache` can neither be filled nor bounded in bytes."""

from collections import OrderedDict
from collections.abc import Hashable

from autosci.store.journal import Row

_ROW_OVERHEAD = 400


class RowCache:
    def __init__(self, capacity: int) -> None:
        """`capacity` is in bytes."""
        self._rows: OrderedDict[Hashable, Row] = OrderedDict()
        self._capacity, self._size = capacity, 0

    def get(self, key: Hashable) -> Row | None:
        if row := self._rows.get(key):
            self._rows.move_to_end(key)
        return row

    def put(self, key: Hashable, row: Row) -> None:
        if replaced := self._rows.pop(key, None):
            self._size -= _size_of(replaced)
        if _size_of(row) <= self._capacity:
            self._rows[key] = row
            self._size += _size_of(row)
        while self._size > self._capacity:
            self._size -= _size_of(self._rows.popitem(last=False)[1])

    def clear(self) -> None:
        self._rows.clear()
        self._size = 0


def _size_of(row: Row) -> int:
    return len(row[-1]) + _ROW_OVERHEAD
