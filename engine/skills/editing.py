"""Changes to a skill's text that leave the rest of it as it is, so that the diff shows only the change."""

import difflib
from dataclasses import asdict

import tomlkit

from autosci.engine.skills.skill import FENCE, Avoid, split


def with_rule(text: str, rule: str) -> str:
    front, body = split(text)
    document = tomlkit.parse(front)
    if "rules" not in document:
        document["rules"] = tomlkit.array()
    rules = document["rules"]
    if isinstance(rules, tomlkit.items.Array) and rule not in rules:
        rules.append(rule)
        rules.multiline(True)
    return _joined(tomlkit.dumps(document), body)


def with_avoid(text: str, avoid: Avoid) -> str:
    front, body = split(text)
    given = {key: value for key, value in asdict(avoid).items() if value not in (None, ())}
    entry = {"knob": avoid.knob} | {key: given[key] for key in ("above", "below", "values", "reason") if key in given}
    document = tomlkit.parse(front)
    if isinstance(inline := document.get("avoid"), tomlkit.items.Array):
        inline.append(entry)
        return _joined(tomlkit.dumps(document), body)
    return _joined(f"{front}\n[[avoid]]\n{tomlkit.dumps(entry)}", body)


def with_version(text: str, version: str) -> str:
    front, body = split(text)
    document = tomlkit.parse(front)
    if str(document["version"]) != version:
        document["version"] = int(version) if version.isdecimal() else version
    return _joined(tomlkit.dumps(document), body)


def skill_diff(name: str, old: str, new: str) -> str:
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), f"a/{name}.md", f"b/{name}.md", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _joined(front: str, body: str) -> str:
    return f"{FENCE}{front.removesuffix(chr(10))}\n{FENCE}{body}"
