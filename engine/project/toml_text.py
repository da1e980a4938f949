"""Keys and values as TOML spells them. Not by tomlkit, which is slow to load, and every run needs this."""

import json
import re
from collections.abc import Mapping

from autosci.engine.text import printable


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _text(key)


def toml_value(value: object) -> str:
    """On one line. A table leaves out what is None."""
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, Mapping):
        pairs = (f"{toml_key(key)} = {toml_value(one)}" for key, one in value.items() if one is not None)
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value)


def _text(text: str) -> str:
    if re.search(r'["\\]', text) and "'" not in text and text.isprintable():
        return f"'{text}'"
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if printable(letter) else f"\\u{ord(letter):04x}" for letter in quoted)
