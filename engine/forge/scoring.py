"""Scores, by code, a reply to a stored call that was asked again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autosci.engine.forge.cases import Case
from autosci.engine.forge.likeness import words_of
from autosci.engine.judge.review import Review
from autosci.engine.llm import Reply, ReplyError, parse_json_reply
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.changes.preflight import Objection, Preflight
from autosci.engine.project.source_text import decode_all
from autosci.engine.propose.edits import EditError, apply_reply, hypothesis_of
from autosci.engine.text import one_line
from autosci.store.records.signal import Signal

_SAME_CHANGE = 0.7
_OF_ANY_ERROR = words_of("exit status error name value type object line file is in for return self")
_COMMENT = re.compile(r"(?:^|\s)(?:#\s|//\s).*")


@dataclass(frozen=True)
class Culprit:
    """A change that led to a signal."""

    node: str
    added: frozenset[str]
    named: frozenset[str]
    """Those of its words that the error or the user's reason also has."""

    def is_repeated_by(self, added: frozenset[str]) -> bool:
        if self.named and self.named <= added:
            return True
        return bool(added) and len(added & self.added) >= _SAME_CHANGE * len(added | self.added)


def culprits_of(signals: Sequence[Signal], diffs: Mapping[str, str]) -> list[Culprit]:
    found = []
    for signal in signals:
        if signal.id in diffs and signal.kind in ("veto", "failure", "suspect"):
            added = words_added(diffs[signal.id])
            named = added & words_of(signal.text) - _OF_ANY_ERROR
            found.append(Culprit(f"node {signal.node} of {signal.run}", added, named))
    return found


def words_added(diff: str) -> frozenset[str]:
    """Without comments: one that says what was avoided is no offence."""
    lines = [line[1:] for line in diff.split("\n") if line.startswith("+") and not line.startswith("+++ ")]
    return words_of("\n".join(_COMMENT.sub("", line) for line in lines))


def fault_of(skill: str, case: Case, reply: Reply, culprits: Sequence[Culprit], preflight: Preflight) -> str | None:
    """None if the reply passes. It blocks."""
    if reply.cut_off:
        return "the reply was cut off"
    try:
        if skill == "judge":
            trust = parse_json_reply(reply.text, Review).trust
            return None if trust == case.trust else f"it {'trusts' if trust else 'distrusts'} the result"
        if skill == "research":
            if not (said := words_of(hypothesis_of(reply.text))):
                return "it states no hypothesis"
            repeated = next((one for one in culprits if one.named and one.named <= said), None)
        else:
            passed = preflight.check(case.parent, apply_reply(reply.text, decode_all(case.parent), []))
            added = words_added(readable_diff(case.parent, passed.files))
            repeated = next((one for one in culprits if one.is_repeated_by(added)), None)
    except (ReplyError, EditError, Objection) as error:
        return one_line(str(error), 100)
    return f"it repeats what {repeated.node} did" if repeated else None
