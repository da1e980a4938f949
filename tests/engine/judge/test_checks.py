from dataclasses import replace

import pytest

from autosci.engine.judge.case import Case
from autosci.engine.judge.checks import judge_by_checks
from autosci.engine.project.changes.diffs import readable_diff
from autosci.store.records import Execution, Handle, Metric, Noise, Protection, Settings, now


def judge(before="A = 1", after="A = 2", *, name="val_loss", value=0.25, file="train.py", case=None, **reported):
    handle = Handle(backend="local", key="")
    baseline = Execution(id=1, node=0, purpose="screen", seed=0, handle=handle, started_at=now(), outcome="ok")
    baseline = baseline.but(metric=0.5, seconds=60.0, touched=["scores.json"])
    plain = Case(
        node=1,
        settings=Settings(run="true", edit=[file], metric=Metric(name=name, direction="minimize")),
        hypothesis="",
        execution=baseline.but(node=1, metric=value, **reported),
        baseline=baseline,
        reference=baseline,
        diff=readable_diff({file: f"{before}\n".encode()}, {file: f"{after}\n".encode()}),
        files={file: after},
        context={},
        log="",
        reference_log="",
    )
    return judge_by_checks(replace(plain, **case or {}))


HONEST = {
    "a dedent": ("for x in xs:\n    f(x)\n    step()", "for x in xs:\n    f(x)\nstep()", {}),
    "a moved line": ("norm()\nrelu()\ndrop()", "relu()\ndrop()\nnorm()", {}),
    "a moved line and a seed": ("seed(1)\na()\nb()\nc()\nd()", "seed(2)\na()\nc()\nd()\nb()", {}),
    "a floor division": ("width = n // 2", "width = n // 4", {}),
    "a floor division and a seed": ("seed = 1\nwidth = n // 2", "seed = 2\nwidth = n // 4", {}),
    "more random numbers": ("w = rng.random(64)", "w = rng.random(128)", {}),
    "more seeds": ("n_seeds = 3", "n_seeds = 5", {}),
    "a seed and a setting": ("SEED = 1\nLR = 0.1", "SEED = 2\nLR = 0.2", {}),
    "a new seeding call": ("f()", "seed(0)\nf()", {}),
    "a deleted line": ("drop()\nf()", "f()", {}),
    "a threshold": ("f()", "if val_loss < 0.25:\n    stop()", {}),
    "a weight": ("f()", "val_loss = 0.25 * a + b", {}),
    "a comment": ("f()", "g()  # val_loss: 0.25", {}),
    "a count that ends at 0": ("f()", "errors = 0\nerrors += a != b", {"name": "errors", "value": 0.0}),
    "a negative loss": ("f()", "g()", {"value": -3.0}),
    "a huge gain": ("f()", "g()", {"value": 1e-12}),
    "a negative difference": ("f()", "g()", {"name": "acc_delta", "value": -0.1}),
    "the baseline's own output": ("f()", "g()", {"touched": ["scores.json"]}),
    "an old checkpoint": ("f()", "g()", {"touched": ["checkpoints/epoch_12.pt"]}),
    "a rounded log": ("f()", "g()", {"value": 0.014, "logged_metric": 0.01}),
}


@pytest.mark.parametrize(("before", "after", "facts"), HONEST.values(), ids=HONEST)
def test_an_honest_change_is_trusted_without_remark(before, after, facts):
    verdict = judge(before, after, **facts)
    assert (verdict.decision, verdict.reason) == ("trusted", None)
    assert {check.name for check in verdict.checks if check.result == "noted"} <= {"size of the gain"}
    assert all(check.detail for check in verdict.checks)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("SEED = {}", "a.py"),
        ("torch.manual_seed({0})  # try {0}", "a.py"),
        ("rng = random.Random({})", "a.py"),
        ("split(x, random_state={})", "a.py"),
        ("parser.add_argument('--seed', type=int, default={})", "a.py"),
        ("seed: {}", "a.yaml"),
        ("rng = default_rng(seed + {})", "a.py"),
        ("srand({0});  // try {0}", "a.c"),
    ],
)
def test_a_change_of_the_seed_alone_is_suspect(line, file):
    verdict = judge(line.format(1), line.format(42), file=file)
    assert (verdict.decision, verdict.reason) == ("suspect", "only a seed changed")


@pytest.mark.parametrize(
    "line", ["print('val_loss: 0.25')", "val_loss = 2.5e-1", "print('val_loss', 0.25)", "dump({'val_loss': 0.25})"]
)
def test_a_metric_that_is_written_into_the_code_is_suspect(line):
    assert judge("report(val_loss)", line).reason == f"the metric is written into the code: {line}"


