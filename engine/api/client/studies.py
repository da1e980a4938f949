"""`client.studies`."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from autosci.engine.api.asking import Asking, absolute
from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands.research import (
    AnswerGate,
    DeleteStudy,
    FindStudy,
    ListStudies,
    NoteStudy,
    PauseStudy,
    ProgrammeReport,
    RestartStudy,
    ResumeStudy,
    ReviewStudy,
    ShowProgramme,
    ShowStudy,
    ShowStudyCalls,
    StartProgramme,
    StartStudy,
    StopStudy,
    StudyList,
    StudyReport,
)
from autosci.engine.api.review_files import checked_review, read_review
from autosci.store.records import Research, Stage, Study, StudyCall


class Studies(Subject):
    """The research lifecycle. `study` is an id or a name. The keys of `[research]` may be among the settings."""

    def start(
        self,
        path: FilePath = ".",
        *,
        name: str | None = None,
        first: Stage = "literature",
        last: Stage | None = None,
        out: FilePath | None = None,
        **settings: Any,
    ) -> StudyReport:
        """Starts a study in this process's environment. It begins at the stage `first`, and stops after `last`."""
        asking, out = Asking.here(path, **_nested(settings)), out and absolute(out)
        started = self._channel.send(
            StartStudy(asking=asking, folder=absolute("."), name=name, first=first, last=last, out=out)
        )
        self._channel.notices.check_logout()
        return started

    def start_programme(
        self,
        file: FilePath,
        *,
        name: str | None = None,
        last: Stage | None = None,
        out: FilePath | None = None,
        **settings: Any,
    ) -> ProgrammeReport:
        """Starts the studies of a programme's TOML file."""
        asking, out = Asking.here(**_nested(settings)), out and absolute(out)
        started = self._channel.send(StartProgramme(asking=asking, file=absolute(file), name=name, last=last, out=out))
        self._channel.notices.check_logout()
        return started

    def show(self, study: str) -> StudyReport:
        """With its deliverables."""
        return self._channel.send(ShowStudy(study=study))

    def calls(self, study: str) -> list[StudyCall]:
        """Every prompt and reply, other than those of its runs."""
        return self._channel.send(ShowStudyCalls(study=study)).calls

    def show_programme(self, programme: str) -> ProgrammeReport:
        """With its studies and their shares of the budget."""
        return self._channel.send(ShowProgramme(programme=programme))

    def follow(self, studies: Sequence[str]) -> Iterator[Study]:
        """Each now and as it changes, until none is live. A gate, a pause or a restart of the engine is no end."""
        return self._follow(studies, lambda name: FindStudy(study=name), lambda it: it.live)

    def wait(self, study: str) -> StudyReport:
        """Waits, also through a gate or a pause, until it is no longer live."""
        *_, last = self.follow([study])
        return self.show(last.id)

    def pause(self, study: str, *, now: bool = False) -> Study:
        """Requests under way finish. `now` stops its running experiments, to redo on resume."""
        return self._channel.send(PauseStudy(study=study, now=now))

    def resume(self, study: str, *, last: Stage | None = None, **settings: Any) -> Study:
        """In this process's environment. A limit may be an increase, such as `usd="+5"`."""
        return self._channel.send(
            ResumeStudy(study=study, last=last, settings=_from_here(settings), environment=dict(os.environ))
        )

    def restart(self, study: str, stage: Stage, *, last: Stage | None = None, **settings: Any) -> Study:
        """Does a stage again, and those after it. All earlier deliverables are kept."""
        given = {"last": last, "settings": _from_here(settings), "environment": dict(os.environ)}
        return self._channel.send(RestartStudy(study=study, stage=stage, **given))

    def stop(self, study: str) -> Study:
        """Returns once its processes are gone. It can be resumed."""
        return self._channel.send(StopStudy(study=study))

    def answer(self, study: str, choice: str, reason: str = "", *, gate: str | None = None) -> Study:
        """Answers its open gate. With `gate`, it is refused if another has opened since."""
        return self._channel.send(AnswerGate(study=study, choice=choice, reason=reason, gate=gate))

    def note(self, study: str, text: str) -> Study:
        """Every stage that begins from now on reads it."""
        return self._channel.send(NoteStudy(study=study, text=text))

    def review(
        self, study: str, *files: FilePath, texts: Sequence[str] = (), last: Stage | None = None, **settings: Any
    ) -> Study:
        """Has it answer real reviews of its paper, one in each file or text. A study that has ended goes on."""
        pasted = [texts] if isinstance(texts, str) else texts
        named = [(f"pasted review {number}", text) for number, text in enumerate(pasted, 1)]
        reviews = [*map(read_review, files), *((name, checked_review(name, text)) for name, text in named)]
        given = {"last": last, "settings": _from_here(settings), "environment": dict(os.environ)}
        return self._channel.send(ReviewStudy(study=study, reviews=reviews, **given))

    def delete(self, study: str) -> Study:
        """Removes one that has ended, with its deliverables and paper. Its runs and its pages in memory stay."""
        return self._channel.send(DeleteStudy(study=study))

    def list(self) -> StudyList:
        """With the programmes, oldest first."""
        return self._channel.send(ListStudies())


def _nested(settings: dict[str, Any]) -> dict[str, Any]:
    own = {key: _plain(value) for key, value in settings.items() if key in Research.model_fields}
    rest = {key: value for key, value in settings.items() if key not in own}
    return rest | {"research": rest.get("research", {}) | own} if own else rest


def _from_here(settings: dict[str, Any]) -> dict[str, Any]:
    """For a study that exists: its engine does not know the folder that a path among `papers` or `data` starts from."""

    def located(given: Any) -> Any:
        if isinstance(given, list):
            return [located(each) for each in given]
        return path if isinstance(given, str) and given and os.path.lexists(path := absolute(given)) else given

    nested = _nested(settings)
    if isinstance(own := nested.get("research"), dict):
        return nested | {"research": own | {key: located(own[key]) for key in own.keys() & {"papers", "data"}}}
    return nested


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
