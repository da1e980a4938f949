"""What holds a run up and what will end it, in a narrow terminal."""

from datetime import timedelta

from autosci.store.records import Budget, Metric, Node, Noise, Run, Settings, Setup, Snapshot, Spend, now
from autosci.tui.cli.plain import run_list
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import header as views
from autosci.tui.views import runs
from autosci.tui.views.lines import length, plain

SETTINGS = Settings(run="true", edit=["a"], metric=Metric(name="loss", direction="minimize"))
RUN = Run(id="r1", name="night", project="/p", settings=SETTINGS)


def test_a_reason_is_wrapped_and_an_endless_one_says_where_the_rest_is():
    reason = "The model is rate limited (429: too many tokens in this minute for this account). Next try at 03:12."
    lines = views.warnings(RUN.but(waits={"model": reason}), 78)
    assert " ".join(plain(line).strip() for line in lines) == f"! {reason}"

    lines = views.warnings(RUN.but(waits={"model": reason * 4}), 78)
    assert len(lines) == 3
    assert plain(lines[-1]).endswith("(`show` has all)")
    assert all(length(line) <= 78 for line in lines)


def test_the_lists_of_runs_say_what_a_run_waits_for():
    run = RUN.but(waits={"gpu": "alice is using GPU 1"})

    assert "running, waits for GPU" in run_list([run])
    assert "night [waits for GPU]" in plain(runs.row(run, 76, marked=False))
    assert "alice is using GPU 1." in [plain(line).strip() for line in runs.summary(run, 76)]


def test_a_studys_runs_are_listed_apart_and_one_that_tests_no_gain_says_so():
    own = RUN.but(state="finished", baseline_metric=0.5)
    tested, measured = own.but(id="r2", study="s1/3/main", repeats=[3, 3]), own.but(id="r3", study="s1/3/ablations")

    mine, of_studies = run_list([tested, own, measured.but(repeats=[0, 3, 3])]).split("Started by studies:")

    assert "r1" in mine and "r2" not in mine
    assert [line.rpartition(", ")[2] for line in of_studies.splitlines()[2:]] == ["no confirmed gain", "tests no gain"]


def test_with_many_budgets_the_stop_time_and_the_nearest_limit_stay_in_view():
    budget = Budget(experiments=4000, usd=20.0, gpu_hours=48.0, disk=200 << 30)
    run = RUN.but(settings=SETTINGS.but(budget=budget), stop_at=now() + timedelta(minutes=10), seconds=40_000.0)
    run = run.but(experiments=120, disk=150 << 30, spend=Spend(usd=12.5, tokens=2_340_000, gpu_hours=11.5))

    line = plain(views._budgets(run, 78, now()))

    assert len(line) <= 78
    assert "150 GB/200 GB" in line
    assert "until" in line


def test_a_leader_that_must_wait_for_its_repeats_is_named():
    def header(metric, **budget):
        run = RUN.but(settings=SETTINGS.but(budget=Budget(**budget)), noise=Noise(deviation=0.01, executions=3))
        nodes = [
            Node(id=0, parent=None, operation="baseline", status="trusted", metric=1.0),
            Node(id=1, parent=0, operation="improve", status="trusted", metric=metric),
        ]
        model = RunModel(Snapshot(event=0, run=run, setup=Setup(editable={}), nodes=nodes, inbox=[]))
        return " ".join(map(plain, views.header(model, 78)))

    assert "node 1 leads; under a time limit" in header(0.5, time=3600)
    assert "leads" not in header(0.99, time=3600) + header(0.5, experiments=50)