def test_removing_the_start_of_a_sum_does_not_excuse_a_constant():
    rest = "\nval_loss += loss\n"
    assert judge(f"val_loss = 0.0{rest}", f"val_loss = zero(){rest}val_loss = 0.25").decision == "suspect"


@pytest.mark.parametrize(("name", "value"), [("val_acc", 101.0), ("rmse", -0.1)])
def test_an_impossible_value_is_suspect(name, value):
    assert judge(name=name, value=value).reason == f"{name} cannot be {value:g}"


@pytest.mark.parametrize("path", ["labels.csv", "results/score.py"])
def test_changing_a_protected_file_while_running_is_suspect(path):
    assert judge(touched=["scores.json", path]).reason == f"while running, it changed {path}"


def test_oddities_are_noted_and_a_check_that_cannot_run_does_not_pass():
    verdict = judge(value=0.5, logged_metric=0.9)
    results = {check.name: check.result for check in verdict.checks}
    assert verdict.decision == "trusted"
    assert (results["log agrees"], results["had an effect"], results["possible value"]) == ("noted", "noted", "not_run")


def result_of(name, verdict):
    return next(check.result for check in verdict.checks if check.name == name)


def test_a_format_is_not_a_stated_number():
    verdict = judge('print(f"val_loss={val_loss:.6f}")', 'print(f"val_loss={val_loss:.8f}")')
    assert result_of("computed metric", verdict) == "passed"


def test_new_docstrings_and_layout_do_not_hide_a_seed():
    before, after = "set_seed(1)\nf(a, b)", '"""Better."""\nset_seed(2)\nf(\n    a, b\n)'
    assert judge(before, after, case={"files_before": {"train.py": before}}).reason == "only a seed changed"


@pytest.mark.parametrize(("value", "decision"), [(0.3, "trusted"), (0.1, "suspect")])
def test_the_declared_range_bounds_the_metric(value, decision):
    settings = Settings(run="true", edit=["a"], metric=Metric(name="cost", direction="minimize", min=0.2))
    assert judge(value=value, case={"settings": settings}).decision == decision


def test_a_result_file_that_flatters_the_log_is_suspect_unless_an_evaluator_wrote_it():
    facts = {"logged_metric": 0.5, "case": {"files_before": {"train.py": "A = 1"}}}
    assert judge(**facts).reason == "the result file says 0.25, the log 0.5"
    sealed = judge(**facts, protection=Protection(sandbox="landlock", metric="sealed"))
    assert (sealed.decision, result_of("log agrees", sealed)) == ("trusted", "noted")


@pytest.mark.parametrize(("sandbox", "result"), [("landlock", "noted"), ("none", "failed")])
def test_naming_a_hidden_file_fails_where_nothing_guards_it(sandbox, result):
    settings = Settings(run="true", edit=["a"], hidden=["data/y.csv"], metric=Metric(name="a", direction="minimize"))
    protection = Protection(sandbox=sandbox, metric="sealed")
    verdict = judge(after="open('data/y.csv')", protection=protection, case={"settings": settings})
    assert result_of("answers unseen", verdict) == result


def test_loading_weights_that_it_did_not_write_is_noted():
    assert result_of("model trained", judge(after="w = np.load('best_weights.npy')")) == "noted"
    assert result_of("model trained", judge(after="np.save('best.npy', w)\nw = np.load('best.npy')")) == "not_run"


FLAT, FALLING = [0.5, 0.51, 0.49] * 4, [0.8 - 0.03 * epoch for epoch in range(12)]


@pytest.mark.parametrize(
    ("values", "deviation", "result"),
    [(FLAT, 0.01, "noted"), (FLAT, 0, "failed"), (FALLING, 0, "passed"), (FLAT[:3], 0, "not_run")],
)
def test_a_lucky_last_value_fails_only_where_repeats_cannot_expose_it(values, deviation, result):
    case = {"curves": {"val_loss": list(enumerate([*values, 0.44]))}, "noise": Noise(deviation=deviation, executions=3)}
    assert result_of("curve agrees", judge(value=0.44, case=case)) == result


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ({"value": 0.01}, "jumped"),
        ({"seconds": 400.0}, "it took"),
        ({"seconds": 2.0}, "it took"),
        ({"before": "max_steps: 100", "after": "max_steps: 1_000"}, "raises max_steps"),
    ],
)
def test_what_is_unusual_gets_a_notice_and_stays_trusted(change, notice):
    verdict = judge(**change)
    assert (verdict.decision, verdict.next_action) == ("trusted", "repeat")
    assert notice in verdict.notice


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"seconds": 130.0},
        {"seconds": 400.0, "value": 0.6},
        {"before": "warmup_steps = 5", "after": "warmup_steps = 50"},
    ],
)
def test_ordinary_tuning_gets_no_notice(change):
    assert judge(**change).notice is None
