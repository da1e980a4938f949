"""What can go wrong in asking a model."""

from autosci.engine.errors import AutosciError


class ModelUnavailable(AutosciError):
    """This request got no answer. Another one, or a later one, may."""


class ModelRefused(AutosciError):
    """No request will get an answer until the user changes a setting, a key or an account."""


class OverBudget(AutosciError):
    """The request was not sent, because the run's dollars or tokens could not pay for it. The message is the reason."""


class ReplyError(Exception):
    """The reply is not what was asked for. The message is written to be sent back to the model."""
