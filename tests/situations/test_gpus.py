"""A shared GPU server: a real engine and the real pynvml binding, on a stand-in for the driver's library."""

import csv
import io
import os

import psutil
import pytest

from autosci.engine.api import UsageError
from autosci.engine.execute.gpus.cores import physical_cores
from support import nvml
from support.cards import HeldRun, unrelated_process
from support.cockpit import SMALL, cockpit
from support.engine import cli, eventually, kill_engine, running_engine
from support.nvml import GIB, Scene, card_uuid
from support.runs import is_gone, statuses, stored_events

USER = psutil.Process().username()
HOSTS_PID = 2**22 + 1
"""No process here has it."""


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("nvml"), cards=4)
    with running_engine(tmp_path_factory.mktemp("home")) as client:
        yield scene, client


@pytest.fixture
def scene(_server, monkeypatch):
    for name, value in {**_server[0].variables, "CUDA_VISIBLE_DEVICES": "0"}.items():
        monkeypatch.setenv(name, value)
    yield _server[0]
    _server[0].clear()


@pytest.fixture
def client(_server, scene, monkeypatch):
    client = _server[1]
    monkeypatch.setenv("AUTOSCI_HOME", str(client.home.root))
    yield client
    for run in client.runs():
        if not run.ended:
            client.stop(run.id)


@pytest.fixture
def colleague():
    with unrelated_process() as process:
        yield process.pid
        assert process.poll() is None, "someone else's process was signalled"


def until_noticed(client, card=0):
    eventually(lambda: client.machine().gpus[card].obstacle)


def test_21_a_colleagues_job_takes_the_card_and_the_result_is_repeated(client, scene, colleague, tmp_path):
    run = HeldRun(client, tmp_path, sharing={"tolerate": 0.1})
    ours = run.experiment().pid
    scene.put(0, colleague, 12 * GIB)

    disturbed = run.ended()
    assert (disturbed.outcome, disturbed.metric) == ("disturbed", None)
    assert f"{USER} used GPU 0" in disturbed.cause
    assert is_gone(ours)
    reason = run.waits_for(f"{USER} is using GPU 0")
    assert (run.started, client.show(run.id).nodes[1].status) == (1, "proposed")

    scene.remove(0, colleague)
    run.experiment(2).finish()
    report = client.wait(run.id)
    assert (statuses(report), report.experiments, report.waits) == (["trusted", "trusted"], 1, {})
    assert [(e.outcome, e.seed) for e in run.executions()] == [("disturbed", disturbed.seed), ("ok", disturbed.seed)]
    assert [event.text for event in stored_events(client, run.id)].count(reason) == 1


@pytest.mark.parametrize("pid", ["visible", HOSTS_PID, 0], ids=["on the host", "in a container", "unlisted"])
def test_21_running_out_of_memory_beside_a_colleague_is_no_failed_idea(own_client, scene, colleague, tmp_path, pid):
    run, pid = HeldRun(own_client, tmp_path), colleague if pid == "visible" else pid
    first = run.experiment()
    scene.put(0, pid, 12 * GIB)
    first.finish(fail=True)

    assert run.ended().outcome == "disturbed"
    assert "CUDA out of memory" in run.ended().cause
    run.waits_for("is using GPU 0")
    scene.remove(0, pid)
    run.experiment(2).finish()

    assert statuses(own_client.wait(run.id)) == ["trusted", "trusted"]
    assert all(verdict.decision != "failed" for verdict in own_client.node(run.id, 1).verdicts)


def test_in_a_container_our_own_process_is_no_colleague(own_client, scene, tmp_path):
    run = HeldRun(own_client, tmp_path, sharing={"tolerate": 0.01})
    experiment = run.experiment()
    scene.put(0, HOSTS_PID, 12 * GIB)
    eventually(lambda: own_client.machine().gpus[0].processes)
    scene.remove(0, HOSTS_PID)
    experiment.finish(fail=True)

    assert statuses(own_client.wait(run.id)) == ["trusted", "failed"]
    assert [(e.outcome, e.usage.peak_memory) for e in run.executions()] == [("crashed", 12 * GIB)]


