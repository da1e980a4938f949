"""What a skill's file declares is what the code does."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.api.commands.from_data import Task
from autosci.engine.judge.review import Review
from autosci.engine.lessons.ask import _Claim
from autosci.engine.memory.recall.views import PARTS
from autosci.engine.propose.avoiding import narrowed_by
from autosci.engine.skills import Avoid, load_skill
from autosci.engine.skills.checking import InvalidSkill, check_skill, normalised
from autosci.engine.skills.editing import with_avoid, with_rule, with_version
from autosci.engine.skills.skill import built_in_texts, is_optional
from autosci.store.records import Knob, Narrowing

TEXTS = built_in_texts()
ENGINE = Path(__file__).parents[3] / "engine"


@pytest.mark.parametrize("name", TEXTS)
def test_a_built_in_skill_passes_and_declares_everything(name):
    skill = check_skill(name, TEXTS[name])

    assert skill == load_skill(name) and skill.system == skill.instructions
    assert skill.purpose and skill.steps and skill.checks and skill.output and skill.handoff
    assert with_version(TEXTS[name], skill.version) == TEXTS[name]
    ruled = check_skill(name, with_rule(with_rule(TEXTS[name], 'Say "hi" \\ +++.'), "Be brief."))
    assert ruled.system.startswith(skill.instructions) and ruled.system.endswith('- Say "hi" \\ +++.\n- Be brief.')


@pytest.mark.parametrize(
    ("name", "source"),
    [
        *((name, "propose/sections.py") for name in ("propose", "research", "target")),
        ("judge", "judge/review.py"),
        ("lessons", "lessons/ask.py"),
        ("frame", "onboard/from_data/planning.py"),
    ],
)
def test_all_that_may_be_left_out_is_a_part_of_the_prompt(name, source):
    skill = load_skill(name)
    optional = {*skill.memory, *(key for key, about in skill.inputs.items() if is_optional(about))}

    assert set(re.findall(r'part="(\w+)"', (ENGINE / source).read_text())) == optional - set(PARTS)


@pytest.mark.parametrize(
    ("name", "prefix", "parsed"), [("judge", "", Review), ("lessons", "lessons.", _Claim), ("frame", "task.", Task)]
)
def test_the_declared_schema_is_the_parsers(name, prefix, parsed):
    output = {key: kind for key, kind in load_skill(name).output.items() if key != "format" and key.startswith(prefix)}

    assert {key.removeprefix(prefix): not is_optional(kind) for key, kind in output.items()} == {
        field.alias or key: field.is_required() for key, field in parsed.model_fields.items()
    }


def test_a_file_from_another_editor_reads_the_same():
    saved = "\ufeff" + TEXTS["tune"].replace("+++\n", "+++  \n").replace("\n", "\r\n")

    assert normalised(saved, TEXTS["tune"]) == TEXTS["tune"]


def test_instructions_that_do_not_name_the_fields_get_the_schema():
    assert "- trust: boolean" in check_skill("judge", "+++\nversion = 1\n+++\nBe strict.").system


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "problem"),
    [
        ("propose", "[inputs]\n", '[inputs]\nweather = "Rain"\n', "weather", 'no input "weather". Use: project'),
        ("propose", "\nfiles =", "\n# files =", "[inputs]", 'Put back: files = "The parent'),
        ("propose", "\napplies =", "\n# applies =", "[checks]", 'no skill can remove the code\'s check "applies"'),
        (
            "propose",
            "{problem}",
            "{cause}",
            "again =",
            'nothing fills in {cause} in the phrase "again". Use: {problem}',
        ),
        ("propose", "{problem}", "{problem.__class__}", "again =", "nothing fills in"),
        ("propose", "{problem}", "{problem", "again =", "lone brace"),
        ("propose", "attempts = 3", "attempts = 30", "attempts = 30", "from 1 to 3"),
        ("propose", "[phrases]\n", '[phrases]\nrules = ["Go."]\n', 'rules = ["Go', "Move it above the first table"),
        ("propose", "rules = []", 'rules = ["a\\nb"]', "rules", "make rule 1 one line"),
        ("propose", "rules = []", "rules = oops", "rules", "mend the TOML"),
        ("research", "{earlier}", "{problem}", "dead_end =", "Use: {earlier}"),
        ("judge", 'trust = "boolean"', 'trust = "text"', "trust =", 'would not accept that. Write: trust = "boolean"'),
        ("judge", "\nconfidence =", "\n# confidence =", "[output]", 'a reply without "confidence"'),
        ("judge", "the node is undecided, and never passes", "trusted", "unusable", "hands on in only one way"),
        ("tune", '"\n+++', '"\n[[avoid]]\nknob = "LR"\nreason = "x"\n+++', "[[avoid]]", "needs above, below or values"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_fix(name, old, new, line, problem):
    text = TEXTS[name].replace(old, new, 1)
    number = next(number for number, row in enumerate(text.split("\n"), 1) if row.startswith(line))

    with pytest.raises(InvalidSkill, match=f"^line {number}: .*{re.escape(problem)}"):
        check_skill(name, text)


PIECES = ["+++\n", "\n", "version = 1\n", "[[avoid]]\n", "[phrases]\n", "rules", "inputs", "again", "knob", "avoid"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["tune", "judge"]), st.lists(st.sampled_from([*PIECES, " = 1\n", " = [[]]\n", ' = "{"\n'])))
def test_any_text_is_a_skill_or_is_refused(name, pieces):
    with suppress(InvalidSkill):
        assert check_skill(name, f"+++\nversion = 1\n{''.join(pieces)}+++\nGo.").system


def test_avoid_narrows_a_knob_and_never_to_nothing():
    place = {"file": "train.py", "line": 1, "group": "other"}
    knobs = [
        Knob(name="LR", value=0.1, min=0.01, max=1, **place),
        Knob(name="OPT", value="a", choices=["a", "b"], **place),
    ]
    text = TEXTS["tune"]
    for avoid in [
        Avoid("LR", "diverges", above=0.3),
        Avoid("LR", "would leave nothing", below=0.5),
        Avoid("OPT", "crashes", values=("a",)),
        Avoid("OPT", "would leave nothing", values=("b",)),
        Avoid("GONE", "of another project", above=0),
    ]:
        text = with_avoid(text, avoid)
    lessons = {"LR": Narrowing(min=0.05), "OPT": Narrowing(choices=["a"])}

    assert narrowed_by(check_skill("tune", text), knobs, lessons) == {
        "LR": Narrowing(min=0.05, max=0.3),
        "OPT": Narrowing(choices=["b"]),
    }
    without_lessons = check_skill("tune", text.replace("\nlessons =", "\n# lessons ="))
    assert narrowed_by(without_lessons, knobs, lessons)["LR"] == Narrowing(max=0.3)
