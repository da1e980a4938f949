"""Which Python a command uses, what is installed there, and how to stay with it."""

from autosci.engine.project.environment.finding import find_python
from autosci.engine.project.environment.packages import differences, listed, packages_in, stamp_of
from autosci.engine.project.environment.pinning import describe_environment, pinned

__all__ = ["describe_environment", "differences", "find_python", "listed", "packages_in", "pinned", "stamp_of"]
