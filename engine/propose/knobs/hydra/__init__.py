"""Works out which of a project's Hydra configs its command selects, without Hydra and without running anything."""

from autosci.engine.propose.knobs.hydra.app import find_app, find_app_in
from autosci.engine.propose.knobs.hydra.composed import NO_OPTION, Composed, selection
from autosci.engine.propose.knobs.hydra.lookup import Hydra

__all__ = ["NO_OPTION", "Composed", "Hydra", "find_app", "find_app_in", "selection"]
