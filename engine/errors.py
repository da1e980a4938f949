"""Errors whose message is written for the user. Anything else that is raised is a bug."""


class AutosciError(Exception):
    """The work failed. The message names the cause and, where there is one, the next step."""

    exit_status = 1


class UsageError(AutosciError):
    """A wrong call or a wrong project file."""

    exit_status = 2
