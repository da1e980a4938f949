import pytest

from autosci.engine.judge.case import Case
from autosci.engine.judge.checks import judge_by_checks
from autosci.engine.project.diffs import readable_diff
from autosci.store.records import Execution, Handle, Metric, Settings, now


def judge(before="A = 1", after="A = 2", *, name="val_loss", value=0.25, file="train.py", **reported):
    handle = Handle(backend="local", key="")
    baseline = Execution(id=1, node=0, purpose="screen", seed=0, handle=handle, started_at=now(), outcome="ok")
    baseline = baseline.but(metric=0.5, touched=["scores.json"])
    case = Case(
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
    return judge_by_checks(case)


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
    assert {check.result for check in verdict.checks} <= {"passed", "not_run"}


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("SEED = {}", "a.py"),
        ("torch.manual_seed({0})  # try {0}", "a.py"),
        ("rng = random.Random({})", "a.py"),
        ("split(x, random_state={})", "a.py"),
        ("parser.add_argument('--seed', type=int, default={})", "a.py"),
        ("seed: {}", "a.yaml"),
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
