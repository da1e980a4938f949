"""One text, edited and not yet sent: a skill, a patch or a page of memory."""

from collections.abc import Callable

from autosci.engine.api import Client, UsageError
from autosci.engine.api.commands.skills import SkillChange
from autosci.store.records import Patch, SkillReport
from autosci.tui.unsent.editor import Unsent, read_text, run_editor


class UnsentText(Unsent):
    def __init__(self, client: Client, name: str, original: str) -> None:
        super().__init__(client, f"{name}.md")
        self._original = original

    def edit(self, if_unchanged: str | None = "Nothing was changed.") -> str:
        """Blocks while the editor is open. With `if_unchanged`, the text as it was is an error."""
        if not self.path.exists():  # or it is from an earlier try, which was refused
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(self._original, encoding="utf-8")
        run_editor([self.path])
        if (text := read_text(self.path)) == self._original and if_unchanged:
            self.discard()
            raise UsageError(if_unchanged)
        return text


class EditedPatch:
    """The user confirms between the edit and the approval."""

    def __init__(self, client: Client, patch: Patch) -> None:
        self._client, self._patch, self._unsent = client, patch, UnsentText(client, patch.id, patch.text)
        self.whereabouts = self._unsent.whereabouts

    def edit(self) -> str:
        return self._unsent.edit(f"Nothing was changed, so {self._patch.id} still waits.")

    def approve(self, text: str) -> Patch:
        patch = self._patch
        return self._unsent.submit(lambda: self._client.patches.approve(patch.id, digest=patch.digest, text=text))


def edit_in_editor(client: Client, skill: SkillReport, send: Callable[[str], SkillChange]) -> SkillChange:
    unsent = UnsentText(client, f"{skill.name}-{skill.version}", skill.text)
    text = unsent.edit()
    return unsent.submit(lambda: send(text))
