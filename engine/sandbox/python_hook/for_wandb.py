"""Keeps wandb offline and tagged, also where the script's arguments would overrule the environment.

It runs in the user's interpreter, which may be old.
"""

import functools
import inspect
import json
import os
from contextlib import suppress
from typing import Any

_LONGEST_TAG = 64


def adapt(wandb: Any) -> None:
    if "AUTOSCI_WANDB" not in os.environ or not hasattr(wandb, "init"):  # a folder of runs can pass for the package
        return
    ours, start = json.loads(os.environ["AUTOSCI_WANDB"]), wandb.init

    @functools.wraps(start)
    def init(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(inspect.signature(start).parameters, args), **kwargs)  # noqa: B905
        _go_offline()
        with suppress(OSError):
            os.makedirs(os.environ["WANDB_DATA_DIR"], exist_ok=True)  # which also tells the engine to look for runs
        return start(**dict(given, **_overrides(given, ours)))

    @functools.wraps(wandb.login)
    def login(*args: Any, **kwargs: Any) -> bool:
        return False  # as it does offline

    _go_offline()
    wandb.init, wandb.login = init, login


def _go_offline() -> None:
    if os.environ.get("WANDB_MODE") != "disabled":
        os.environ["WANDB_MODE"] = "offline"


def _overrides(given: "dict[str, Any]", ours: "dict[str, Any]") -> "dict[str, Any]":
    def theirs(argument: str, setting: str, variable: str) -> Any:
        settings = given.get("settings")
        in_settings = settings.get(setting) if isinstance(settings, dict) else getattr(settings, setting, None)
        return given.get(argument) or in_settings or os.environ.get(variable)

    def marked(text: Any) -> str:
        return str(text or ours["name"]) if not text or ours["name"] in str(text) else f"{ours['name']}-{text}"

    tags = theirs("tags", "run_tags", "WANDB_TAGS") or []
    tags = tags.split(",") if isinstance(tags, str) else list(tags)
    group = theirs("group", "run_group", "WANDB_RUN_GROUP")
    tags += [f"group:{group}"[:_LONGEST_TAG]] if group and group != ours["group"] else []
    is_disabled = "disabled" in (theirs("mode", "mode", "WANDB_MODE"), os.environ["WANDB_MODE"])
    overrides = {
        "mode": "disabled" if is_disabled else "offline",
        "name": marked(theirs("name", "run_name", "WANDB_NAME")),
        "group": ours["group"],
        "tags": list(dict.fromkeys(tags + ours["tags"])),
    }
    fixed_id = theirs("id", "run_id", "WANDB_RUN_ID")
    if fixed_id:  # or all experiments would be synced into one run, and perhaps into an old one of the user's
        overrides["id"] = marked(fixed_id)
    return overrides
