"""The gateway to language models. litellm runs in a child process, and is never imported here."""

from autosci.engine.llm.errors import ModelRefused, ModelUnavailable, OverBudget, ReplyError
from autosci.engine.llm.gateway import Gateway
from autosci.engine.llm.json_reply import parse_json_reply
from autosci.engine.llm.prompt import Prompt, Section, render_sections
from autosci.engine.llm.reply import Reply

__all__ = [
    "Gateway",
    "ModelRefused",
    "ModelUnavailable",
    "OverBudget",
    "Prompt",
    "Reply",
    "ReplyError",
    "Section",
    "parse_json_reply",
    "render_sections",
]
