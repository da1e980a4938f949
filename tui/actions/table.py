"""Every key. The bindings, the footer, the help, the command palette and the manual all come from this table.

A screen carries out the action NAME in its method `do_NAME`.
"""

from typing import get_args

from autosci.tui.actions import needs
from autosci.tui.actions.action import Action, Scope

_ALL: tuple[Scope, ...] = get_args(Scope)
_TREES: tuple[Scope, ...] = ("run", "replay")
_ON_NODE: tuple[Scope, ...] = ("run", "replay", "node", "inbox")
_IN_RUN: tuple[Scope, ...] = ("run", "replay", "node")
_ON_RUN: tuple[Scope, ...] = ("home", *_IN_RUN)
_LAB: tuple[Scope, ...] = ("lab", "comparison")
_TABBED: tuple[Scope, ...] = (*_IN_RUN, "compare", "comparison", "study")
_STUDIES: tuple[Scope, ...] = ("studies", "study")
_PANED: tuple[Scope, ...] = (*_TABBED, "inbox", "lessons", "skills", "memory", "deliverable", "graphs")
_LISTS: tuple[Scope, ...] = (
    "home",
    "search",
    *_TREES,
    *_LAB,
    "suite",
    "lessons",
    "memory",
    *_STUDIES,
    "deliverable",
    "graphs",
)
_FINDING: tuple[Scope, ...] = (*_IN_RUN, "compare", "study", "deliverable", "help")

