import pytest

from autosci.engine.search.turns import WINDOW, Turn, whose_turn


def play(gains, seconds=None, rounds=100):
    turns = []
    for number in range(rounds):
        side, why = whose_turn(turns[-WINDOW:])
        turns.append(Turn(side, gains(side, number), (seconds or {}).get(side, 1.0)))
    return [turn.side for turn in turns], why


def test_the_model_opens_and_the_two_alternate_while_nothing_pays():
    sides, why = play(lambda *_: 0.0, rounds=20)
    assert sides[0] == "llm" and sides.count("llm") == 10
    assert "share of 50%" in why


@pytest.mark.parametrize("payer", ["llm", "tuner"])
def test_the_side_that_pays_gets_most_turns_but_never_all(payer):
    sides, _ = play(lambda side, _: 0.1 if side == payer else 0.0)
    assert 38 <= sides[-50:].count(payer) <= 42


def test_the_share_follows_when_the_other_side_begins_to_pay():
    sides, why = play(lambda side, number: 0.1 if (side == "llm") == (number < 50) else 0.0, rounds=120)
    assert sides[30:50].count("llm") >= 15 and sides[-20:].count("tuner") >= 15
    assert "the model has gained 0," in why


def test_a_gain_counts_for_less_where_its_experiments_take_longer():
    sides, _ = play(lambda *_: 0.1, seconds={"llm": 3.0})
    assert sides[-40:].count("llm") <= 13


def test_turns_in_flight_count_as_taken():
    assert whose_turn([Turn("llm", None)])[0] == "tuner"


def test_a_side_whose_proposals_keep_being_rejected_loses_the_share_that_it_had_earned():
    turns = [Turn("llm", 1.0, 1.0), Turn("tuner", 0.0, 1.0), *[Turn("llm", 0.0, 1.0, was_rejected=True)] * 3]
    assert whose_turn(turns) == (
        "tuner",
        "the tuner's turn, with a share of 80% while the model's proposals are being rejected",
    )