def test_endless_disturbance_pauses_the_run(client, scene, colleague, tmp_path):
    heard = tmp_path / "heard"
    notify = f'echo "$AUTOSCI_EVENT $AUTOSCI_MESSAGE" >> {heard}'
    run = HeldRun(client, tmp_path, sharing={"tolerate": 0.01, "repeats": 1}, notify=notify)
    for attempt in (1, 2):
        ours = run.experiment(attempt).pid
        scene.put(0, ours)
        scene.put(0, colleague, 12 * GIB)
        eventually(lambda: is_gone(ours))  # noqa: B023
        scene.remove(0, ours)
        assert run.ended(attempt).outcome == "disturbed"
        scene.remove(0, colleague)

    run.waits_for("node 1 was disturbed 2 times in a row")
    assert client.show(run.id).state == "paused"
    eventually(lambda: heard.exists() and heard.read_text().startswith("pause "))
    client.resume(run.id)
    run.experiment(3).finish()
    assert statuses(client.wait(run.id)) == ["trusted", "trusted"]


def test_a_server_that_computes_for_the_experiment_cannot_hold_the_run_up_for_ever(client, scene, colleague, tmp_path):
    run = HeldRun(client, tmp_path, sharing={"tolerate": 0.01, "repeats": 1})
    run.experiment()
    scene.put(0, colleague, 12 * GIB)
    assert run.ended().outcome == "disturbed"
    scene.remove(0, colleague)
    again = run.experiment(2)
    scene.put(0, colleague, 12 * GIB)
    until_noticed(client)
    again.finish(fail=True)

    assert run.ended(2).outcome == "crashed"
    assert "may be the experiment's work" in client.show(run.id).warnings["gpu-owner"]


def test_22_a_refused_query_blanks_its_field_and_the_others_work(client, scene, tmp_path):
    for query in ("utilisation", "processes", "energy", "shares"):
        scene.refuse(query, code=nvml.NO_PERMISSION)
    run = HeldRun(client, tmp_path)
    experiment = run.experiment()
    scene.put(0, 0, 3 * GIB)
    eventually(lambda: client.machine().gpus[0].memory_used == 3 * GIB)
    gpu = client.machine().gpus[0]
    scene.remove(0, 0)
    experiment.finish()

    assert (gpu.utilisation, gpu.processes, gpu.temperature) == (None, None, 40)
    node = client.wait(run.id).nodes[1]
    assert (node.status, node.usage.utilisation, node.usage.peak_memory) == ("trusted", None, 3 * GIB)
    assert node.usage.joules > 0  # from the power


