"""The actions that steer a study, or all of a programme's. Each ends in the same call as its verb of `research`."""

from collections.abc import Sequence
from typing import Any

from autosci.engine.api.text import one_line
from autosci.store.records import STAGES, Budget, Deliverable, Study
from autosci.tui.actions import Action
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.fields import increase_fields, increases_in
from autosci.tui.screens.studies import gates, pasted_reviews
from autosci.tui.wording import INCREASES
from autosci.tui.wording import studies as words


def _named(studies: Sequence[Study]) -> str:
    return studies[0].name if len(studies) == 1 else ", ".join(study.id for study in studies)


def _at_work(studies: Sequence[Study]) -> list[Study]:
    """Those that wait for others come first, or they would take the turn that the others leave."""
    return [study for study in reversed(studies) if study.live and study.state != "paused"]


class StudySteering(BaseScreen):
    """Each action reads its studies before its first await, since the cursor may move meanwhile."""

    def _study(self) -> Study:
        [study] = self.situation().studies
        return study

    def budget_to_raise(self) -> Budget:
        return self._study().settings.budget

    def at_hand(self) -> tuple[Sequence[Deliverable] | None, str | None]:
        """The study's deliverables if they are loaded, and the idea under the cursor."""
        return None, None

    def label_of(self, action: Action) -> str:
        return "resume" if action.name == "pause_study" and not _at_work(self.situation().studies) else action.label

    def _say_standing(self, changed: Sequence[Study] | None) -> None:
        if changed:
            self.cockpit.say(" ".join(f"{study.id} is {words.standing(study)}." for study in changed))

    def _resume(self, studies: Sequence[Study], **increases: Any) -> list[Study]:
        """A programme's budget is raised through the first of its studies."""
        unfinished = [study for study in studies if study.state != "finished"]
        return [self.client.studies.resume(each.id, **({} if n else increases)) for n, each in enumerate(unfinished)]

    async def do_pause_study(self) -> None:
        studies = self.situation().studies
        if working := _at_work(studies):
            self._say_standing(await self.ask(lambda: [self.client.studies.pause(study.id) for study in working]))
            return
        if not any(study.live for study in studies):
            self.cockpit.say("Checking the model…")
        self._say_standing(await self.ask(lambda: self._resume(studies)))

    async def do_pause_study_now(self) -> None:
        live = [study for study in reversed(self.situation().studies) if study.live]
        self._say_standing(await self.ask(lambda: [self.client.studies.pause(study.id, now=True) for study in live]))

    async def do_stop_study(self) -> None:
        live = [study for study in self.situation().studies if study.live or study.state == "interrupted"]
        options = [Option("stop", "ends its requests and its runs; it can be resumed"), Option("cancel")]
        if await self.cockpit.dialog(Menu(f"Stop {_named(live)}?", options)) == "stop":
            self._say_standing(await self.ask(lambda: [self.client.studies.stop(study.id) for study in reversed(live)]))

    async def do_fund_study(self) -> None:
        studies, budget = self.situation().studies, self.budget_to_raise()
        if not (limits := [key for key in INCREASES if key != "disk" and getattr(budget, key) is not None]):
            self.cockpit.say("It has no limit to raise. `autosci-tui research resume` can set one.", "warning")
            return

        def submit(values: list[str]) -> list[Study]:
            return self._resume(studies, **increases_in(limits, values))

        first = studies[0]
        why = f"{first.id} is {first.state}: {one_line(first.stop_reason, 200)}. " if first.stop_reason else ""
        whose = f"the budget of the programme {first.programme}" if first.programme else "its budget"
        hint = f"{why}What you give is added to {whose}, and it goes on."
        self._say_standing(
            await self.fill_in(f"More budget for {_named(studies)}", increase_fields(limits), submit, hint)
        )

    async def do_restart_study(self) -> None:
        study = self._study()
        visited = {visit.stage for visit in study.visits}
        stages = [Option(stage, "" if stage in visited else "not visited yet") for stage in STAGES]
        hint = "Earlier deliverables are kept." + " The visit under way is given up." * bool(study.visit)
        choice = await self.cockpit.dialog(Menu(f"Restart {study.name} from", stages, words.stage_of(study), hint))
        if not (stage := next((stage for stage in STAGES if stage == choice), None)):
            return
        options = [Option("go on", "this stage, and those after it"), Option("only", "stop after this stage")]
        if extent := await self.cockpit.dialog(Menu(f"Restart from {stage}", options)):
            last = stage if extent == "only" else None
            self._say_standing(await self.ask(lambda: [self.client.studies.restart(study.id, stage, last=last)]))

    async def do_note_study(self) -> None:
        study, hint = self._study(), "Every stage that begins from now on reads it."
        if await self.fill_in("A note", [Field("")], lambda given: self.client.studies.note(study.id, given[0]), hint):
            self.cockpit.say("Noted. To have the present stage read it, restart that (r)." if study.visit else "Noted.")

    async def do_answer_gate(self) -> None:
        study, (contents, idea) = self._study(), self.at_hand()
        if contents is None:
            contents = await self.fetch_next(lambda: self.client.studies.show(study.id).contents)
        if contents is not None and self.is_active:
            await gates.answer(self, study, contents, idea)

    async def do_review_study(self) -> None:
        if after := await pasted_reviews.ask(self, self._study()):
            self.cockpit.say(f"{after.id} has the review, and is {words.standing(after)}.")

    async def do_delete_study(self) -> None:
        study = self._study()
        options = [Option("keep it"), Option("delete", "its deliverables and its paper are gone for good")]
        menu = Menu(f"Delete {study.name}?", options, hint="Its runs and its pages in memory stay.")
        if await self.cockpit.dialog(menu) == "delete":
            await self.ask(lambda: self.client.studies.delete(study.id))
