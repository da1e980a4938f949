"""How a project's command reaches its Hydra configs."""

from autosci.store.records.base import Record


class HydraApp(Record):
    """With the editable files, all that it takes to compose the config."""

    folders: list[str]
    """The search path, from the project's folder."""
    name: str
    """Of the primary config."""
    overrides: list[str] = []
    outlines: dict[str, str] = {}
    """The protected configs, with their keys and defaults but no values."""


class HydraKey(Record):
    """What a knob is in the composed config. Its file changes with the choice of groups."""

    key: str
    is_group: bool = False
    only_in_file: bool = False
    """The knob is inactive while another file gives the value."""
    app: HydraApp
