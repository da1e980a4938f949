"""What is proposed for repositories of the usual kinds."""

import os
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.onboard import guessing, shell
from autosci.engine.onboard.survey import survey
from autosci.engine.onboard.writing import toml_of
from autosci.engine.project.globs import Globs
from support.repositories import write_files

MAIN = 'if __name__ == "__main__":\n    loss.backward()\n'
HYDRA = {
    "src/train.py": '@hydra.main(version_base="1.3", config_path="../configs", config_name="train.yaml")\n'
    "def main(cfg):\n    trainer.fit(model)\n" + MAIN,
    "src/eval.py": '@hydra.main(config_path="../configs", config_name="eval.yaml")\ndef main(cfg): ...\n' + MAIN,
    "src/models/net.py": 'def step(self):\n    self.log("val/loss", a)\n    self.log("val/acc", b)\n',
    "src/data/mnist.py": "class Data: ...\n",
    "configs/train.yaml": 'defaults:\n  - model: net\n  - data: mnist\n  - _self_\nseed: 12345\nmonitor: "val/acc"\n',
    "configs/eval.yaml": "defaults:\n  - model: net\n",
    "configs/model/net.yaml": "_target_: src.models.net.Net\nlr: 0.001\n",
    "configs/data/mnist.yaml": "_target_: src.data.mnist.Data\n",
    "tests/test_train.py": MAIN,
    "README.md": "```bash\npython src/train.py -m model.lr=1,2\npython src/eval.py ckpt_path=x\n"
    "python src/train.py experiment=<name>\n# on GPUs\n$ python src/train.py trainer.devices=4  # DDP\n```\n",
}


def surveyed(folder, files, cards=0, environment=None, **answers):
    return survey(write_files(folder, files), answers, environment or dict(os.environ), cards)


def test_hydra_and_lightning(tmp_path):
    found = surveyed(tmp_path, HYDRA, cards=8)

    assert (found.run, found.gpus) == ("python src/train.py trainer.devices=4", 4)
    assert [one.command for one in found.commands][1] == "python src/train.py"
    assert not [one for one in found.commands if "eval" in one.command or "test" in one.command]
    assert found.edit == ["configs/**/*.yaml", "!configs/eval.yaml"]
    assert [(knob.file, knob.value) for knob in found.knobs] == [("configs/model/net.yaml", 0.001)]
    assert found.seeds == ["configs/train.yaml:5 seed: 12345"]
    assert [(one.name, one.direction) for one in found.metrics] == [("val/acc", "maximize"), ("val/loss", "minimize")]
    assert surveyed(tmp_path, {}, model="openai/any").edit[2:] == ["src/train.py", "src/models/net.py"]


def test_torchrun_is_fitted_to_the_cards_and_loses_what_would_hide_its_log(tmp_path):
    files = {
        "train.py": "from model import GPT\nimport data, utils\nfrom evaluate import score\n" + MAIN,
        "model.py": "from layers.attention import Attention\n",
        "config/gpt2.py": "learning_rate = 6e-4\n",
        **dict.fromkeys(["layers/attention.py", "data.py", "utils.py", "evaluate.py", "unused.py", "sample.py"], ""),
        "README.md": "    python sample.py\n    CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7 nohup torchrun \\\n"
        "        --nproc_per_node=8 train.py config/gpt2.py > train.log 2>&1 &\n",
    }
    found = surveyed(tmp_path, files, cards=2)

    assert (found.run, found.gpus) == ("torchrun --nproc_per_node=2 train.py config/gpt2.py", 2)
    assert found.commands[0].reason == "README.md gives it, for the 2 GPUs here in place of 8"
    assert found.edit == ["train.py", "model.py", "layers/attention.py", "config/gpt2.py"]
    assert surveyed(tmp_path, {}, backend="slurm").gpus == 8
    assert surveyed(tmp_path, {}).gpus is None


@pytest.mark.parametrize(
    ("files", "first"),
    [
        (
            {"Makefile": "PY ?= python\nN = 3\ntest:\n\tpytest\ntrain:\n\t@$(PY) fit.py -n ${N} $(ARGS)\n"},
            "python fit.py -n 3",
        ),
        ({"Makefile": "train: data\n\tpython fit.py\ndata:\n\tcurl x\n"}, "make train"),
        (
            {"run.sh": '#!/bin/bash\nset -e\nexport A=b\nN=${N:-3}\npython fit.py \\\n  -n $N "$@"\n'},
            "A=b python fit.py -n 3",
        ),
        ({"run.sh": "python prepare.py\npython fit.py\npython evaluate.py\n", "evaluate.py": ""}, "bash run.sh"),
        ({"README.md": "Run `python fit.py --data /path/to/data`."}, "python fit.py"),
        ({"README.rst": "::\n\n    accelerate launch -m fit --fp16\n"}, "accelerate launch -m fit --fp16"),
        ({"fit.py": 'rank = os.environ["LOCAL_RANK"]\n' + MAIN}, "torchrun --standalone --nproc_per_node=1 fit.py"),
        ({"uv.lock": ""}, "uv run python fit.py"),
        ({"README.md": "    uv run go", "pyproject.toml": '[project.scripts]\ngo = "fit:main"\n'}, "uv run go"),
    ],
)
def test_the_first_command(tmp_path, files, first):
    found = surveyed(tmp_path, {"fit.py": MAIN, **files})

    assert (found.run, found.edit) == (first, ["fit.py"])


