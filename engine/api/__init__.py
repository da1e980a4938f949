"""What the UI and the subcommands may use of the engine. It is internal: `engine/public` has what is promised.

The client and its errors are here. What is sent and answered is in `commands/` and `replies.py`.
"""

from autosci.engine.api import commands
from autosci.engine.api.client import Client
from autosci.engine.api.client.onboarding import LONGEST_SMOKE, SMOKE_LIMIT, Onboarding, SmokeWatch
from autosci.engine.api.process.connection import EngineGone, Replies
from autosci.engine.api.process.notices import EngineWarning, Notice
from autosci.engine.api.process.owner import InUseElsewhere
from autosci.engine.errors import AutosciError, UsageError

__all__ = [
    "LONGEST_SMOKE",
    "SMOKE_LIMIT",
    "AutosciError",
    "Client",
    "EngineGone",
    "EngineWarning",
    "InUseElsewhere",
    "Notice",
    "Onboarding",
    "Replies",
    "SmokeWatch",
    "UsageError",
    "commands",
]
