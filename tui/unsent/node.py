"""A node's files, edited and not yet sent."""

import re
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.api import Client, UsageError
from autosci.tui.unsent.editor import Unsent, run_editor

_MOST_OPENED = 8
_LITTER = re.compile(r"[.#].*|.*(?:~|\.(?:bak|orig|save|swp|tmp))|__pycache__")


class UnsentFiles(Unsent):
    def __init__(self, client: Client, run: str, node: int) -> None:
        self._original = client.files(run, node)
        super().__init__(client, f"{client.find(run).id}-{node}")

    def edit(self) -> dict[str, str | None]:
        """Blocks while the editor is open, and returns what differs from the node's files."""
        for path, text in self._original.files.items():
            file = self.path / path
            if not file.resolve().is_relative_to(self.path.resolve()):
                raise UsageError(f"{path} is not a path inside the project.")
            if not file.exists():  # or it is from an earlier try, which was refused
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8")
        run_editor(self.path / path for path in (self._original.changed or list(self._original.files))[:_MOST_OPENED])
        changes = changes_in(self.path, {**dict.fromkeys(self._written_files()), **self._original.files})
        if not changes:
            self.discard()
            raise UsageError("Nothing was changed.")
        return changes

    def _written_files(self) -> list[str]:
        """With any that the user has added, but without an editor's swap and backup files."""
        paths = [file.relative_to(self.path) for file in self.path.rglob("*") if file.is_file()]
        return [path.as_posix() for path in paths if not any(_LITTER.fullmatch(part) for part in path.parts)]


def changes_in(folder: Path, originals: Mapping[str, str | None]) -> dict[str, str | None]:
    """The files in a folder that differ from these. One that the folder lacks is left as it is."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    changes: dict[str, str | None] = {}
    for path, original in originals.items():
        try:
            text = (folder / path).read_text(encoding="utf-8-sig") if (folder / path).is_file() else original
        except (OSError, UnicodeDecodeError) as error:
            raise UsageError(f"Cannot read {folder / path} as UTF-8 text: {error}.") from error
        if text != original:
            changes[path] = text
    return changes
