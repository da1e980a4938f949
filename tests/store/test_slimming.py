"""Records that are kept by the thousand."""

import sys

from autosci.store.records import Execution, Handle, Protection, Verdict, now


def execution():
    protection = Protection(sandbox="none", metric="sealed")
    handle = Handle(backend="local", key="1")
    return Execution(id=1, node=0, purpose="screen", seed=1, handle=handle, started_at=now(), protection=protection)


def test_a_slimmed_record_is_the_same_value_in_half_the_memory():
    whole = execution()
    slim = Execution.model_validate_json(whole.model_dump_json()).slimmed()

    assert slim == whole and slim.model_dump_json() == whole.model_dump_json()
    assert sys.getsizeof(vars(slim)) < sys.getsizeof(vars(whole)) / 2


def test_a_changed_copy_of_a_slimmed_record_leaves_the_others_alone():
    first, second = execution().slimmed(), execution().slimmed()

    assert (first.but(seed=2).slimmed().seed, first.seed, second.seed) == (2, 1, 1)


def test_records_that_are_read_back_share_their_protection():
    verdict = Verdict(node=0, judge="checks", decision="trusted", protection=execution().protection)

    assert Verdict.model_validate_json(verdict.model_dump_json()).protection is execution().protection
