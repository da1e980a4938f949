"""A job's output on its way to the disk."""

import os
from contextlib import suppress

_MOST_WAITING = 4 << 20
_TAIL = 4000


class LogFile:
    """What a full disk refuses waits in memory, up to a point. No error is raised: the deadline must still hold."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.waiting = b""
        self.error: OSError | None = None
        """The last, even if all was written later."""
        self.has_gap = False
        self.tail = b""

    def write(self, data: bytes) -> None:
        self.tail = self.tail[-_TAIL:] + data[-_TAIL:]
        if len(self.waiting) > _MOST_WAITING:
            self.has_gap = True
        else:
            self.waiting += data
        self.flush()

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._file)

    def flush(self) -> None:
        try:
            while self.waiting:
                self.waiting = self.waiting[os.write(self._file, self.waiting) :]
        except OSError as error:
            self.error = error


class Stream:
    """Copies output to files, replacing keys even where one is split between two reads."""

    def __init__(self, files: list[LogFile], names_by_secret: dict[str, str]) -> None:
        self._files = files
        self._secrets = {os.fsencode(value): os.fsencode(f"<{name}>") for value, name in names_by_secret.items()}
        self._held = b""

    def write(self, chunk: bytes) -> None:
        data = self._held + chunk
        for secret, name in self._secrets.items():
            data = data.replace(secret, name)
        cut = len(data) - max((_started(secret, data) for secret in self._secrets), default=0)
        self._held = data[cut:]
        self._put(data[:cut])

    def close(self) -> None:
        self._put(self._held)

    def _put(self, data: bytes) -> None:
        for file in self._files:
            file.write(data)


def _started(secret: bytes, data: bytes) -> int:
    """How many bytes at the end of `data` could be the start of `secret`."""
    start = max(0, len(data) - len(secret) + 1)
    while (start := data.find(secret[:1], start)) >= 0:
        if secret.startswith(data[start:]):
            return len(data) - start
        start += 1
    return 0
