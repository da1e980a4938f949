"""Whether the default tuner reaches a confirmed gain on each sample: real demos, on the CPU and with no model."""

import argparse

from figures import Figure, print_heading
from scratch import scratch_engine

from autosci.engine.api.replies import RunReport

SAMPLES = ["spectra", "cpp", "gpt"]


def outcome(run: RunReport) -> str:
    if run.baseline_metric is None or run.best_metric is None:
        return f"{run.state}: {run.stop_reason}"
    parts = [f"{run.settings.metric.name} {run.baseline_metric:.3f} -> {run.best_metric:.3f}"]
    if run.gain:
        parts.append(f"gain {run.gain.value:.3f} ({run.gain.low:.3f} to {run.gain.high:.3f})")
    if run.holdout and run.holdout.metric is not None and run.holdout.baseline_metric is not None:
        parts.append(f"holdout {run.holdout.baseline_metric:.3f} -> {run.holdout.metric:.3f}")
    return ", ".join([*parts, f"{run.experiments} experiments, {run.executions} executions, {run.seconds:.0f} s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=SAMPLES)
    parser.add_argument("--seeds", type=int, default=2, help="runs of each sample (default: 2)")
    arguments = parser.parse_args()
    with scratch_engine() as client:
        for sample in arguments.samples:
            print_heading(f"demo {sample}")
            wins = 0
            for seed in range(arguments.seeds):
                run = client.wait(client.demo(sample, seed=seed, gpus=0).id)
                wins += bool(run.gain and run.gain.low > 0)
                print(f"  seed {seed}: {outcome(run)}", flush=True)
            print(Figure("Runs with a confirmed gain", wins, "runs", at_least=arguments.seeds))


if __name__ == "__main__":
    main()
