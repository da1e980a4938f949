"""A patch's text in the user's editor. The draft stays on disk until the engine has accepted it."""

from pathlib import Path

from autosci.engine.api import AutosciError, Client, UsageError
from autosci.store.records import Patch
from autosci.tui.drafts import run_editor


class PatchDraft:
    def __init__(self, client: Client, patch: Patch) -> None:
        self._client, self._patch = client, patch
        self.file = client.home.root / "drafts" / f"{patch.id}.md"
        self.whereabouts = f"Your draft is kept in {self.file}, and opens next time."

    def edit(self) -> str:
        """Blocks while the editor is open."""
        if not self.file.exists():  # or it is from an earlier try, which was refused
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.write_text(self._patch.text, encoding="utf-8")
        run_editor([self.file])
        if (text := read_text(self.file)) == self._patch.text:
            self.file.unlink()
            raise UsageError(f"Nothing was changed, so {self._patch.id} still waits.")
        return text

    def approve(self, text: str) -> Patch:
        try:
            patch = self._client.approve_patch(self._patch.id, digest=self._patch.digest, text=text)
        except AutosciError as error:
            raise type(error)(f"{str(error).rstrip('.')}. {self.whereabouts}") from error
        self.file.unlink(missing_ok=True)
        return patch


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {file} as UTF-8 text: {error}.") from error
