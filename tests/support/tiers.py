"""Which tests `make test` leaves to `make test-slow`, and which start first. Paths are relative to `tests/`.

A test is slow if it uses one of `_COSTLY_FIXTURES`, needs a card, or is in `SLOW`, unless it is in `QUICK`.
"""

from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
_COSTLY_FIXTURES = {"_shared_engine", "own_client", "_shared_cluster"}

# They start their engines themselves, load torch, or are long for another reason.
SLOW = (
    "engine/cycle/limits/test_disk.py",
    "engine/research/test_study_steering.py::test_a_new_simulation_is_not_judged_by_the_run_of_a_failed_one",
    "engine/research/test_study_steering.py::test_a_project_from_data_keeps_to_the_budget_and_is_asked_afresh_after_a_failure",
    "engine/research/test_protocol.py::test_an_idea_is_repaired_tested_and_followed_up",
    "engine/research/test_protocol.py::test_a_project_is_made_from_a_data_file",
    "engine/research/test_protocol.py::test_with_no_code_the_model_writes_a_simulation_until_it_runs",
    "engine/kernels/test_harness.py",
    "engine/results/test_archive.py",
    "engine/results/test_report.py",
    "engine/sandbox/test_distributed.py",
    "engine/sandbox/confining/test_files.py::test_thousands_of_files_that_are_linked_one_by_one",
    "engine/service/process/test_kills.py",
    "samples/",
    "situations/",
    "store/test_damage.py::test_kills_at_random_instants_lose_no_acknowledged_commit",
    "store/test_full_disk.py",
    "test_install.py",
    "tui/cli/test_results.py",
    "tui/screens/test_looking.py::test_every_key_is_harmless_in_a_tiny_window",
    "tui/test_snapshots.py",
    "tui/test_study_snapshots.py",
)

# Each main path, from end to end.
QUICK = (
    "engine/cycle/steer/test_steering.py::test_a_vetoed_proposal_never_runs_and_the_next_brief_says_why",
    "engine/cycle/steer/test_steering.py::test_stop_ends_the_processes_and_resume_takes_the_node_up_again",
    "engine/cycle/test_search.py::test_a_gain_in_a_noisy_project_is_confirmed_on_fresh_paired_seeds",
    "engine/cycle/test_search.py::test_the_tuner_improves_a_project",
    "engine/memory/test_in_the_engine.py::test_a_run_writes_back_and_memory_follows_what_becomes_of_it",
    "engine/project/returning/test_apply.py::test_one_node_after_another_is_applied_in_place",
    "engine/service/process/test_recovery.py::test_after_a_kill_resume_collects_the_experiment_and_stop_or_veto_ends_it",
    "test_releases.py",
    "tui/cli/test_subcommands.py::test_headless_prints_its_progress_beside_the_document",
    "tui/screens/test_steering.py::test_a_vetos_reason_and_a_note_reach_the_proposer",
    "tui/screens/test_steering.py::test_approve_and_then_pin",
)

# Workers take whole files, and would otherwise end by waiting for one of these.
FIRST = (
    "docs/test_pages.py",
    "situations/test_studies.py",
    "docs/test_chapters.py",
    "engine/research/test_protocol.py",
    "engine/cycle/execute/test_sealed.py",
    "engine/cycle/test_rules.py",
    "engine/manuscript/",
    "engine/sandbox/",
    "samples/",
    "situations/",
    "tui/",
)


def mark_slow(items):
    for item in items:
        if _is_slow(item):
            item.add_marker(pytest.mark.slow)


def put_longest_first(items):
    items.sort(key=lambda item: next((rank for rank, entry in enumerate(FIRST) if _names(entry, item)), len(FIRST)))


def _is_slow(item):
    if any(_names(entry, item) for entry in QUICK):
        return False
    # The back ends' contract asks for the cluster by its parameter.
    on_slurm = hasattr(item, "callspec") and item.callspec.params.get("new_backend") == "slurm"
    costly = on_slurm or _COSTLY_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("gpu")
    return bool(costly) or any(_names(entry, item) for entry in SLOW)


def _names(entry, item):
    path, _, function = entry.partition("::")
    return item.nodeid.startswith(f"tests/{path}") and function in ("", item.originalname)
