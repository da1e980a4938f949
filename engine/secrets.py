"""Tells which environment variables hold keys, and keeps their values out of text."""

import os
import re
from collections.abc import Collection, Mapping

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:API_?KEYS?|KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|PAT)(?:_|$)"
    r"|(?:APIKEY|PASSWORD|SECRET|TOKEN)$",
    re.IGNORECASE,
)
_PROVIDER_KEY = re.compile(r"(?:sk-|sk_|hf_|ghp_|gho_|github_pat_|gsk_|xai-|AIza|AKIA)[\w-]{16,}")
_KEY_IN_TEXT = re.compile(rf"(?<![\w./-])(?=[\w-]*\d)(?=[\w-]*?[A-Za-z0-9]{{20}}){_PROVIDER_KEY.pattern}")
# Replacing a shorter value, such as the "none" given to a local server, would mangle ordinary text.
_SHORTEST_REDACTED = 8


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _PROVIDER_KEY.fullmatch(value))


def spells_out_a_key(text: str) -> bool:
    """For a key that is in no variable, and is known only by its looks."""
    return _KEY_IN_TEXT.search(text) is not None


def without_secrets(environment: Mapping[str, str], keep: Collection[str] = ()) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name in keep or not is_secret(name, value)}


class Secrets:
    """The keys in one environment."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        found = [
            (value, name)
            for name, value in environment.items()
            if is_secret(name, value) and len(value) >= _SHORTEST_REDACTED and not _is_ordinary(name, value)
        ]
        # Longest first, for a key that contains another.
        self.names_by_value = dict(sorted(found, key=lambda pair: -len(pair[0])))

    def redact(self, text: str) -> str:
        for value, name in self.names_by_value.items():
            text = text.replace(value, f"<{name}>")
        return text

    def name_in(self, text: str) -> str | None:
        """The name of a key whose value stands in the text."""
        return next((name for value, name in self.names_by_value.items() if value in text), None)


def _is_ordinary(name: str, value: str) -> bool:
    """A path, or a plain word such as SORT_KEY=val_loss, which logs and code may well contain."""
    if value.startswith("/") and ("." in value or os.access(value, os.F_OK)):
        return True
    if re.fullmatch(r"<.{1,30}>", value):  # a tokenizer's EOS_TOKEN=<|endoftext|>
        return True
    surely_secret = re.search("API|SECRET|PASS|TOKEN", name, re.IGNORECASE)
    return not surely_secret and re.fullmatch(r"[a-z_]{1,20}", value) is not None