def test_the_flags_of_a_trainer_become_knobs(tmp_path):
    flags = "--learning_rate 2e-5 --per_device_train_batch_size=32 --per_device_eval_batch_size 8 --num_train_epochs 3"
    files = {
        "run_glue.py": "DROPOUT = 0.1\nargs = TrainingArguments()\nTrainer(eval_dataset=dev).train()\n",
        "run.sh": f"python run_glue.py {flags} --seed 42 --betas 0.9 0.99\n",
    }
    found = surveyed(tmp_path, files)

    tuned = flags.replace("2e-5", "{learning_rate}").replace("32", "{per_device_train_batch_size}")
    assert found.lifted["run"] == f"python run_glue.py {tuned} --seed 42 --betas 0.9 0.99"
    assert {knob.name: knob.value for knob in found.knobs} == {
        "DROPOUT": 0.1,
        "learning_rate": 2e-5,
        "per_device_train_batch_size": 32,
    }
    assert (found.seeds, found.metrics[0].name) == (["run: --seed 42"], "eval_loss")
    assert surveyed(tmp_path, {}, run="python run_glue.py --learning_rate 1e-4").lifted == {}


def test_a_conda_environment_is_used_without_being_active(tmp_path):
    files = {"train.py": MAIN, "environment.yml": "name: paper\n"}
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "CONDA_EXE": str(tmp_path / "conda/bin/conda")}
    assert '"paper", which was not found' in surveyed(tmp_path / "p", files, environment=variables).warnings[0]

    python = write_files(tmp_path / "conda/envs/paper", {"conda-meta/history": "", "bin/python": ""}) / "bin/python"
    python.chmod(0o755)
    found = surveyed(tmp_path / "p", {}, environment=variables)

    assert (found.run, found.warnings) == (f"{python} train.py", [])
    elsewhere = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "CONDA_ENVS_PATH": str(tmp_path / "conda/envs")}
    assert surveyed(tmp_path / "p", {}, environment=elsewhere).run == found.run


def test_environments_old_output_and_links_are_not_looked_into(tmp_path):
    files = {"env/pyvenv.cfg": "", "env/train.py": MAIN, "outputs/1/train.py": MAIN, "lib.py": "", "other.py": ""}
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "train.py")

    assert surveyed(tmp_path, files).commands == []


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        *((name, "minimize") for name in ["eval_loss", "val/PPL", "test WER", "top1_error", "latency_ms"]),
        *((name, "maximize") for name in ["val/acc1", "eval_rougeL", "mAP@50", "neg_mse", "tokens_per_second"]),
        ("epoch", None),
    ],
)
def test_directions(name, direction):
    assert guessing.direction_of(name) == direction


def test_settings_and_training_figures_come_after_validation_metrics():
    best_first = ["eval_loss", "eval_accuracy", "test_loss", "best_val_loss", "loss", "eval_runtime", "eval_steps"]
    seen = [guessing.sighting(name, "", 1.0) for name in reversed(best_first)]

    assert [metric.name for metric in guessing.ranked(seen)] == best_first
    assert guessing.ranked(seen, monitored=["accuracy"])[0].name == "eval_accuracy"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(), st.lists(st.text(), max_size=6), st.floats(allow_nan=False, allow_infinity=False))
def test_the_file_round_trips(text, texts, number):
    table = {
        "goal": text,
        "run": f'a "{text}\\',
        "edit": texts,
        "metric": {"name": text},
        "knobs": {text: {"min": number}},
    }

    assert tomllib.loads(toml_of(table)) == table


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"\\\n\t '\"$(){}=#`>&", "python ", "train.py", "A", "cd ", "-m ", "export "])))
def test_any_text_can_be_read_as_commands(pieces):
    text = "".join(pieces)
    commands = [*shell.readme_commands(text), *shell.script_recipe(text).lines]

    assert all("\n" not in shell.tidied(command)[0] for command in commands)


def test_a_name_with_glob_characters_matches_itself(tmp_path):
    found = surveyed(tmp_path, {"train [v2].py": MAIN})

    assert found.run == "python 'train [v2].py'"
    assert Globs(found.edit).match("train [v2].py")
