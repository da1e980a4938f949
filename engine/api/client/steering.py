"""The client's methods that change a run."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.client.channel import Channel
from autosci.engine.api.replies import Receipt


class Steering(Channel):
    def pause(self, run: str, *, now: bool = False) -> Receipt:
        """Starts no more work. Experiments in flight finish, unless `now` stops them, to start again on resume."""
        return self.send(commands.Pause(run=run, now=now))

    def resume(self, run: str, *, holdout_again: bool = False, **settings: Any) -> Receipt:
        """Continues a run, with `settings` as for `adjust`.

        One that is not merely paused takes this process's environment.
        """
        receipt = self.send(
            commands.Resume(run=run, settings=settings, holdout_again=holdout_again, environment=dict(os.environ))
        )
        self.notices.check_logout()
        return receipt

    def stop(self, run: str) -> Receipt:
        """Ends a run, and returns once its processes are gone."""
        return self.send(commands.Stop(run=run))

    def adjust(self, run: str, **settings: Any) -> Receipt:
        """Changes the budget, `workers`, `review` or `veto_window` of a run. None lifts a limit; "+20" raises it."""
        return self.send(commands.Adjust(run=run, settings=settings))

    def cards(
        self, run: str, *, give_back: Iterable[int | str] = (), add: Iterable[int | str] = (), now: bool = False
    ) -> Receipt:
        """Changes the GPUs that a run may use. An experiment on a card that is given back finishes, unless `now`."""
        return self.send(commands.ChangeCards(run=run, give_back=[*map(str, give_back)], add=[*map(str, add)], now=now))

    def note(self, run: str, text: str) -> Receipt:
        """Leaves words for the proposer."""
        return self.send(commands.AddNote(run=run, text=text))

    def label(
        self,
        run: str,
        *,
        name: str | None = None,
        tags: list[str] | None = None,
        comment: str | None = None,
        archived: bool | None = None,
    ) -> Receipt:
        """What is left out stays as it is. An `archived` run is hidden from the lists."""
        return self.send(commands.Label(run=run, name=name, tags=tags, comment=comment, archived=archived))

    def delete(self, run: str) -> Receipt:
        """Removes a run that has ended, with its logs, for good."""
        return self.send(commands.Delete(run=run))

    def answer(self, run: str, item: int, choice: str, reason: str = "") -> Receipt:
        """Closes an inbox item with one of its `choices`."""
        return self.send(commands.Answer(run=run, item=item, choice=choice, reason=reason))

    def approve(self, run: str, node: int) -> Receipt:
        """Lets a waiting proposal run."""
        return self.send(commands.Approve(run=run, node=node))

    def veto(self, run: str, node: int, reason: str = "") -> Receipt:
        """Stops a node, or strikes a finished one. Its descendants lose trust, and the proposer sees the reason."""
        return self.send(commands.Veto(run=run, node=node, reason=reason))

    def prune(self, run: str, node: int) -> Receipt:
        """Takes a node and its descendants out of the search."""
        return self.send(commands.Prune(run=run, node=node))

    def restore(self, run: str, node: int) -> Receipt:
        """Undoes a veto or a prune."""
        return self.send(commands.Restore(run=run, node=node))

    def overrule(self, run: str, node: int, *, trust: bool, reason: str = "") -> Receipt:
        """Replaces the judge's verdict with yours. A node must still win on fresh seeds to become the best."""
        return self.send(commands.Overrule(run=run, node=node, trust=trust, reason=reason))

    def pin(self, run: str, node: int | None) -> Receipt:
        """Makes a node the next parent. None leaves the choice to the policy again."""
        return self.send(commands.Pin(run=run, node=node))

    def keep(self, run: str, node: int, *, keep: bool = True) -> Receipt:
        """Keeps a node's artifacts, or lets them go."""
        return self.send(commands.Keep(run=run, node=node, keep=keep))

    def rewrite(self, run: str, node: int, files: Mapping[str, str | None], hypothesis: str = "") -> Receipt:
        """Replaces files in a proposal that has not run. None deletes a file."""
        return self.send(commands.Rewrite(run=run, node=node, files=dict(files), hypothesis=hypothesis))

    def write(self, run: str, parent: int, files: Mapping[str, str | None], hypothesis: str) -> Receipt:
        """Adds a node of your own: the parent with these files replaced. The receipt has its number.

        It needs no approval, but is checked, judged and counted like any other.
        """
        return self.send(commands.Write(run=run, parent=parent, files=dict(files), hypothesis=hypothesis))

    def add_lesson(self, run: str, text: str, evidence: Iterable[int] = ()) -> Receipt:
        """Adds a pinned lesson. The receipt has its number."""
        return self.send(commands.ChangeLesson(run=run, verb="add", text=text, evidence=list(evidence)))

    def edit_lesson(self, run: str, lesson: int, text: str) -> Receipt:
        """Replaces a lesson's words with yours."""
        return self.send(commands.ChangeLesson(run=run, verb="edit", lesson=lesson, text=text))

    def pin_lesson(self, run: str, lesson: int, *, pinned: bool = True) -> Receipt:
        """A pinned lesson is established, whatever the evidence."""
        return self.send(commands.ChangeLesson(run=run, verb="pin" if pinned else "unpin", lesson=lesson))

    def reject_lesson(self, run: str, lesson: int) -> Receipt:
        """The lesson is not drawn again, in this run or in later ones, unless you pin it."""
        return self.send(commands.ChangeLesson(run=run, verb="reject", lesson=lesson))
