"""What recognising another tool's project yields, and what the recognisers share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import overlay
from autosci.engine.project.source_text import LARGEST_EDITABLE
from autosci.engine.text import duration, one_line
from autosci.store.records import FORMAT_TITLES


@dataclass(frozen=True)
class Recognised:
    project: Path
    table: Mapping[str, Any]
    """What its `autosci.toml` would hold."""
    notes: Sequence[str] = ()
    """What the user should know before it starts."""

    def in_words(self, given: Mapping[str, Any]) -> list[str]:
        """What was recognised, and the main settings that follow from it, with the flags in `given` laid over them."""
        table = overlay(self.table, given)
        shown = {key: table.get(key) for key in ("run", "edit", "evaluate", "timeout")}
        shown["metric"] = [table.get("metric", {}).get(key) for key in ("name", "direction")]
        shown["reference"] = table.get("kernel", {}).get("reference")
        shown = {key: _shown(key, value) for key, value in shown.items() if value}
        lines = [f"  {key} = {one_line(value, 200)}" for key, value in shown.items() if value]
        return [f"Recognised as {FORMAT_TITLES[self.table['format']]}:", *lines, *self.notes]


def _shown(key: str, value: object) -> str:
    if key == "timeout" and isinstance(value, int | float):
        return duration(value)
    return ", ".join(map(str, filter(None, value))) if isinstance(value, list) else str(value)


def text_of(file: Path) -> str:
    """With LF line ends, however an editor has saved it."""
    try:
        with file.open("rb") as opened:
            content = opened.read(LARGEST_EDITABLE)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    return decoded(content).replace("\r\n", "\n").replace("\r", "\n")


def decoded(content: bytes) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.removeprefix(b"\xef\xbb\xbf").decode("cp1252", errors="replace")


def file_names_in(folder: Path) -> list[str]:
    """The names of the ordinary files directly in it."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_file() and not entry.name.startswith("."))
    except OSError:
        return []
