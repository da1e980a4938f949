import ast
import json
import re
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.project.seeds import find_seeds, may_hold_seed, reseed

# `@` is a seed that varies. Every other number must stay.
VARIED = {
    "train.py": [
        "SEED = @  # seed = 5",
        "é = 'é'; RANDOM_STATE: int = @",
        "seed_val, lr = @, 3",
        "config = {'seed': @, 'data': {'seed': 3}}",
        "def train(lr=3, seed=@, *, n_seeds=4): pass",
        "def train(lr, seed): pass\ntrain(3, @)",
        "class Config:\n    seed: int = field(default=@)",
        "parser.add_argument('-s', '--seed', type=int, default=@)",
        "seed = int(os.environ.get('SEED', '@'))",
        "random.seed(@); np.random.seed(@); torch.cuda.manual_seed_all(@)",
        "torch.manual_seed(@ + offset)",
        "g = torch.Generator().manual_seed(@)",
        "pl.seed_everything(@); set_seed(@); tf.random.set_seed(@)",
        "a, b = jax.random.split(jax.random.PRNGKey(@), 2)",
        "model = Forest(100, random_state=@)",
        "SEED = @\nrng = default_rng(SEED + 1)",
        "def train_and_evaluate():\n    rng = RandomState(@)",
        "loader = DataLoader(d, generator=Generator().manual_seed(@))",
        "a = default_rng(3)\np = a.permutation(9)\nval_idx = p[:3]\nb = default_rng(@)\nw = b.normal()",
        "rng = default_rng(@)\nx_val = rng.normal()\nw = rng.normal()",
    ],
    "c.yaml": ["seed: @ # 3", "data:\n  seed: 3\ntrain:\n  seed: @", "a: {seed: @}\nb: |\n  seed: 3\nc: the seed: 3"],
    "c.toml": ["seed = @\nnote = 'seed = 3'\n[split]\nseed = 3"],
    "c.json": ['{"dataset": {"seed": 3}, "seed": @, "note": "seed: 3"}', '{\n "seed": @\n}'],
    "a.cpp": [
        "#define SEED @",
        "const int kSeed = @u; // seed = 3;",
        "void make_data() {\n  srand(3);\n}\nint main() {\n  srand(@);\n}",
        'std::mt19937 gen{@}; puts("srand(3)");',
    ],
    "a.sh": ["SEED=${SEED:-@} # seed=3\necho seed=3", "python split.py --seed 3\npython train.py \\\n --seed '@'"],
}
CASES = [(path, text) for path, texts in VARIED.items() for text in texts]


@pytest.mark.parametrize(("path", "template"), CASES)
def test_a_seed_is_found_and_set(path, template):
    files = {path: template.replace("@", "42")}
    assert may_hold_seed(path, files[path])
    assert find_seeds(files, "true")
    assert reseed(files, "true", 777) == ({path: template.replace("@", "777")}, "true")


@pytest.mark.parametrize(
    "command",
    ["t --seed @", "t --seed=@ --split-seed 3", "t train.seed=@ data.seed=3", "SEED=@ t", "t --n-seeds 3 --seed @"],
)
def test_the_command_is_reseeded(command):
    assert reseed({}, command.replace("@", "1"), 777) == ({}, command.replace("@", "777"))


@pytest.mark.parametrize(
    "text",
    [
        "num_seeds = 3; seeds = [1, 2]; seed_everything = True; seed = None; seed = -1; seed_length = 5",
        "print('seed = 3')  # np.random.seed(3)",
        "SPLIT_SEED = 1; val_seed = 2; data_rng = default_rng(3)",
        "train_test_split(x, random_state=1); StratifiedKFold(5, random_state=1); make_moons(random_state=1)",
        "random_split(d, [1, 2], generator=torch.Generator().manual_seed(1))",
        "def make_dataset(seed=1):\n    np.random.seed(2)\nmake_dataset(3)",
        "def run(seed=1):\n    KFold(random_state=seed)\n    Forest(random_state=seed)",
        "seed = (",
    ],
)
def test_what_is_no_seed_or_fixes_the_exam_stays(text):
    assert find_seeds({"train.py": text}, "true") == []
    assert reseed({"train.py": text}, "true", 777) == ({}, "true")


def test_the_places_are_named():
    files = {"train.py": "\nSEED = 42", "b.py": "seed = os.getenv('AUTOSCI_SEED', 0)", "task.py": "seed(1)"}
    assert find_seeds(files, "t --seed 1 {seed}") == [
        "b.py reads AUTOSCI_SEED",
        "run has {seed}",
        "train.py:2 SEED = 42",
        "run: --seed 1",
    ]


def test_a_constant_that_also_feeds_a_split_varies_for_the_training_alone():
    text = "SEED = {}\ntrain_test_split(x, random_state={})\nseed(SEED)"
    assert reseed({"t.py": text.format(42, "SEED")}, "", 7)[0] == {"t.py": text.format(7, 42)}


def test_a_split_keeps_the_value_that_the_command_gave_it():
    files = {"t.py": "p.add_argument('--seed', default=0)\nload_data(args.seed)"}
    changed, command = reseed(files, "python t.py --seed 5", 7)
    assert changed["t.py"].endswith("load_data(5)")
    assert not command.endswith(" 5")


@pytest.mark.parametrize(("keep", "left"), [("*.py", 1), ("SEED", 2), ("run", 2)])
def test_keep_seeds_names_files_constants_or_the_command(keep, left):
    assert len(find_seeds({"t.py": "SEED = 1\nseed(2)"}, "t --seed 3", [keep])) == left


def test_a_literal_does_not_join_the_stream_of_the_engines_own_seed():
    text = "a = default_rng(int(os.environ['AUTOSCI_SEED']))\nb = default_rng(1)"
    assert "default_rng(7)" not in reseed({"t.py": text}, "", 7)[0]["t.py"]


def test_a_seed_that_is_multiplied_stays_small():
    changed, _ = reseed({"t.py": "SEED = 1\nseed(SEED * 10000)"}, "", 2**31 - 1)
    assert int(changed["t.py"].split()[2]) * 10000 < 2**31


seeds = st.integers(0, 2**31 - 1)
PARSERS = {"py": ast.parse, "yaml": yaml.compose, "toml": tomllib.loads, "json": json.loads}


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([case for case in CASES if "the seed:" not in case[1]]), seeds, seeds, seeds)
def test_only_digits_change_and_the_old_literal_has_no_say(case, one, other, seed):
    path, template = case
    texts = [template.replace("@", str(literal)) for literal in (one, other)]
    first, second = (reseed({path: text}, "", seed)[0].get(path, text) for text in texts)
    assert first == second
    assert re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", texts[0])
    PARSERS.get(path.partition(".")[2], str)(first)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=8), seeds)
def test_equal_literals_stay_equal_and_others_apart(literals, seed):
    text = "\n".join(f"seed({literal})" for literal in literals)
    values = [int(n) for n in re.findall(r"\d+", reseed({"t.py": text}, "", seed)[0].get("t.py", text))]
    assert [values.index(value) for value in values] == [literals.index(literal) for literal in literals]
    assert max(values) < 2**31 - 10**6


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(list(VARIED)),
    st.lists(st.sampled_from([*["seed", "1", "_", "=", ":", "(", ")", "{", "}", "'", '"', "#", "\\", "é"], " ", "\n"])),
)
def test_odd_text_keeps_its_lines(path, pieces):
    text = "".join(pieces)
    changed, command = reseed({path: text}, text, 7)
    assert changed.get(path, text).count("\n") == command.count("\n") == text.count("\n")
