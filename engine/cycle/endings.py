"""Why a run ends, in words for the user."""

from dataclasses import dataclass
from typing import Literal

from autosci.engine.cycle.context import Context
from autosci.engine.errors import AutosciError
from autosci.engine.secrets import Secrets, without_secrets
from autosci.engine.text import mentions, one_line
from autosci.store.errors import StoreError
from autosci.store.records import BASELINE

_TAIL_LINES = 20


@dataclass(frozen=True)
class Ending:
    state: Literal["finished", "stopped", "failed"]
    reason: str


STOPPED = Ending("stopped", "stopped by the user")


def crash(error: BaseException, secrets: Secrets) -> Ending:
    expected = isinstance(error, AutosciError | StoreError | OSError)
    reason = str(error) if expected else f"a bug in autosci-tui ({error!r}); engine.log has the details"
    return Ending("failed", one_line(secrets.redact(reason), 1000))


def baseline_failure(context: Context) -> Ending:
    screen = context.tree.screen(BASELINE)
    assert screen
    tail, environment = context.folder.log_end(screen, _TAIL_LINES), context.caller.environment
    lines = [f"the baseline failed: {context.tree.nodes[BASELINE].reason}"]
    if screen.is_preliminary:
        without = ", which must work without a GPU" if screen.purpose == "smoke" else ""
        lines.append(f"No change had been made yet. Mend or remove `{screen.purpose}` in autosci.toml{without}.")
    if screen.outcome == "no_metric" and "names" in (screen.cause or ""):
        lines.append("Set [metric] name to one of the names that the script prints, or have it print this one.")
    if screen.outcome == "crashed" and ("command not found" in tail or "No module named" in tail):
        lines.append("Activate the project's environment and start a new run, or give its Python's path in `run`.")
    if screen.outcome in ("timeout", "stalled"):
        lines.append(
            f"If it needs longer, raise {'stall' if screen.outcome == 'stalled' else 'timeout'} in autosci.toml."
        )
    passed = without_secrets(environment, context.settings.pass_env)
    if withheld := next((name for name in environment if name not in passed and mentions(tail, name)), None):
        lines.append(f'Keys are kept from experiments. To pass this one, add pass_env = ["{withheld}"].')
    if missed := next((path for path in context.tree.setup.left_out if mentions(tail, path)), None):
        lines.append(f'{missed} was taken for old output and left out. If it is an input, add include = ["{missed}"].')
    lines.append(f"The end of its log:\n{tail}" if tail else "Its log is empty.")
    return Ending("failed", "\n".join(lines))
