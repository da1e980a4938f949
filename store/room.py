"""Room on the disk: telling a lack of it from other errors, and holding some back for when it runs out."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE = 16 << 20
MARGIN = 8 << 20
"""Free beside a whole reserve, before a disk no longer counts as full."""
PIECE = 256 << 10

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def is_lack_of_room(error: BaseException) -> bool:
    """DuckDB passes on only the system's words, and not its number."""
    return any(words in str(error) for words in _NO_ROOM)


class Reserve:
    """A file that only takes up room. It is given up piece by piece: whatever filled the disk would take it all."""

    def __init__(self, database: Path) -> None:
        self._path = database.with_name(f"{database.name}.reserve")
        self.is_short = False
        """The disk was found full, and the reserve has not been whole since."""

    def restore(self) -> None:
        self.is_short = not self._grow(RESERVE + MARGIN - self._size(), keep=RESERVE)

    def has_room_beside(self, size: int) -> bool:
        return self._grow(size, keep=self._size())

    def release(self, size: int) -> bool:
        """Whether there was any to give. The last piece is for the start of the next engine."""
        self.is_short = True
        return self._shrink(max(PIECE, self._size() - size))

    def release_for_start(self) -> None:
        """Never all, since there may be further starts before there is room."""
        if not self.has_room_beside(PIECE // 4):
            self._shrink(max(self._size() // 2, self._size() - PIECE))

    def _size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:
            return 0

    def _shrink(self, size: int) -> bool:
        with suppress(OSError):
            if size < self._size():
                os.truncate(self._path, size)
                return True
        return False

    def _grow(self, more: int, keep: int) -> bool:
        """Only taking the room shows that a quota allows it. Asking first spares others a disk filled by the try."""
        before, more = self._size(), max(more, 1)
        try:
            disk = shutil.disk_usage(self._path.parent)
            if disk.total and disk.free < more:
                return False
            self._path.touch(mode=0o600)
            with self._path.open("r+b") as file:
                os.posix_fallocate(file.fileno(), before, more)
        except OSError as error:
            self._shrink(before)
            return not is_lack_of_room(error)  # a file system that cannot set room aside is not therefore full
        self._shrink(keep)
        return True
