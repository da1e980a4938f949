"""aideml and openevolve, each in an environment of its own, on the toy search and a loopback model."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import family
from loopback_model import LoopbackModel, Reply
from toy_search import CONSTANTS, FINDING, GOAL, TRAINING, Ideas

AIDEML, OPENEVOLVE = "aideml==0.2.2", "openevolve==0.3.2"
# It declares torch and much else for the scripts that it writes. These are what it imports, at its own pins.
_AIDEML_IMPORTS = [
    "anthropic",
    "backoff",
    "black==24.3.0",
    "coolname",
    "dataclasses_json",
    "funcy==2.0",
    "genson",
    "humanize==4.8.0",
    "igraph",
    "jsonschema==4.19.2",
    "numpy==1.26.2; python_version < '3.12'",
    "omegaconf",
    "openai",
    "pandas",
    "pandas==2.1.4; python_version < '3.12'",
    "rich==13.7.0",
    "shutup",
]
_EVALUATOR = """\
import runpy


def evaluate(program_path):
    return {"combined_score": 1 / runpy.run_path(program_path)["train"]()}
"""


class NotMeasured(Exception):
    """A tool could not be installed, or did not do the work that it would be charged for."""


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    memory: family.Memory
    calls: Counter[str]


def aideml(candidates: int) -> Cost:
    programs = _installed(AIDEML, _AIDEML_IMPORTS, ["--no-deps", AIDEML])
    ideas = Ideas()

    def script(prompt: str) -> Reply:
        if "# Execution output" in prompt:
            loss = float(re.findall(r"val_loss: ([\d.]+)", prompt)[-1])
            review = {"is_bug": False, "summary": FINDING, "metric": loss, "lower_is_better": True}
            return Reply("judge", json.dumps(review))
        hypothesis, program = ideas.program()
        return Reply("propose", f"{hypothesis}\n\n```python\n{program}```")

    with tempfile.TemporaryDirectory(prefix="autosci-bench-") as name, LoopbackModel(script) as model:
        folder = Path(name)
        (folder / "data").mkdir()
        (folder / "data" / "about.txt").write_text("The script needs no data.\n")
        # Each of its default models would be sought at OpenAI, whatever the base URL says.
        models = [f"{role}.model=mock" for role in ("agent.code", "agent.feedback", "report")]
        task = ["data_dir=data", f"goal={GOAL}", "eval=val_loss", f"agent.steps={candidates}"]
        task.append("generate_report=False")  # its closing report crashes on any server but OpenAI's
        cost = _measure([str(programs / "aide"), *task, *models], folder, model)
        nodes = json.loads(next(folder.glob("logs/*/journal.json")).read_text())["nodes"]
    sound = sum(not node["is_buggy"] for node in nodes)
    check_counts(AIDEML, candidates, proposals=cost.calls["propose"], reviews=cost.calls["judge"], results=sound)
    return cost


def openevolve(candidates: int) -> Cost:
    programs, ideas = _installed(OPENEVOLVE, [OPENEVOLVE]), Ideas()

    def script(prompt: str) -> Reply:
        return Reply("propose", "\n\n".join(ideas.edit(prompt)))

    with tempfile.TemporaryDirectory(prefix="autosci-bench-") as name, LoopbackModel(script) as model:
        folder = Path(name)
        (folder / "program.py").write_text(CONSTANTS + TRAINING)
        (folder / "evaluator.py").write_text(_EVALUATOR)
        config = {"llm": {"api_base": model.api_base, "api_key": "none", "models": [{"name": "mock"}]}}
        (folder / "config.yaml").write_text(json.dumps(config))
        task = ["program.py", "evaluator.py", "--config=config.yaml", f"--iterations={candidates}"]
        cost = _measure([str(programs / "openevolve-run"), *task], folder, model)
        scored = (folder / "output.log").read_text().count("Metrics: combined_score=")
    check_counts(OPENEVOLVE, candidates, proposals=cost.calls["propose"], results=scored)
    return cost


def check_counts(tool: str, candidates: int, **counts: int) -> None:
    if wrong := [f"{count} {name}" for name, count in counts.items() if count != candidates]:
        raise NotMeasured(f"{tool} made {' and '.join(wrong)} for {candidates} candidates")


def _installed(requirement: str, *installs: Sequence[str]) -> Path:
    """The folder of its programs. The environment is kept for the next time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = cache / "autosci-tui-benchmarks" / f"{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    if not (folder / "installed").exists():
        print(f"  Installing {requirement} in {folder}", flush=True)
        pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet"]
        for command in [[sys.executable, "-m", "venv", "--clear", str(folder)], *([*pip, *each] for each in installs)]:
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise NotMeasured(f"{requirement} could not be installed: {done.stderr[-600:]}")
        (folder / "installed").touch()
    return folder / "bin"


def _measure(command: list[str], folder: Path, model: LoopbackModel) -> Cost:
    """The tool gets none of the caller's keys or proxies."""
    environment = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "OPENAI_BASE_URL": model.api_base,
        "OPENAI_API_KEY": "none",
    }
    memory, before, log = family.Memory(), family.cpu_seconds(), folder / "output.log"
    try:
        with log.open("wb") as output:
            tool = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        while tool.poll() is None:
            memory.sample(spared=[tool.pid])
            time.sleep(0.2)
    finally:
        family.left_behind(patience=5)
    if tool.returncode:
        raise NotMeasured(f"{command[0]} ended with status {tool.returncode}: {log.read_text()[-1500:]}")
    return Cost(family.cpu_seconds() - before, memory, model.calls)
