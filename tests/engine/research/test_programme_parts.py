import random

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.research.budget import divide
from autosci.engine.research.programme_file import read_programme


def test_shares_follow_priority_and_what_one_leaves_goes_to_the_others():
    assert divide(12, {"a": 0, "b": 0, "c": 0}, {"a": 3, "b": 2, "c": 1}) == {"a": 6, "b": 4, "c": 2}
    assert divide(12, {"a": 3, "b": 0, "c": 0}, {"b": 2, "c": 1}) == {"a": 3, "b": 6, "c": 3}


@pytest.mark.parametrize("seed", range(5))
def test_shares_never_pass_the_total_or_fall_below_what_is_spent(seed):
    rng = random.Random(seed)
    for _ in range(200):
        spent = {str(n): rng.choice([0, rng.uniform(0, 10)]) for n in range(rng.randint(1, 6))}
        weights = {name: rng.randint(1, 5) for name in spent if rng.random() < 0.7}
        total = sum(spent.values()) + rng.uniform(0, 20)
        shares = divide(total, spent, weights)
        assert all(shares[name] >= spent[name] for name in spent)
        assert sum(shares.values()) == pytest.approx(total if weights else sum(spent.values()))


def _file(tmp_path, *studies):
    file = tmp_path / "programme.toml"
    file.write_text("".join(f'[[study]]\nquestion = "why"\n{study}\n' for study in studies))
    return file


def test_studies_come_after_those_that_they_wait_for(tmp_path):
    programme = read_programme(_file(tmp_path, 'name = "b"\nafter = "a"', 'name = "a"'))
    assert [study.name for study in programme.study] == ["a", "b"]


def test_a_limit_outside_the_budget_table_still_holds(tmp_path):
    (file := tmp_path / "programme.toml").write_text(
        'usd = 40\n[budget]\ntime = "1h"\n[[study]]\nname = "a"\nquestion = "why"\n', encoding="utf-16"
    )
    assert read_programme(file).settings == {"budget": {"usd": 40, "time": "1h"}}


def test_single_brackets_are_explained(tmp_path):
    (file := tmp_path / "programme.toml").write_text('[study]\nname = "a"\nquestion = "why"\n')
    with pytest.raises(UsageError, match="double brackets"):
        read_programme(file)


@pytest.mark.parametrize(
    ("studies", "message"),
    [
        (['name = "a"', 'name = "a"'], "two studies"),
        (['name = "a"\nafter = "z"'], "no study has that name"),
        (['name = "a"\nafter = "b"', 'name = "b"\nafter = "a"'], "wait for each other"),
        (['name = "a"\nprio = 2'], "study 1 prio: unknown key"),
        (['name = "a"\npriority = "2"'], "study 1 priority: must be a whole number from 1 to 1000, without quotes"),
        (['name = ""'], "study 1 name: must be a text in quotes, and not empty"),
        (['name = "a"\npapers = [1710.09412]'], "must be a list of texts"),
        (['name = "a"\nusd = 5'], "Put settings above the first"),
        ([""], "study 1 name: is missing"),
        ([], "no \\[\\[study"),
    ],
)
def test_a_wrong_programme_file_is_explained(tmp_path, studies, message):
    with pytest.raises(UsageError, match=message):
        read_programme(_file(tmp_path, *studies))
