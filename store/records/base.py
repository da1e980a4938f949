"""What all records share."""

from datetime import UTC, datetime
from functools import cache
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

    def slimmed(self) -> Self:
        """Itself, for keeping by the thousand. pydantic's note of which fields were given is half of its memory."""
        object.__setattr__(self, "__pydantic_fields_set__", _all_fields(type(self)))
        for value in self.__dict__.values():
            if hasattr(value, "slimmed"):  # quicker than `isinstance` on a model
                value.slimmed()
        return self


@cache
def _all_fields(kind: type[Record]) -> set[str]:
    """Shared, and never changed: records are frozen, and a copy gets a set of its own."""
    return set(kind.model_fields)
