"""Memory in words."""

from datetime import UTC, datetime

from autosci.store.records import Entity
from autosci.tui.wording import memory, memory_writes


def test_a_version_that_upkeep_made_bears_its_own_date_in_every_list():
    written, aged = datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 3, 9, tzinfo=UTC)
    entity = Entity(id="papers/dropout", title="Dropout", version=2, updated_at=written, versioned_at=aged)

    assert "2026-03-09" in memory.version(entity)
    assert "2026-03-09" in memory_writes.version(entity)
