"""What all records share."""

from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    """An immutable value. A new field needs a default, so that stored records still load."""

    # Deferred, so that a subcommand builds only the validators that it uses.
    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)
