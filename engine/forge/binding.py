"""The diff that the user is shown, and the digest that binds an approval to it."""

import hashlib
import json
import unicodedata

from autosci.engine.errors import UsageError
from autosci.engine.project.changes.diffs import patch as exact_diff
from autosci.engine.text import size
from autosci.store.records import Target

_LONGEST = 200_000
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_PART_OF_WRITING = "\t\n\u200c\u200d"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def diff_of(target: Target, old: str, new: str) -> str:
    """Refuses a change that its diff would not show in full."""
    if new == old:
        raise UsageError(f"That would change nothing in {target}.")
    if len(new) > _LONGEST:
        raise UsageError(f"The new text has {size(len(new))}, and a patch may have {size(_LONGEST)}.")
    known = set(old.split("\n"))
    for number, line in enumerate(new.split("\n"), 1):
        unseen = (c for c in line if c not in _PART_OF_WRITING and unicodedata.category(c) in _UNSEEN)
        if line not in known and (character := next(unseen, None)):
            raise UsageError(f"Line {number} has a character that a diff cannot show, U+{ord(character):04X}.")
    return exact_diff({target.name: old.encode()}, {target.name: new.encode()}).decode()


def gist_of(diff: str) -> list[str]:
    """What a diff adds and removes, whatever its place, case and spacing."""
    changed = (line for line in diff.split("\n")[2:] if line[:1] in ("+", "-") and line[1:].strip())
    return sorted(line[0] + " ".join(line[1:].casefold().split()) for line in changed)
