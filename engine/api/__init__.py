"""The engine's public Python API.

client = Client()
run = client.start("my-project", experiments=20)
for event in client.events(run.id):
    print(event.text)
"""

from autosci.engine.api import commands
from autosci.engine.api.client import Client
from autosci.engine.api.connection import EngineGone, Replies
from autosci.engine.api.replies import (
    Applied,
    Document,
    EngineStatus,
    Exported,
    MachineReport,
    NodeFiles,
    NodeReport,
    Overview,
    QueryResult,
    Receipt,
    RunReport,
    View,
)
from autosci.engine.errors import AutosciError, UsageError

__all__ = [
    "Applied",
    "AutosciError",
    "Client",
    "Document",
    "EngineGone",
    "EngineStatus",
    "Exported",
    "MachineReport",
    "NodeFiles",
    "NodeReport",
    "Overview",
    "QueryResult",
    "Receipt",
    "Replies",
    "RunReport",
    "UsageError",
    "View",
    "commands",
]
