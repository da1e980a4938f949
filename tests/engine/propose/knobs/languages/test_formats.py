"""Each language's finder sees the values that its parser sees, and an edit changes one literal only."""

import ast
import json
import shutil
import subprocess
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.propose.knobs.constants import constants_in
from autosci.engine.propose.knobs.span import rewrite

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def found(file, text):
    return {constant.key: constant.span.value for constant in constants_in(file, text)}


def edited(file, text, key, value):
    (span,) = [constant.span for constant in constants_in(file, text) if constant.key == key]
    return rewrite(text, [(span, value)])


PYTHON = """\
import argparse, os
LR = 1e-3  # peak
SHIFT: float = -2
BETAS = (0.9, 0.95)
A, B = 1, 2
RATE = float(os.environ.get("RATE", "0.5"))
CONFIG = {"optim": {"momentum": 0.9}, "model": dict(depth=3)}
TABLE = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]

@dataclass
class Config:
    dropout: float = 0.1
    hidden: int = field(default=64, repr=False)

class Net:
    def __init__(self, width=32):
        self.slope = 0.2
        self.drop = nn.Dropout(0.3)

def main():
    clip = 1.0
    optimiser = Adam(net.parameters(), lr=0.01, foo=3)
    plot(alpha=0.5, width=0.8)

if __name__ == "__main__":
    EPOCHS = 3
    parser.add_argument("-w", "--weight-decay", type=float, default=0)
"""


def test_python_constants():
    assert found("train.py", PYTHON) == {
        "LR": 0.001,
        "SHIFT": -2.0,
        "BETAS[0]": 0.9,
        "BETAS[1]": 0.95,
        "A": 1,
        "B": 2,
        "RATE": 0.5,
        "CONFIG.optim.momentum": 0.9,
        "CONFIG.model.depth": 3,
        "Config.dropout": 0.1,
        "Config.hidden": 64,
        "Net.width": 32,
        "Net.slope": 0.2,
        "Net.Dropout.p": 0.3,
        "main.clip": 1.0,
        "main.Adam.lr": 0.01,
        "EPOCHS": 3,
        "--weight-decay": 0.0,
    }


def test_names_do_not_depend_on_values_or_lines():
    moved = "# a new first line\nEXTRA = 1\n" + PYTHON.replace("0.9", "0.8")
    assert list(found("train.py", moved)) == ["EXTRA", *found("train.py", PYTHON)]


def test_equal_names_are_numbered():
    assert found("t.py", "a = SGD(lr=0.1)\nb = SGD(lr=0.2)\n") == {"SGD.lr#1": 0.1, "SGD.lr#2": 0.2}


def test_of_two_plain_assignments_the_last_is_the_constant():
    assert edited("t.py", "LR = 0.1\nLR = 0.2\n", "LR", 0.5) == "LR = 0.1\nLR = 0.5\n"


@pytest.mark.parametrize(
    ("file", "before", "value", "after"),
    [
        ("t.py", 'é = "日本"; x = 0.1  # ü', 0.25, 'é = "日本"; x = 0.25  # ü'),
        ("t.py", "\x0c\n# \u2028 \x0c\nx   =  -1\n", 2, "\x0c\n# \u2028 \x0c\nx   =  2\n"),
        ("t.py", "x = 10_000", 20000, "x = 20_000"),
        ("t.py", "x = 3e-4", 0.00125, "x = 1.25e-3"),
        ("t.py", "x = 2**19", 2**18, "x = 2**18"),
        ("t.py", "x = 'relu'", "gelu", "x = 'gelu'"),
        ("t.py", 'x = "relu"', "gelu", 'x = "gelu"'),
        ("t.py", 'x = int(os.getenv("X", "4"))', 8, 'x = int(os.getenv("X", "8"))'),
        ("c.yaml", "x: 1e-3  # é\n", 1e-5, "x: 1.0e-5  # é\n"),
        ("c.yaml", "x: &a 0.1\ny: *a\n", 0.2, "x: &a 0.2\ny: *a\n"),
        ("c.yaml", "x: relu\n", "no", 'x: "no"\n'),
        ("c.yaml", "x: 'a'\n", "it's", "x: 'it''s'\n"),
        ("c.toml", "x = 1_000 # why\n", 2000, "x = 2_000 # why\n"),
        ("c.toml", "x = 'a'\n", "b", "x = 'b'\n"),
        ("c.json", '{"x": 1, "x":  2}', 3, '{"x": 1, "x":  3}'),
        ("k.cu", "#define x (0.1f) // é\n", 2, "#define x (2.0f) // é\n"),
        ("k.cpp", "constexpr auto x = 1'024UL;", 2048, "constexpr auto x = 2'048UL;"),
        ("k.c", "const int x = 0x10;", 32, "const int x = 0x20;"),
    ],
)
def test_an_edit_keeps_the_style_and_everything_around_it(file, before, value, after):
    assert edited(file, before, "x", value) == after


def test_yaml_leaves_aliases_interpolations_and_doubtful_values_alone():
    text = """\
base: &base {lr: 1e-3, betas: [0.9, 0.99]}
copy: *base
merged:
  <<: *base
  rate: ${base.lr}
  quoted: "${base.lr}"
  missing: ???
  octal: 017
  switch: yes
  tagged: !!float 1
  ? [odd, key]
  : 5
  layers:
    - width: 8
"""
    assert found("c.yml", text) == {
        "base.lr": 0.001,
        "base.betas[0]": 0.9,
        "base.betas[1]": 0.99,
        "merged.layers[0].width": 8,
    }


