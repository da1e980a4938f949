"""The verbs and flags of `patches`."""

import argparse

from autosci.tui.cli.signal_flags import add_forge_flags

_STATUSES = ["waiting", "approved", "rejected", "stale", "replaced", "rolled_back"]


def add_patch_flags(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(status=None)
    verbs = parser.add_subparsers(dest="verb", metavar="VERB")

    def add(name: str, purpose: str, on_patch: bool = True) -> argparse.ArgumentParser:
        verb = verbs.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        verb.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON document")
        if on_patch:
            verb.add_argument("patch", metavar="ID", help="a patch's id, such as p1")
        return verb

    add("list", "list the patches", on_patch=False).add_argument("--status", choices=_STATUSES, help="only these")
    add("show", "print a patch's diff, rationale, trials and evidence")
    approve = add("approve", "apply a patch; on a terminal, it shows the diff and asks first")
    edit = add("edit", "change a patch in $EDITOR, and approve it")
    edit.add_argument("--file", help="the whole new text, in place of the editor")
    for verb in (approve, edit):
        verb.add_argument("--digest", help="refuse unless the patch's diff has this digest, which `show` prints")
        verb.add_argument("--yes", action="store_true", help="do not ask")
    forge = add("forge", "make patches now from the signals that recur", on_patch=False)
    add_forge_flags(forge, add("try", "replay stored cases under both versions, or compare them in real runs"))
    reject = add("reject", "reject a patch; it does not come back without new evidence")
    reject.add_argument("words", metavar="REASON", nargs="*", help="why")
    reject.add_argument("--reason", default="", help="the same, as a flag")
