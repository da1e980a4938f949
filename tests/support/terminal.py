"""Runs the UI on a real pseudo-terminal, and keeps every byte that it writes."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07]*\x07")
_TITLE = re.compile(r"\x1b\]2;([^\x07]*)\x07")
_STYLE_SETTINGS = ("NO_COLOR", "COLORTERM", "LC_ALL", "AUTOSCI_ASCII", "AUTOSCI_THEME", "COLUMNS", "LINES")


class Terminal:
    """It is not the program's controlling terminal, so closing it sends no SIGHUP."""

    def __init__(self, *arguments, env=None, program=("-m", "autosci.tui.cli")):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        environment = {name: value for name, value in os.environ.items() if name not in _STYLE_SETTINGS}
        environment |= {"TERM": "xterm-256color", "LANG": "C.UTF-8", **(env or {})}
        command = [sys.executable, "-P", *program, *arguments]
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
        os.close(slave)
        self.output = b""
        self._mark = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.vanish()

    def vanish(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def type(self, keys):
        """What `shows` looks at starts afresh."""
        self._mark = len(self.output)
        os.write(self._master, keys.encode())

    @property
    def titles(self):
        return _TITLE.findall(self.output.decode(errors="replace"))

    @property
    def bells(self):
        return _ESCAPES.sub("", self.output.decode(errors="replace")).count("\x07")

    def shows(self, text):
        self.until(lambda: text in _ESCAPES.sub("", self.output[self._mark :].decode(errors="replace")), text)

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None, "its exit")
        while self._read(0):
            pass
        return self.process.returncode

    def until(self, condition, what="the condition", patience=90):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain for {what}:\n{self.output[-3000:]!r}"
            if not self._read(0.05):
                time.sleep(0.01)

    def _read(self, timeout):
        if self._master is None or not select.select([self._master], [], [], timeout)[0]:
            return False
        try:
            chunk = os.read(self._master, 1 << 16)
        except OSError:  # the program has ended
            return False
        self.output += chunk
        return bool(chunk)
