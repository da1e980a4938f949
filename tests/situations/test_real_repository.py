"""From a repository with Hydra, torchrun, DataLoader workers and wandb, all real, to an applied gain."""

from importlib.util import find_spec
from itertools import pairwise

import pytest
import yaml

from support.engine import cli, cli_json
from support.git import commit_all

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs torch")

TRAIN = """\
import hydra
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset


def make_dataset(rows):
    generator = torch.Generator().manual_seed(7)
    inputs = torch.randn(rows, 8, generator=generator)
    return inputs, inputs @ torch.linspace(-2, 2, 8) + 0.1 * torch.randn(rows, generator=generator)


@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg):
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(cfg.seed)
    inputs, targets = make_dataset(768)
    data = TensorDataset(inputs[:512], targets[:512])
    loader = DataLoader(data, batch_size=cfg.loader.batch_size, sampler=DistributedSampler(data), num_workers=2)
    weights = (0.01 * torch.randn(8)).requires_grad_()
    if rank == 0:
        import wandb

        wandb.init(project="regression")
    for epoch in range(cfg.epochs):
        for x, y in loader:
            (gradient,) = torch.autograd.grad(((x @ weights - y) ** 2).mean(), weights)
            dist.all_reduce(gradient)
            weights.data -= cfg.optim.lr * gradient / ranks
        errors = (inputs[512:] @ weights.data - targets[512:]) ** 2
        if rank == 0:
            wandb.log({"val_loss": errors.mean().item(), "ranks": ranks})
            print(f"epoch {epoch} val_loss {errors.mean():.6f} ranks {ranks}")
    if rank == 0:
        wandb.finish()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
"""
FILES = {
    "train.py": TRAIN,
    "README.md": "```sh\ntorchrun --nproc_per_node=2 train.py experiment=slow loader.batch_size=32\n```\n",
    ".gitignore": "outputs/\nwandb/\n",
    "conf/config.yaml": (
        "defaults:\n  - _self_\n  - optim: plain\n  - experiment: null\nseed: 1\nepochs: 1\nloader:\n  batch_size: 16\n"
    ),
    "conf/optim/plain.yaml": "lr: 0.05\n",
    "conf/optim/careful.yaml": "lr: 0.001\n",
    "conf/experiment/slow.yaml": "# @package _global_\noptim:\n  lr: 0.002  # too timid\n",
}


@pytest.mark.timeout(1800)
def test_init_and_a_run_lead_to_a_gain_in_the_right_file(own_client, tmp_path):
    project = tmp_path / "regression"
    for path, text in FILES.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text)
    commit_all(project)

    done = cli("init", "--yes", cwd=project)
    assert done.returncode == 0, done.stderr
    assert "wandb: val_loss" in done.stdout and "conf/experiment/slow.yaml:3" in done.stdout

    # A confirmation takes sixteen executions, so the run gets one experiment at a time until it has a gain.
    report = own_client.wait(own_client.start(project, workers=2, experiments=1, timeout="10m").id)
    while not report.gain and report.state == "finished" and report.experiments < 10:
        own_client.adjust(report.id, experiments=report.experiments + 1)
        own_client.resume(report.id)
        report = own_client.wait(report.id)
    snapshot = own_client.snapshot(report.id)
    assert [(knob.name, knob.file) for knob in snapshot.setup.knobs] == [("optim.lr", "conf/experiment/slow.yaml")]
    assert {"torch", "hydra-core", "wandb"} <= snapshot.setup.environment.packages.keys()
    assert report.gain and report.best_metric < report.baseline_metric, report.stop_reason

    executions = [one for node in report.nodes for one in own_client.node(report.id, node.id).executions]
    finished = [one for one in executions if one.outcome != "cancelled"]
    assert {(one.outcome, one.metrics.get("ranks")) for one in finished} == {("ok", 2)}
    assert len({one.metric for one in finished if one.node == 0}) > 1  # the seed in the config is set
    assert any(one.node == report.best and one.purpose == "confirm" for one in finished)
    spans = sorted((one.started_at.timestamp(), one.seconds) for one in finished)
    assert any(later < start + seconds for (start, seconds), (later, _) in pairwise(spans))  # side by side

    assert cli_json("apply", report.id)["files"] == ["conf/experiment/slow.yaml"]
    written = (project / "conf/experiment/slow.yaml").read_text()
    rate = yaml.safe_load(written)["optim"]["lr"]
    assert rate > 0.002 and written == FILES["conf/experiment/slow.yaml"].replace("0.002", str(rate))