def test_toml_tables():
    text = '''\
note = """lr = 1 ""\\"
[fake]"""
day = 1979-05-27 07:32:00
[ optim . "a.b" ] # lr = 2
inline = { lr = 1e-3, x.y = [1, # one
  2,] }
[[layer]]
width = 8
[[layer]]
[layer.norm]
on = true
'''
    assert found("c.toml", text) == {
        "note": 'lr = 1 """\n[fake]',
        "optim.a.b.inline.lr": 0.001,
        "optim.a.b.inline.x.y[0]": 1,
        "optim.a.b.inline.x.y[1]": 2,
        "layer[0].width": 8,
        "layer[1].norm.on": True,
    }


C = """\
#define LR 0.01f /* rate */
#define TWICE(x) 2
#define SUM 1 + 2
// #define OLD 3
/* const int gone = 4; */
#if 0
#ifdef X
#endif
#define DEAD 5
#else
#define ALIVE -6
#endif
static const char *text = "const int quoted = 7;";
static constexpr std::size_t kWidth{64}, kDepth = 010;
float const decay = 1;
const int derived = 2 * kWidth;
int variable = 9;
void f(const int n = 3, int m = 4);
"""


def test_c_constants():
    values = found("k.cpp", C)
    assert values == {
        "LR": 0.01,
        "ALIVE": -6,
        "text": "const int quoted = 7;",
        "kWidth": 64,
        "kDepth": 8,
        "decay": 1.0,
    }
    assert isinstance(values["decay"], float)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_compiler_reads_the_edited_values(tmp_path):
    text = '#include <stdio.h>\n#define A 1.f\nconst long B = 3L;\nint main(){printf("%g %ld", A, B);}\n'
    (tmp_path / "k.c").write_text(edited("k.c", edited("k.c", text, "A", 1e-5), "B", -7))
    subprocess.run(["cc", "k.c", "-o", "k"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "k"], text=True) == "1e-05 -7"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("t.py", "LR = 0.1\ndef f(:\n"),
        ("t.py", "LR = 0.1\0"),
        ("t.py", "LR = " + "-" * 5000 + "1"),
        ("c.yaml", "lr: 0.1\nx: [1\n"),
        ("c.toml", "lr = 0.1\nlr = 0.2\n"),
        ("c.json", '{"lr": 0.1,}'),
        ("c.json", "[" * 5000 + "]" * 5000),
        ("notes.txt", "LR = 0.1"),
    ],
    ids=range(8),
)
def test_a_file_that_does_not_parse_yields_nothing(file, text):
    assert found(file, text) == {}


reals = st.floats(-1e30, 1e30)
texts = st.text(st.characters(codec="utf-8", exclude_characters="$"), max_size=6)
scalars = st.booleans() | st.integers(-(10**9), 10**9) | reals | texts
keys = st.sampled_from(["lr", "b", "é", "two words", "x-y"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
documents = st.dictionaries(keys, values, min_size=1, max_size=3)


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml_value(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[ # é\n" + ",\n".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


FORMATS = {
    "c.json": (lambda document: json.dumps(document, indent=1, ensure_ascii=False), json.loads),
    "c.toml": (lambda d: "".join(f'"{k}" = {toml_value(v)} # ü\n' for k, v in d.items()), tomllib.loads),
    "block.yaml": (lambda document: yaml.safe_dump(document, allow_unicode=True), yaml.safe_load),
    "flow.yaml": (lambda document: yaml.safe_dump(document, default_flow_style=True), yaml.safe_load),
    "t.py": (lambda d: f"\x0c# é\nC = {d!r}\n", lambda text: {"C": ast.literal_eval(text.split("=", 1)[1])}),
}


def leaves(node, path=()):
    if not isinstance(node, dict | list):
        return {path: node}
    items = node.items() if isinstance(node, dict) else enumerate(node)
    return {at: leaf for key, item in items for at, leaf in leaves(item, (*path, key)).items()}


@pytest.mark.parametrize("file", FORMATS)
@seeded
@given(document=documents, new=scalars)
def test_the_real_parser_agrees_before_and_after_an_edit(file, document, new):
    dump, load = FORMATS[file]
    text = dump(document)
    before = leaves(load(text))
    spans = {constant.span.path: constant.span for constant in constants_in(file, text)}
    assert set(spans) >= {path for path, value in before.items() if not isinstance(value, str)}
    for path, span in spans.items():
        assert repr(span.value) == repr(before[path])
        changed = rewrite(text, [(span, new)])
        expected = before | {path: new}
        assert repr(leaves(load(changed))) == repr(expected)
        assert [constant.span.path for constant in constants_in(file, changed)] == list(spans)


@seeded
@given(old=reals, new=reals, form=st.sampled_from(["#define x {}f\n", "/*é*/ constexpr double x = {};"]))
def test_a_c_number_survives_an_edit(old, new, form):
    assert found("k.cu", edited("k.cu", form.format(old), "x", new)) == {"x": new}


@pytest.mark.parametrize("file", ["t.py", "c.yaml", "c.toml", "c.json", "k.cpp"])
@seeded
@given(
    cut=st.tuples(st.integers(0, 700), st.integers(0, 40)),
    insert=st.text("\"'[]{}=:,#&*-.e1\n é", max_size=4),
)
def test_damaged_text_never_raises(file, cut, insert):
    document = {"a": {"lr": 0.1, "b": [1, "x", {"c": True}]}}
    text = {"t.py": PYTHON, "k.cpp": C}.get(file) or FORMATS.get(file, FORMATS["block.yaml"])[0](document)
    start = cut[0] % len(text)
    damaged = text[:start] + insert + text[start + cut[1] :]
    assert all(0 <= c.span.start < c.span.end <= len(damaged) for c in constants_in(file, damaged))
