"""Opens the UI, and sees that it ends well whatever happens to it or to its terminal."""

import gc
import importlib
import os
import select
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

from autosci.engine.api import AutosciError, Client, commands
from autosci.engine.api.commands.research import StudyReport
from autosci.engine.api.text import Secrets
from autosci.store.records import ComparisonReport
from autosci.tui.look.preferences import load_preferences
from autosci.tui.state.run_model import RunModel

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
# After a frame, Textual waits for a timer's tick. At its usual 60 a second, a key could lose 17 ms to that.
_PAINT_TICKS = {"TEXTUAL_FPS": "240"}
# Keys are read and frames are written by threads, which wait this long for the busy event loop at every turn.
_THREAD_TURN = 0.001


def open_ui(
    client: Client, run: str | None, comparison: ComparisonReport | None = None, study: StudyReport | None = None
) -> str | None:
    """Returns the run that was open last."""
    gc.disable()  # loading makes a great many objects, and no garbage
    with ThreadPoolExecutor(1) as thread:  # the engine reads the run while Textual loads
        loading = thread.submit(lambda: (client.send(commands.GetOverview()), client.snapshot(run) if run else None))
        _load_textual()
        from autosci.tui.app import Cockpit

        overview, snapshot = loading.result()
    app = Cockpit(client, load_preferences(), overview, RunModel(snapshot) if snapshot else None)
    app.first_comparison, app.first_study = comparison, study
    del loading, snapshot
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(_THREAD_TURN)
    threading.Thread(target=_exit_with_terminal, daemon=True).start()
    print(_SAVE_TITLE, end="", flush=True)
    try:
        app.run()
    finally:
        print(_RESTORE_TITLE, end="", flush=True)
    if app.crash:
        raise AutosciError(_crash_report(client, app.crash))
    return app.last_run


def _load_textual() -> None:
    """It takes its settings from the environment, where they must not stay: experiments inherit that."""
    ours = {name: value for name, value in _PAINT_TICKS.items() if name not in os.environ}
    os.environ.update(ours)
    importlib.import_module("textual.constants")
    for name in ours:
        del os.environ[name]


def _exit_with_terminal() -> None:
    """A terminal can vanish without a SIGHUP, and Textual would then spin for ever."""
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    if not any(events & select.POLLNVAL for _, events in watch.poll()):  # macOS cannot poll a terminal
        os._exit(0)


def _crash_report(client: Client, error: Exception) -> str:
    """The traceback has no variables, and goes to a file."""
    error = getattr(error, "error", error)  # what a worker raised
    details = Secrets(os.environ).redact("".join(traceback.format_exception(error)))
    news = f"The UI crashed ({type(error).__name__}). Your runs go on, and you can attach again."
    file = client.home.root / "ui-crash.log"
    try:
        file.write_text(details, encoding="utf-8", errors="replace")
    except OSError:
        print(details, file=sys.stderr)
        return f"{news} The details are above, as {file} could not be written."
    return f"{news} Details: {file}"
