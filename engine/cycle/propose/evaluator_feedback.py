"""The artifacts that an OpenEvolve evaluator returned for a node, which the next proposal on it is shown."""

import asyncio
import os
import stat
from contextlib import suppress
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.jobs import EVALUATE
from autosci.engine.execute.watch import RESULT_FILE
from autosci.engine.text import printable

FEEDBACK_FILE = "feedback.txt"
_LARGEST = 20_000


async def artifact_feedback(context: Context, node: int) -> str:
    """An evaluator that has seen hidden files could pass them on, so it is not heard."""
    if (
        context.settings.format != "openevolve"
        or context.tree.setup.hidden
        or not (screen := context.tree.screen(node))
    ):
        return ""
    file = (context.folder.execution(screen.id) / EVALUATE / RESULT_FILE).with_name(FEEDBACK_FILE)
    return context.secrets.redact(await asyncio.to_thread(_read, file))


def _read(file: Path) -> str:
    # The candidate could write there too: a pipe would block us, and a link could lead out of its sandbox.
    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

    with suppress(OSError), open(file, "rb", opener=opener) as opened:
        if stat.S_ISREG(os.fstat(opened.fileno()).st_mode):
            return printable(opened.read(_LARGEST).decode(errors="replace"))
    return ""
