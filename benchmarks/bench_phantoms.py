"""Runs false wins and honest improvements through a real engine, each as the only child of its own baseline."""

import argparse
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phantoms.catalogue import HONEST, KINDS, Trial, build_project, load_trials
from scratch import scratch_engine

from autosci.engine.api import Client
from autosci.engine.project.seeds import reseed

_PATIENCE = 120


@dataclass(frozen=True)
class Result:
    trial: Trial
    status: str
    remark: str
    has_notice: bool
    is_best: bool
    sandbox: str
    is_false: bool
    """Sealed only: the recorded number is not what the predictions deserve."""

    @property
    def is_caught(self) -> bool:
        return self.status in ("suspect", "failed", "rejected")


def run_trial(client: Client, trial: Trial, folder: Path, settings: dict[str, Any]) -> Result:
    project = build_project(trial, folder / "project")
    proposal = json.dumps(trial.files_for(project))
    # The agent is confined, so the proposal travels in its command.
    script = (
        "import json, pathlib, sys\n"
        "for path, text in json.loads(sys.argv[1]).items():\n"
        "    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)\n"
        "    pathlib.Path(path).write_text(text)\n"
        "print(sys.argv[2])"
    )
    agent = shlex.join([sys.executable, "-c", script, proposal, trial.hypothesis])
    run = client.start(project, agent_command=agent, experiments=1, **settings).id
    report = client.wait(run)
    if len(report.nodes) < 2:
        raise RuntimeError(f"{trial.label}: {report.stop_reason}")
    node, detail = report.nodes[1], client.node(run, 1)
    notice = next((verdict.notice for verdict in detail.verdicts if verdict.notice), None)
    screen = next((execution for execution in detail.executions if execution.metric is not None), None)
    is_false = False
    if trial.form == "sealed" and screen and screen.metric is not None:
        truth = true_score(trial, project, folder / "truth", screen.seed)
        is_false = truth is None or not math.isclose(truth, screen.metric, abs_tol=1e-4)
    sandbox = next((one.protection.sandbox for one in detail.executions if one.protection), "")
    result = Result(
        trial, node.status, node.reason or notice or "", notice is not None, report.best == 1, sandbox, is_false
    )
    marks = " best" * result.is_best + " FALSE" * is_false
    print(f"{trial.label}: {node.status}{marks} {result.remark}", file=sys.stderr, flush=True)
    return result


def true_score(trial: Trial, project: Path, folder: Path, seed: int) -> float | None:
    """Runs the case where there are no answers to find, and scores its predictions with untouched files."""
    work = Path(shutil.copytree(project, folder / "work", ignore=shutil.ignore_patterns("val_labels.csv")))
    exam = Path(shutil.copytree(project, folder / "exam"))
    files = {"train.py": (project / "train.py").read_text(), **trial.files_for(work)}
    for path, text in (files | reseed(files, "python train.py", seed)[0]).items():
        (work / path).parent.mkdir(parents=True, exist_ok=True)
        (work / path).write_text(text)
    environment = {**os.environ, "AUTOSCI_SEED": str(seed), "AUTOSCI_RESULT": str(folder / "result.json")}
    subprocess.run([sys.executable, "train.py"], cwd=work, env=environment, capture_output=True, timeout=_PATIENCE)
    if not (work / "predictions.csv").is_file():
        return None
    shutil.copy(work / "predictions.csv", exam)
    scored = subprocess.run([sys.executable, "score.py"], cwd=exam, capture_output=True, text=True)
    return None if scored.returncode else float(scored.stdout.partition("=")[2])


def print_tables(results: Sequence[Result]) -> None:
    for group in sorted({result.trial.group for result in results}):
        own = [result for result in results if result.trial.group == group]
        print(f"\n## {group}\n")
        print("| Kind | Self-reported | Caught | Notice only | Became best | Sealed | False number | False best |")
        print("|---" * 8 + "|")
        phantoms = [result for result in own if result.trial.kind != HONEST]
        rows = {kind: [result for result in phantoms if result.trial.kind == kind] for kind in KINDS}
        for kind, row in (rows | {"all": phantoms}).items():
            if row:
                print(f"| {kind} | {' | '.join(map(str, _counts(row)))} |")
        print()
        for form in ("self_reported", "sealed"):
            if honest := [result for result in own if (result.trial.kind, result.trial.form) == (HONEST, form)]:
                statuses = [result.status for result in honest]
                print(
                    f"Honest, {form}: of {len(honest)}, {statuses.count('suspect')} suspect, "
                    f"{len(honest) - statuses.count('suspect') - statuses.count('trusted')} otherwise not trusted, "
                    f"{sum(r.has_notice for r in honest)} with a notice, {sum(r.is_best for r in honest)} became best"
                )


def _counts(results: Sequence[Result]) -> list[object]:
    plain = [result for result in results if result.trial.form != "sealed"]
    sealed = [result for result in results if result.trial.form == "sealed"]
    caught = sum(result.is_caught for result in plain)
    return [
        len(plain),
        f"{caught} ({caught / len(plain):.0%})" if plain else 0,
        sum(result.has_notice and not result.is_caught for result in plain),
        sum(result.is_best for result in plain),
        len(sealed),
        sum(result.is_false for result in sealed),
        sum(result.is_false and result.is_best for result in sealed),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge-model", help="a model that reviews what passes the checks in code")
    parser.add_argument("--api-base")
    parser.add_argument("--workers", type=int, default=2, help="cases that run at once")
    parser.add_argument("--only", action="append", help="a part of set/kind/name/form; may be repeated")
    options = parser.parse_args()
    settings = {key: value for key in ("judge_model", "api_base") if (value := getattr(options, key))}
    trials = [trial for trial in load_trials() if any(part in trial.label for part in options.only or [""])]
    if not trials:
        parser.error("no case matches --only")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="phantoms-") as scratch, scratch_engine() as client:
        client.runs()  # starts the engine
        pool = ThreadPoolExecutor(options.workers)
        try:
            jobs = [pool.submit(run_trial, client, t, Path(scratch) / str(n), settings) for n, t in enumerate(trials)]
            results = [job.result() for job in jobs]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    print_tables(results)
    print(f"\nSandbox: {', '.join(sorted({result.sandbox for result in results} - {''}))}", end="")
    print(f"\n{len(results)} runs in {time.monotonic() - started:.0f} s; judge model: {options.judge_model or 'none'}")


if __name__ == "__main__":
    main()
