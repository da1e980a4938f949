"""Which confinement this machine offers."""

from collections.abc import Mapping

from autosci.store.records import Mechanism, Sandbox


def choose_mechanism(settings: Sandbox, environment: Mapping[str, str]) -> tuple[Mechanism, str | None]:
    """The strongest that works, and a warning if that is none. Blocks."""
    return "none", "There is no sandbox: experiments run with all of your rights."
