"""The user's choices for the UI, from `ui.toml` in their configuration folder, and what the terminal can show."""

import json
import os
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from autosci import themes


@dataclass(frozen=True)
class Preferences:
    theme: str = themes.DEFAULT
    ascii: bool = False
    bell: bool = True
    problem: str | None = None
    """Why the file was not used."""


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "autosci-tui"


def themes_folder() -> Path:
    return config_folder() / "themes"


def load_preferences() -> Preferences:
    file, problem = config_folder() / "ui.toml", None
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        for key, value in table.items():
            if not isinstance(value, {"theme": str, "ascii": bool, "bell": bool}.get(key, ())):
                raise ValueError(f'{key} is wrong. The keys are theme = "NAME", and ascii and bell = true or false')
    except (OSError, ValueError) as error:
        table, problem = {}, f"{file} was not used: {error}."
    theme = os.environ.get("AUTOSCI_THEME") or table.get("theme") or _theme_for_terminal()
    ascii_only = os.environ.get("AUTOSCI_ASCII", "0") not in ("", "0") or table.get("ascii", not _speaks_utf8())
    return Preferences(
        themes.TERMINAL if "NO_COLOR" in os.environ else theme, ascii_only, table.get("bell", True), problem
    )


def save_theme(name: str) -> None:
    """Changes that one line, and keeps the user's others."""
    file = config_folder() / "ui.toml"
    file.parent.mkdir(parents=True, exist_ok=True)
    others = re.sub(r"(?m)^\s*theme\s*=.*\n?", "", file.read_text(encoding="utf-8-sig")) if file.exists() else ""
    file.write_text(f"theme = {json.dumps(name, ensure_ascii=False)}\n{others}", encoding="utf-8")


def _theme_for_terminal() -> str:
    """With 16 colours, the shades of a theme would collapse into one another."""
    terminal = os.environ.get("TERM", "")
    rich = os.environ.get("COLORTERM") in ("truecolor", "24bit") or terminal.endswith(("256color", "kitty"))
    return themes.DEFAULT if rich else themes.TERMINAL


def _speaks_utf8() -> bool:
    # Python uses UTF-8 in the C locale too, so an explicit LC_ALL=C has to be read here.
    encoding = getattr(sys.__stdout__, "encoding", None) or ""
    return encoding.lower().startswith("utf") and os.environ.get("LC_ALL") not in ("C", "POSIX")