GROUPS: dict[str, list[Action]] = {
    "Runs": [
        Action("new_run", "n", "new run", "Start a run on a project", ("home",)),
        Action("demo", "d", "demo", "Run the demo", ("home",)),
        Action("search_runs", "slash", "search", "Search the hypotheses and diffs of every run", ("home", "search")),
        Action("sort", "s", "sort", "Sort the runs", ("home",)),
        Action("label", "e", "label", "Edit the run's name, tags and comment", ("home",), needs.has_run),
        Action("compare_runs", "c", "compare", "Mark a run, then overlay it with another", ("home",), needs.has_run),
        Action("archive", "x", "archive", "Archive the run, or take it out again", ("home",), needs.is_over),
        Action("show_archived", "z", "archived", "Show or hide archived runs", ("home",)),
        Action("delete", "X", "delete", "Delete the run for good", ("home",), needs.is_over),
    ],
    "Steer a node": [
        Action("answer", "enter", "answer", "Answer the item", ("inbox",), needs.answerable),
        Action("approve", "a", "approve", "Approve the proposal or the patch", _ON_NODE, needs.approvable),
        Action("edit", "e", "edit", "Edit the proposal or the patch in $EDITOR", _ON_NODE, needs.editable),
        Action("veto", "v", "veto", "Veto the node, with a reason for the proposer", _ON_NODE, needs.vetoable),
        Action("prune", "x", "prune", "Take the node and its descendants out of the search", _IN_RUN, needs.prunable),
        Action("restore", "u", "undo", "Undo a veto, a prune or a drop", _IN_RUN, needs.restorable),
        Action("overrule", "o", "overrule", "Overrule the verdict", _ON_NODE, needs.has_result),
        Action("pin", "asterisk", "pin", "Pin the node as the next parent, or unpin it", _IN_RUN, needs.extendable),
        Action("write", "plus", "write", "Write a child of the node by hand", _IN_RUN, needs.extendable),
        Action(
            "apply", "W", "apply", "Put the node's change into your checkout, or on a branch", _IN_RUN, needs.appliable
        ),
        Action("rerun", "r", "rerun", "Run the node again, and compare the results", _IN_RUN, needs.has_run_once),
        Action("keep", "w", "keep", "Keep the node's artifacts, or let them go", _IN_RUN, needs.has_run_once),
        Action("start_from", "D", "new run", "Start a new run from the node", _IN_RUN, needs.has_files),
        Action("checkout", "C", "checkout", "Write the node's files into a folder", _IN_RUN, needs.has_node),
    ],
    "Steer the run": [
        Action("pause", "p", "pause", "Pause and let running work finish, or resume", _ON_RUN, needs.steerable),
        Action("pause_now", "P", "pause now", "Pause, and stop running work now", _ON_RUN, needs.pausable),
        Action("stop", "S", "stop", "Stop the run", _ON_RUN, needs.unended),
        Action("note", "t", "note", "Tell the proposer something", _IN_RUN, needs.steerable),
        Action("budget", "B", "budget", "Change the budget and the number of workers", _IN_RUN, needs.steerable),
        Action("more_budget", "M", "more", "Add to the budget, and go on", _ON_RUN, needs.steerable),
        Action(
            "gate", "A", "gate", "Choose the gate: automatic, veto window, or approve each", _IN_RUN, needs.steerable
        ),
        Action("cards", "c", "give back or add", "Give a GPU back, or add one to a run", ("machine",)),
        Action("report", "O", "report", "Write the run's report to a file", _ON_RUN, needs.has_run),
        Action("paper", "E", "paper", "Write the run up as a paper", _ON_RUN, needs.has_run),
    ],
    "The lab": [
        Action("lab", "L", "lab", "The lab: replicated comparisons of settings", ("home",)),
        Action("new_comparison", "n", "new", "Start a comparison", ("lab",)),
        Action("stop_comparison", "S", "stop", "Stop the comparison", _LAB, needs.stoppable),
        Action("resume_comparison", "p", "resume", "Resume the comparison", _LAB, needs.resumable),
        Action(
            "report_comparison", "O", "report", "Write the comparison's report to a file", _LAB, needs.has_comparison
        ),
        Action(
            "delete_comparison", "X", "delete", "Delete the comparison and its runs for good", ("lab",), needs.deletable
        ),
    ],
    "Studies": [
        Action("studies", "R", "research", "The studies: from a question to a reviewed paper", ("home",)),
        Action("new_study", "n", "new", "Start a study or a programme", ("studies",)),
        Action("answer_gate", "a", "answer", "Answer the study's question", _STUDIES, needs.asking),
        Action("pause_study", "p", "pause", "Pause the study, or resume it", _STUDIES, needs.unfinished),
        Action("pause_study_now", "P", "pause now", "Pause, and stop its experiments now", _STUDIES, needs.under_way),
        Action("stop_study", "S", "stop", "Stop the study", _STUDIES, needs.haltable),
        Action("fund_study", "M", "more", "Add to the study's budget, and go on", _STUDIES, needs.unfinished),
        Action("restart_study", "r", "restart", "Restart the study from a stage", _STUDIES, needs.has_study),
        Action("note_study", "t", "note", "Tell the stages something", _STUDIES, needs.has_study),
        Action("review_study", "v", "review", "Have the study answer a real review", _STUDIES, needs.has_study),
        Action("read_paper", "E", "paper", "Read the latest paper", ("study",)),
        Action("delete_study", "X", "delete", "Delete the study and its paper for good", _STUDIES, needs.at_rest),
    ],
    "Suites": [
        Action("suite", "U", "suite", "A suite of kernel problems, with its totals", ("home", "run")),
        Action("stop_suite", "S", "stop", "Stop the suite", ("suite",)),
        Action("resume_suite", "p", "resume", "Resume the suite", ("suite",)),
    ],
    "Lessons": [
        Action("lessons", "L", "lessons", "The lessons, with their evidence and versions", _TREES),
        Action(
            "pin_lesson",
            "asterisk",
            "pin",
            "Pin the lesson as established, or unpin it",
            ("lessons",),
            needs.has_lesson,
        ),
        Action("edit_lesson", "e", "edit", "Reword the lesson", ("lessons",), needs.has_lesson),
        Action("add_lesson", "plus", "add", "Add a lesson of your own", ("lessons",), needs.steerable),
        Action(
            "reject_lesson",
            "x",
            "reject",
            "Reject the lesson. Pin it to take that back",
            ("lessons",),
            needs.has_lesson,
        ),
    ],
    "Patches": [
        Action("reject_patch", "x", "reject", "Reject the patch, with a reason", ("inbox",), needs.has_patch),
        Action("try_patch", "t", "try", "Try the patch on stored cases, or in real runs", ("inbox",), needs.has_patch),
        Action("forge", "f", "forge", "Make patches now from the signals that recur", ("inbox",)),
    ],
    "Skills": [
        Action("skills", "K", "skills", "The skills, with their versions and records", ("home", "run")),
        Action(
            "roll_back_skill", "u", "roll back", "Roll the skill back by one version", ("skills",), needs.has_earlier
        ),
        Action("restore_skill", "r", "restore", "Put the selected version in force", ("skills",), needs.is_past),
        Action("edit_skill", "e", "edit", "Edit the skill in $EDITOR", ("skills",), needs.has_skill),
        Action("merge_skill", "M", "merge", "Take in what the built-in has changed", ("skills",), needs.is_behind),
        Action("next_project", "p", "project", "Show the skills of the next project", ("skills",)),
    ],
    "Memory": [
        Action("memory", "Y", "memory", "Memory; from a node, what it recalled", ("home", "run", "node", "study")),
        Action("search_memory", "slash", "search", "Search memory", ("memory",)),
        Action("memory_kind", "f", "kind", "Show only one kind of page", ("memory",)),
        Action("memory_archived", "z", "archived", "Show or hide archived pages", ("memory",)),
        Action("memory_back", "h,left", "back", "Back along the links that you followed", ("memory",)),
        Action("memory_forward", "l,right", "forward", "Forward again", ("memory",)),
        Action("memory_versions", "v", "versions", "Choose a version of the page", ("memory",)),
        Action("memory_changes", "d", "changes", "Show what this version changed, or the page", ("memory",)),
        Action("discover_papers", "F", "find papers", "Search arXiv and the other services", ("memory",)),
        Action("add_papers", "A", "add papers", "Read papers or files into memory", ("memory",)),
        Action("export_wiki", "E", "export", "Export memory as a Markdown wiki", ("memory",)),
        Action("import_wiki", "I", "import", "Import a wiki", ("memory",)),
    ],
    "Operator graphs": [
        Action(
            "graphs",
            "V",
            "graphs",
            "Operator graphs: traces and templates",
            ("home", "run", "node", "study", "deliverable"),
        ),
        Action("morph", "f", "morph", "Make patches to the templates now, from their traces", ("graphs",)),
        Action("roll_back_template", "u", "roll back", "Roll the template back by one version", ("graphs",)),
    ],
    "Replay": [
        Action("replay", "R", "replay", "Step through the run's events", ("run",)),
        Action("play", "space", "play", "Play or halt the replay", ("replay",)),
        Action("step", "full_stop", "step", "One event on", ("replay",)),
        Action("step_back", "comma", "back", "One event back", ("replay",)),
        Action("leap", "greater_than_sign", "leap", "A tenth of the run on", ("replay",)),
        Action("leap_back", "less_than_sign", "leap back", "A tenth of the run back", ("replay",)),
    ],
    "Look": [
        Action("open", "enter", "open", "Open what is under the cursor", _LISTS),
        Action(
            "open_node",
            "l,right",
            "open",
            "Open the item's node or study, or a patch's node",
            ("inbox",),
            needs.openable,
        ),
        Action("best", "b", "best", "Go to the best node", _TREES),
        Action("follow", "F", "follow", "Follow the newest node, or the end of the log", _IN_RUN),
        Action("filter", "f", "filter", "Filter the tree", _TREES),
        Action("fold_all", "z", "fold", "Fold all but the path to the best, or unfold", _TREES),
        Action("compare_nodes", "c", "compare", "Mark a node, then compare it with another", _TREES, needs.has_node),
        Action("diff_base", "d", "diff base", "Diff against the parent or the baseline", ("node",)),
        Action("next_node", "J", "next node", "The next node", ("node",)),
        Action("previous_node", "K", "previous node", "The previous node", ("node",)),
        Action("find", "slash", "find", "Find text in the pane; in the tree, #12 finds node 12", _FINDING),
        Action("find_next", "n", "next match", "The next match", _FINDING),
        Action("find_previous", "N", "previous match", "The previous match", _FINDING),
        Action("copy", "y", "copy", "Copy the row or the pane, also over SSH", _ALL),
    ],
    "Move": [
        Action("down", "j,down", "down", "Down", _ALL),
        Action("up", "k,up", "up", "Up", _ALL),
        Action("left", "h,left", "left", "Left: fold, or go to the parent", (*_IN_RUN, "compare")),
        Action("right", "l,right", "right", "Right: unfold, or go to a child", (*_IN_RUN, "compare")),
        Action("page_down", "pagedown,ctrl+d", "page down", "A page down", _ALL),
        Action("page_up", "pageup,ctrl+u", "page up", "A page up", _ALL),
        Action("top", "g,home", "top", "To the top", _ALL),
        Action("bottom", "G,end", "bottom", "To the bottom", _ALL),
        Action("next_pane", "tab", "pane", "Focus the next pane", _PANED),
        Action("previous_pane", "shift+tab", "previous pane", "Focus the previous pane", _PANED),
        Action("next_tab", "right_square_bracket", "tab", "Show the next tab", _TABBED),
        Action("previous_tab", "left_square_bracket", "previous tab", "Show the previous tab", _TABBED),
    ],
    "Everywhere": [
        Action("back", "escape", "back", "Back", _ALL),
        Action("inbox", "i", "inbox", "The inbox: all that awaits you", _ALL),
        Action("machine", "m", "GPUs", "The GPUs", _ALL),
        Action("home", "H", "home", "All runs", _ALL),
        Action("theme", "T", "theme", "Choose a theme", _ALL),
        Action("palette", "colon,ctrl+p", "commands", "The command palette", _ALL),
        Action("help", "question_mark", "help", "All keys of this screen", _ALL),
        Action("detach", "q,ctrl+c", "detach", "Leave. Runs go on", _ALL),
    ],
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}


def actions_in(scope: Scope) -> list[Action]:
    return [action for action in ACTIONS.values() if scope in action.scopes]
