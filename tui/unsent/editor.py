"""The user's editor, and the text that it leaves."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.text import decoded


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
