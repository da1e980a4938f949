from collections import Counter

from autosci.engine.search.policy import DRAFT_EVERY, Arm, Failure, Frontier, choose

FOCUSES = ["optimiser", "model", "data"]


def target(next_node=5, arms=((3, 0), (0, 2)), failures=(), improvements=0, debug_depth=2):
    frontier = Frontier(next_node, [Arm(*arm) for arm in arms], [Failure(*one) for one in failures], improvements)
    chosen = choose(frontier, FOCUSES, debug_depth)
    assert chosen.why
    return chosen.operation, chosen.parent, chosen.focus


def test_the_search_opens_with_drafts_and_returns_to_them_now_and_then():
    drafts = [node for node in range(1, 30) if target(node) == ("draft", 0, "")]
    assert drafts == [1, 2, DRAFT_EVERY, 2 * DRAFT_EVERY]
    assert target(arms=()) == ("draft", 0, "")


def test_the_latest_failure_is_repaired_to_a_bounded_depth():
    assert target(failures=[(4, 1), (2, 0)]) == ("debug", 4, "")
    assert target(failures=[(4, 2), (2, 0)]) == ("debug", 2, "")
    assert target(failures=[(4, 2)])[0] == target(failures=[(4, 0)], debug_depth=0)[0] == "improve"


def test_the_focus_rotates():
    assert [target(improvements=count)[2] for count in range(4)] == [*FOCUSES, FOCUSES[0]]


def test_the_leader_gets_most_children_but_a_long_plateau_sends_the_search_to_others():
    children = Counter()
    for node in range(3, 100):
        children[target(node, arms=[(arm, children[arm]) for arm in (1, 2, 3)])[1]] += 1
    assert children[1] > children[2] + children[3]
    assert children[2] >= children[3] > 0