def test_22_mig_slices_are_leased_and_watched_where_the_driver_allows(client, scene, colleague, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-8,MIG-undescribed")
    scene.refuse("utilisation")
    scene.put(8, colleague, 12 * GIB)
    run = HeldRun(client, tmp_path, candidates=2, workers=2)

    assert run.experiment().visible == "MIG-undescribed"
    run.waits_for(f"{USER} is using MIG-8")
    scene.remove(8, colleague)
    assert run.experiment(2).visible == "MIG-8"


def test_23_only_the_visible_cards_are_used_and_runs_share_them(client, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    first = HeldRun(client, tmp_path / "first", candidates=3, workers=3)
    one, two = first.experiment(1), first.experiment(2)
    assert {one.visible, two.visible} == {card_uuid(2), card_uuid(3)}

    second = HeldRun(client, tmp_path / "second", gpus=2)
    second.waits_for(f"{first.id} has GPU 2", f"{first.id} has GPU 3")
    one.finish()
    second.waits_for("GPU")
    eventually(lambda: len(client.machine().occupants) == 1)
    assert first.started == 2, "the free card is kept for the run that needs two"
    two.finish()
    first.experiment(3).finish()
    assert second.experiment().visible == f"{card_uuid(2)},{card_uuid(3)}"
    used = client.sql(f"SELECT DISTINCT unnest(gpus) FROM executions WHERE run IN ('{first.id}', '{second.id}')")
    assert sorted(row[0] for row in used.rows) == [card_uuid(2), card_uuid(3)]


def test_a_job_between_steps_blocks_the_card_and_an_idle_notebook_does_not(client, scene, colleague, tmp_path):
    scene.put(0, colleague, 8 * GIB, utilisation=0)
    run = HeldRun(client, tmp_path)
    run.waits_for(f"{USER} is using GPU 0")
    assert client.show(run.id).executions == 0

    scene.put(0, colleague, GIB, utilisation=0)
    run.experiment().finish()
    assert statuses(client.wait(run.id)) == ["trusted", "trusted"]


def test_a_card_whose_memory_is_not_freed_after_a_kill_is_withheld(client, scene, tmp_path):
    run = HeldRun(client, tmp_path, candidates=2)
    run.experiment()
    scene.put(0, 0, GIB, utilisation=0)
    client.veto(run.id, 1)

    run.waits_for("GPU 0 is withheld")
    assert "Memory on GPU 0 was not freed" in client.show(run.id).warnings["gpu-memory"]
    assert run.started == 1
    scene.remove(0, 0)
    run.experiment(2).finish()
    assert "gpu-memory" not in client.wait(run.id).warnings


def test_a_card_that_falls_off_the_bus_fails_no_idea(client, scene, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    run = HeldRun(client, tmp_path)
    first = run.experiment()
    scene.refuse("handle", 0, nvml.GPU_IS_LOST)
    first.finish(fail=True)

    assert (first.visible, run.experiment(2).visible) == (card_uuid(0), card_uuid(1))
    assert "the driver stopped answering for GPU 0" in run.ended().cause


async def test_usage_is_recorded_for_each_node(client, scene, tmp_path):
    run = HeldRun(client, tmp_path)
    experiment = run.experiment()
    ours = experiment.pid
    scene.put(0, ours, 5 * GIB, utilisation=80)
    eventually(lambda: client.machine().occupants[0].pids == [ours])
    scene.remove(0, ours)
    experiment.finish()

    node, execution = client.wait(run.id).nodes[1], run.ended()
    assert node.usage == execution.usage
    assert (execution.outcome, node.usage.peak_memory) == ("ok", 5 * GIB)
    assert 0 < node.usage.utilisation <= 80
    assert node.usage.joules >= nvml.WATTS * execution.seconds - 0.1
    assert node.spend.gpu_hours == pytest.approx(execution.seconds / 3600)
    figures = [node.usage.utilisation, node.usage.peak_memory, node.usage.joules]
    query = f"SELECT gpu_utilisation, gpu_peak_memory, gpu_joules FROM nodes WHERE run = '{run.id}' AND id = 1"
    assert client.sql(query).rows == [figures]
    row = [*csv.DictReader(io.StringIO(client.export_csv(run.id).text))][1]
    assert [float(row[name]) for name in ("gpu_utilisation", "gpu_peak_memory", "gpu_joules")] == figures
    async with cockpit(client, run.id) as user:
        await user.go_to(1)
        await user.press("enter")
        await user.sees("% busy, peak 5.0 GiB")


def test_a_card_is_given_back_and_another_added_while_the_run_goes_on(client, tmp_path):
    run = HeldRun(client, tmp_path, candidates=2)
    first = run.experiment()
    for wrong, message in [
        ({"add": [9]}, "is no GPU of this machine"),
        ({"add": ["GPU-ab"]}, "fits several"),
        ({"give_back": [1]}, "does not use GPU 1"),
        ({"give_back": [0], "add": [0]}, "both"),
        ({"now": True}, "--give-back"),
    ]:
        with pytest.raises(UsageError, match=message):
            client.cards(run.id, **wrong)

    assert "node 1 finishes first" in cli("cards", run.id, "--give-back", "0").stdout
    first.finish()
    run.waits_for("has none left", "--add")
    assert run.ended().outcome == "ok"
    client.cards(run.id, add=[card_uuid(2)[:8]])
    assert run.experiment(2).visible == card_uuid(2)

    client.cards(run.id, give_back=[2], add=[3], now=True)
    assert run.experiment(3).visible == card_uuid(3)
    assert (run.ended(node=2).outcome, run.ended(node=2).cause) == ("interrupted", "GPU 2 was given back")
    assert cli("cards", run.id).stdout.splitlines()[:3] == [
        f"{run.id} may use GPU 3.",
        f"GPU 3  {card_uuid(3)}  added, {run.id} node 2",
        f"GPU 0  {card_uuid(0)}  given back",
    ]


async def test_the_machine_screen_gives_a_card_back(client, scene, colleague, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    scene.put(1, colleague)
    run = HeldRun(client, tmp_path)
    run.experiment()
    async with cockpit(client, size=SMALL) as user:
        await user.press("m")
        await user.sees(f"{run.id} node 1", f"for {run.id}, busy: {USER} is using GPU 1", "c give back or add")
        await user.press("c")
        await user.sees("give back GPU 0", "add GPU 2")
        await user.press("1")
        await user.sees("node 1 finishes first")
        await user.press("2")
        await user.sees(f"given back by {run.id}")
    assert run.ended().outcome == "interrupted"


def test_an_interrupted_runs_card_stays_held_until_its_experiment_ends(own_client, scene, tmp_path, monkeypatch):
    client = own_client
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    old = HeldRun(client, tmp_path / "old", candidates=2)
    experiment = old.experiment()
    client.cards(old.id, give_back=[1])
    kill_engine(client)
    client.runs()
    client.stop_engine()  # the next engine finds the run interrupted already

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    new = HeldRun(client, tmp_path / "new")
    new.waits_for(f"{old.id} has GPU 0")
    experiment.finish()
    taken_over = new.experiment()

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    client.resume(old.id)
    old.waits_for(f"{new.id} has GPU 0")
    taken_over.finish()
    assert (old.ended().outcome, old.experiment(2).visible) == ("ok", card_uuid(0))


def test_a_resumed_run_takes_over_the_lease_and_its_watch(own_client, scene, colleague, tmp_path):
    run = HeldRun(own_client, tmp_path, sharing={"tolerate": 0.1})
    run.experiment()
    kill_engine(own_client)
    own_client.resume(run.id)
    scene.put(0, colleague, 12 * GIB)

    assert run.ended().outcome == "disturbed"
    scene.remove(0, colleague)
    run.experiment(2).finish()
    assert statuses(own_client.wait(run.id)) == ["trusted", "trusted"]


def test_a_timing_metric_gets_its_own_cores_across_runs(client, tmp_path, monkeypatch):
    cores = physical_cores()
    if len(cores) < 2:
        pytest.skip("needs two physical cores")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    first = HeldRun(client, tmp_path / "first", candidates=2, workers=2, sharing={"timing": True})
    one, two = first.experiment(1), first.experiment(2)
    assert set(one.affinity).isdisjoint(two.affinity)
    assert sorted([one.affinity, two.affinity]) == sorted(first.executions(node)[0].cores for node in (1, 2))

    second = HeldRun(client, tmp_path / "second", sharing={"cores": len(cores)})
    second.waits_for("cores", first.id)
    one.finish()
    two.finish()
    assert set(second.experiment().affinity) == os.sched_getaffinity(0)


def test_more_cores_than_there_are_is_said_and_not_waited_for(client, tmp_path):
    with pytest.raises(UsageError, match=r"sharing\.cores is 9999"):
        HeldRun(client, tmp_path, sharing={"cores": 9999})


def test_a_timing_metric_has_its_card_alone(client, scene, colleague, tmp_path):
    run = HeldRun(client, tmp_path, sharing={"timing": True})
    run.experiment()
    scene.put(0, colleague, GIB // 4, utilisation=0)

    assert run.ended().outcome == "disturbed"
    run.waits_for("a timing metric needs it alone")
