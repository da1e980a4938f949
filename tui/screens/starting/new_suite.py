"""The new-run form's further step, for a folder of KernelBench problems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autosci.engine.api import AutosciError
from autosci.engine.api.replies import RunReport
from autosci.engine.api.text import one_line
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field

_SHOWN = 4


@dataclass(frozen=True)
class NewSuite:
    screen: BaseScreen
    folder: Path
    problems: Sequence[str]
    settings: Mapping[str, Any]
    name: str | None

    async def ask(self) -> RunReport | None:
        """The run of its first problem."""
        lines = [
            f"Recognised as a suite of {len(self.problems)} KernelBench problems:",
            *(f"  {one_line(file, 60)}" for file in self.problems[:_SHOWN]),
            *([f"  and {len(self.problems) - _SHOWN} more"] if len(self.problems) > _SHOWN else []),
            "Each gets a run. Dollars and GPU-hours are shared out evenly, and the other limits are for each. "
            "Press U in any of its runs for the totals, or to stop it.",
        ]
        fields = [Field("model", self.settings.get("model", ""), "provider/model")]
        return await self.screen.fill_in(f"Start {self.folder.name}", fields, self._start, "\n".join(lines))

    def _start(self, values: list[str]) -> RunReport:
        settings = {**self.settings, **({"model": values[0]} if values[0] else {})}
        suite = self.screen.client.suites.start(self.folder, name=self.name, **settings)
        if first := next((problem.run for problem in suite.problems if problem.run), None):
            return self.screen.client.show(first)
        raise AutosciError(f"No problem of {suite.id} could start: {suite.problems[0].failure}")
