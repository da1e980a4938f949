"""What all records share."""

from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict

R = TypeVar("R", bound="Record")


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
        """Itself, for keeping by the thousand. Most of its memory is otherwise two tables of its fields' names."""
        fields = _blank_fields(type(self)).copy()
        fields.update(self.__dict__)
        object.__setattr__(self, "__dict__", fields)
        object.__setattr__(self, "__pydantic_fields_set__", _all_fields(type(self)))
        for value in fields.values():
            if hasattr(value, "slimmed"):  # quicker than `isinstance` on a model
                value.slimmed()
        return self


@cache
def _all_fields(kind: type[Record]) -> set[str]:
    """Shared, and never changed: records are frozen, and a copy gets a set of its own."""
    return set(kind.model_fields)


@cache
def _blank_fields(kind: type[Record]) -> dict[str, Any]:
    """The dictionary of a plain object. Unlike those that pydantic makes, its copies share their keys (PEP 412)."""
    plain = type("Plain", (), {})
    for _ in range(30):  # CPython leaves room for that many keys, and gives up one spare place with each object
        blank = plain()
        for name in kind.model_fields:
            setattr(blank, name, None)
    fields: dict[str, Any] = vars(blank)
    return fields


@lru_cache(maxsize=256)
def shared(record: R) -> R:
    """A validator, for a field that reads the same in most records of a run. They then hold one copy between them."""
    return record.slimmed()
