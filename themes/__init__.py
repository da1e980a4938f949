"""Colour themes, as data files: the bundled ones, and the user's own."""

import difflib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

DEFAULT = "dark"
TERMINAL = "terminal"

BUNDLED = Path(__file__).parent
_HUES = "black|red|green|yellow|blue|magenta|cyan|white"
_COLOR = re.compile(rf"#[0-9a-fA-F]{{6}}|default|(bright_)?({_HUES})")


class ThemeError(Exception):
    """The message is for the user."""


@dataclass(frozen=True)
class Theme:
    name: str
    dark: bool
    colors: dict[str, str]

    @property
    def is_native(self) -> bool:
        """It keeps the terminal's own background and colours."""
        return not self.colors["background"].startswith("#")


def theme_files(user_folder: Path) -> dict[str, Path]:
    return {file.stem: file for folder in (BUNDLED, user_folder) for file in sorted(folder.glob("*.toml"))}


def load_theme(name: str, user_folder: Path) -> Theme:
    """A theme may leave colours out. They come from the bundled theme that it `extends`."""
    files = theme_files(user_folder)
    if name not in files:
        raise ThemeError(f'There is no theme "{name}". The themes are: {", ".join(files)}.')
    table = _read(files[name])
    base_name = table.get("extends", DEFAULT if table.get("dark", True) else "light")
    if base_name not in [file.stem for file in BUNDLED.glob("*.toml")]:
        raise ThemeError(f"{name}.toml: extends must name a bundled theme, such as dark or light.")
    base = _read(BUNDLED / f"{base_name}.toml")
    own, defaults, dark = table.get("colors"), base["colors"], table.get("dark", base["dark"])
    assert isinstance(defaults, dict)
    if unknown := set(table) - {"extends", "dark", "colors"}:
        raise ThemeError(f"{name}.toml: unknown key {min(unknown)}. Colours go under [colors].")
    if not isinstance(own, dict) or not isinstance(dark, bool):
        raise ThemeError(f"{name}.toml needs a [colors] table, and dark must be true or false.")
    for role, color in own.items():
        if role not in defaults:
            nearest = difflib.get_close_matches(role, defaults, n=1) or defaults
            raise ThemeError(f"{name}.toml: unknown colour {role}. Did you mean {' or '.join(nearest)}?")
        if not isinstance(color, str) or not _COLOR.fullmatch(color):
            raise ThemeError(f'{name}.toml: {role} must be like "#7aa7f7", or a terminal colour like "blue".')
    return Theme(name, dark, defaults | own)


def _read(file: Path) -> dict[str, object]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ThemeError(f"Cannot read the theme {file.name}: {error}.") from error
