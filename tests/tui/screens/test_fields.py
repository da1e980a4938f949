"""What is typed into forms."""

import pytest

from autosci.engine.api import UsageError
from autosci.store.records import Budget
from autosci.tui.screens.fields import increase_fields, increases_in, is_yes, number_in


def test_an_increase_may_have_a_sign_or_be_a_time_of_day():
    limits = ["usd", "time", "tokens", "until"]
    assert increases_in(limits, ["$5", "+4h", "", "08:30"]) == {"usd": "+5", "time": "+4h", "until": "08:30"}
    with pytest.raises(UsageError, match="at least one limit"):
        increases_in(limits, [""] * 4)


def test_every_limit_of_a_budget_can_be_raised():
    assert [field.label.replace(" ", "_") for field in increase_fields(Budget.model_fields)] == [*Budget.model_fields]


@pytest.mark.parametrize("text", ["few", "1.5", "9" * 5000], ids=["word", "fraction", "endless"])
def test_what_is_no_whole_number_is_refused_with_its_field(text):
    with pytest.raises(UsageError, match=r"^seed: .* is not a whole number"):
        number_in("seed", text, int)


def test_yes_and_no():
    assert [is_yes("gates", text) for text in ("Y", "yes", "n", "No")] == [True, True, False, False]
    with pytest.raises(UsageError, match="gates: type yes or no"):
        is_yes("gates", "maybe")
