"""The steps of `init` that a terminal, the UI and a script all take in the same way."""

import os
import re
import shlex
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from autosci.engine.api import commands
from autosci.engine.api.asking import expanded
from autosci.engine.api.commands.onboarding import Initialised, SeenMetric, Smoke, Survey
from autosci.engine.errors import AutosciError, UsageError

if TYPE_CHECKING:
    from autosci.engine.api.client.channel import Channel

SMOKE_LIMIT = 45.0
"""Seconds after which a smoke run is stopped, or a user who is there is asked."""
LONGEST_SMOKE = 1800.0

_MOST_CHOICES = 9


class Onboarding:
    """One project on its way to a run. `settings` holds the answers so far, as `Client.start` takes them."""

    def __init__(self, client: "Channel", path: str | os.PathLike[str], settings: Mapping[str, Any]) -> None:
        self._client, self.settings = client, dict(settings)
        self.path = expanded(path)
        self.smoke: Smoke | None = None
        table = settings.get("metric")
        self._has_own_file = "metric_file" in settings or (isinstance(table, dict) and "file" in table)
        self.survey = self.answer()

    def answer(self, **settings: Any) -> Survey:
        """Surveys the project again with these answers. If one is wrong, none is taken."""
        given = self.settings | settings
        self.survey = self._client.send(commands.SurveyProject(**self._arguments(given)))
        self.settings = given
        return self.survey

    def _arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {"path": self.path, "settings": settings, "environment": dict(os.environ)}

    @property
    def edit_text(self) -> str:
        """The globs of `edit` on one line, to be changed by hand."""
        return " ".join(shlex.quote(glob) if re.search(r"""[\s'"\\]""", glob) else glob for glob in self.survey.edit)

    @staticmethod
    def globs_in(text: str) -> list[str]:
        try:
            return [glob.rstrip(",") for glob in shlex.split(text)]
        except ValueError:
            raise UsageError("edit: a quote is not closed.") from None

    def check_may_write(self, force: bool) -> None:
        if self.survey.has_file and not force:
            raise UsageError(
                f"{self.survey.project} has an autosci.toml already. Start with `autosci-tui run "
                f"{shlex.quote(self.survey.project)}`, or replace the file with --force."
            )

    def start_smoke(self, limit: str | float) -> "SmokeWatch":
        self.smoke = None
        try:
            command = commands.SmokeTest(limit=limit, **self._arguments(self.settings))
        except UsageError:
            raise UsageError(f'The smoke limit "{limit}" is not a duration. Write it like "90s" or "5m".') from None
        return SmokeWatch(self, self._client, command)

    @property
    def metric(self) -> str | None:
        given = self.settings.get("metric")
        return given.get("name") if isinstance(given, dict) else given

    @property
    def choices(self) -> list[SeenMetric]:
        """Best guess first. What the code reports later on is better than the training loss of the first minute."""
        smoke = self.smoke
        seen = smoke.metrics if smoke else []
        if smoke and (smoke.has_metric or smoke.state == "finished"):
            return seen[:_MOST_CHOICES]
        unseen = [metric for metric in self.survey.metrics if all(metric.name != other.name for other in seen)]
        return [*unseen, *seen][:_MOST_CHOICES]

    def choose(self, name: str) -> Survey:
        """A metric that was seen only in a file is read from there."""
        seen = next((metric for metric in self.smoke.metrics if metric.name == name), None) if self.smoke else None
        file = {} if self._has_own_file else {"metric_file": seen.file if seen else None}
        return self.answer(**file, **({} if name == self.metric else {"metric": name}))

    def take_best_guess(self) -> None:
        """Raises if the smoke run failed, or if it ended without the metric."""
        smoke, name = self.smoke, self.metric
        if smoke and smoke.state == "failed":
            raise AutosciError(
                f"{smoke.message} The end of its log:\n{smoke.log}\n"
                "Correct the command with --run, or skip the smoke run with --no-smoke."
            )
        names = ", ".join(metric.name for metric in self.choices)
        seen = f"These were seen: {names}." if names else "No metric was seen."
        if name and smoke and smoke.state == "finished" and not smoke.has_metric:
            raise AutosciError(f'The smoke run finished without showing "{name}". {seen} Name one with --metric.')
        if not name and not any(metric.direction for metric in self.choices[:1]):
            raise UsageError(f"metric: there is no good guess. {seen} Name the number to optimise with --metric.")
        self.choose(name or self.choices[0].name)

    @property
    def warnings(self) -> list[str]:
        smoke, name = self.smoke, self.metric
        warnings = [*self.survey.warnings, *(smoke.warnings if smoke else [])]
        if smoke and all(metric.name != name for metric in smoke.metrics):
            warnings.append(
                f"The smoke run did not get as far as {name}. If the baseline never shows it, the run ends."
            )
        elif smoke and smoke.state == "stopped" and not smoke.has_metric:
            warnings.append(f"No validation metric had appeared, so {name} may be measured on the training data.")
        return warnings

    def write(self, force: bool = False) -> Initialised:
        written = self._client.send(commands.WriteSettings(force=force, **self._arguments(self.settings)))
        return written.but(smoke=self.smoke, warnings=self.warnings)

    def without_asking(self, force: bool, smoke_limit: str | float | None) -> Initialised:
        self.check_may_write(force)
        if self.survey.format:
            return self.write(force)
        if smoke_limit is not None:
            with self.start_smoke(smoke_limit) as watch:
                watch.wait()
        self.take_best_guess()
        return self.write(force)


class SmokeWatch:
    """Follows a smoke run in a thread, so that it goes on while the user thinks. Leaving the block stops it."""

    def __init__(self, onboarding: Onboarding, client: "Channel", command: commands.SmokeTest) -> None:
        self._onboarding, self._replies = onboarding, client.stream(command)
        self.latest = Smoke(state="waiting", message="copying the project")
        self._error: AutosciError | None = None
        self._done = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        try:
            for smoke in self._replies:
                self.latest = smoke
        except AutosciError as error:
            self._error = error
        finally:
            self._done.set()

    @property
    def has_ended(self) -> bool:
        return self._done.is_set()

    def wait(self, patience: float | None = None, tell: Callable[[Smoke], object] = lambda _: None) -> bool:
        """Whether it has ended. Raises what kept it from starting."""
        deadline = None if patience is None else time.monotonic() + patience
        while not self._done.wait(min(0.2, patience) if patience is not None else 0.2):
            tell(self.latest)
            if deadline is not None and time.monotonic() >= deadline:
                return False
        if self._error:
            raise self._error
        return True

    def stop(self) -> Smoke:
        self._replies.close()
        smoke = self.latest if self.latest.ended else self.latest.but(state="stopped", message="Stopped.")
        self._onboarding.smoke = smoke
        return smoke

    def __enter__(self) -> "SmokeWatch":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
