"""The user's editor, and what becomes of the text that it leaves."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from autosci.engine.api import AutosciError, Client, UsageError
from autosci.engine.api.text import decoded

T = TypeVar("T")


class Unsent:
    """A file or a folder under the state folder's `unsent/`."""

    def __init__(self, client: Client, name: str) -> None:
        self.path = client.home.root / "unsent" / name
        self.whereabouts = f"Your unsent edit is kept in {self.path}, and opens next time."

    def submit(self, send: Callable[[], T]) -> T:
        try:
            answer = send()
        except AutosciError as error:
            raise type(error)(f"{str(error).rstrip('.')}. {self.whereabouts}") from error
        self.discard()
        return answer

    def discard(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)


def run_editor(files: Iterable[Path]) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    command = f"{editor} {shlex.join(map(str, files))}"
    # Where standard output is a pipe, it is for the command's answer alone.
    if status := subprocess.call(command, shell=True, stdout=None if os.isatty(1) else 2):
        raise AutosciError(f"The editor ({editor}) ended with status {status}. $EDITOR chooses another.")


def read_text(file: Path) -> str:
    try:
        return decoded(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {file} as UTF-8 text: {error}.") from None
