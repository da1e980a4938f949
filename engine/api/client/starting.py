"""The client's methods that set up a project or start a run."""

import os
import threading
from collections.abc import Callable
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.asking import Asking, absolute, expanded
from autosci.engine.api.client.channel import Channel, FilePath
from autosci.engine.api.client.onboarding import SMOKE_LIMIT, Onboarding
from autosci.engine.api.client.samples import DEFAULT_SAMPLE, fresh_copy, list_samples
from autosci.engine.api.commands.datasets import DataReport, Hints, ProfileData
from autosci.engine.api.commands.from_data import DataProject
from autosci.engine.api.commands.onboarding import Initialised, Survey
from autosci.engine.api.replies import RunReport, Sample
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.text import storable


class Starting(Channel):
    def start(
        self,
        path: FilePath = ".",
        *,
        name: str | None = None,
        lessons_from: str | None = None,
        **settings: Any,
    ) -> RunReport:
        """Starts a run in this process's environment. `settings` override those of `autosci.toml`."""
        run = self.send(
            commands.StartRun(
                path=expanded(path),
                name=name,
                settings=settings,
                lessons_from=lessons_from,
                environment=dict(os.environ),
            )
        )
        self.notices.check_logout()
        return run

    def start_from(
        self,
        run: str,
        node: int | None = None,
        *,
        name: str | None = None,
        lessons_from: str | None = None,
        **settings: Any,
    ) -> RunReport:
        """Starts a run whose baseline is a node, by default the best. `settings` override those of its run."""
        given = {"name": name, "lessons_from": lessons_from, "settings": settings, "environment": dict(os.environ)}
        started = self.send(commands.StartFrom(run=run, node=node, **given))
        self.notices.check_logout()
        return started

    def samples(self) -> list[Sample]:
        """The bundled samples, and how to install what each lacks. It starts no engine."""
        return list_samples()

    def demo(self, sample: str = DEFAULT_SAMPLE, *, name: str | None = None, **settings: Any) -> RunReport:
        """Starts a run on a fresh copy of a sample."""
        with fresh_copy(self.home, sample, settings) as (copy, completed):
            return self.start(copy, name=name, **completed)

    def survey(self, path: FilePath = ".", **settings: Any) -> Survey:
        """What `init` would propose, to suit the `settings` that are given. Nothing is run or written."""
        return Onboarding(self, path, settings).survey

    def init(
        self,
        path: FilePath = ".",
        *,
        overwrite: bool = False,
        smoke_limit: str | float | None = SMOKE_LIMIT,
        **settings: Any,
    ) -> Initialised:
        """Writes `autosci.toml`, with proposals for what `settings` leave out. No `smoke_limit`, no smoke run."""
        return Onboarding(self, path, settings).without_asking(overwrite, smoke_limit)

    def init_from_data(
        self,
        path: FilePath,
        data: FilePath,
        *,
        search: str | None = None,
        show_rows: bool = False,
        progress: Callable[[str], object] = lambda _: None,
        cancelled: threading.Event | None = None,
        **settings: Any,
    ) -> DataProject:
        """Writes a new project into `path`, from a data folder. `settings` must have a `goal` and a `model`."""
        places = {"path": absolute(path), "data": absolute(data)}
        command = commands.InitFromData(
            **places, search=search, show_rows=show_rows, settings=settings, environment=dict(os.environ)
        )
        step = ""
        with self.stream(command) as replies:
            for written in replies:
                if cancelled and cancelled.is_set() and not written.file:
                    raise AutosciError("The project from data was cancelled.")
                if written.step not in (step, ""):
                    progress(step := written.step)
        return written

    def profile(
        self,
        path: FilePath,
        *,
        clean: FilePath | None = None,
        drop_duplicates: bool = False,
        show_rows: bool = False,
        progress: Callable[[str, float], object] = lambda step, done: None,
        **options: Any,
    ) -> DataReport:
        """A report on a file or a folder. `options` are hints such as `target`, and settings such as `model`."""
        if (name := storable(os.fspath(path))) != os.fspath(path):
            raise UsageError(f"{name}: this name is not UTF-8. Rename it, or profile the folder above it.")
        hints = {name: options.pop(name) for name in Hints.model_fields if name in options}
        command = ProfileData(
            path=expanded(path),  # a link's own name tells the format
            asking=Asking.here(**options),
            hints=hints,
            clean=None if clean is None else absolute(clean),
            drop_duplicates=drop_duplicates,
            show_rows=show_rows,
        )
        with self.stream(command) as replies:
            for news in replies:
                if not news.report:
                    progress(news.step, news.done)
        assert news.report
        return news.report
