"""How often a simulated run reports a win that is false, and finds one that is real, through the referee itself."""

import argparse
import math
import random
from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from autosci.engine.stats.referee import gain, next_move
from autosci.engine.stats.standings import BASELINE, SCREEN, Challenge, Rules

Noise = Callable[[random.Random], float]
Truth = Callable[[random.Random, int], list[float]]
"""The true score of each of so many candidates. The baseline's is 0."""


# Each noise has a mean of 0 and, unless it is silent, a deviation of 1.
def normal(rng: random.Random) -> float:
    return rng.gauss(0, 1)


def skewed_up(rng: random.Random) -> float:
    return rng.expovariate(1) - 1


def skewed_down(rng: random.Random) -> float:
    return 1 - rng.expovariate(1)


def heavy_tailed(rng: random.Random) -> float:
    """Student's t with three degrees of freedom."""
    return rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2))


def accuracy(chance: float) -> Noise:
    """Measured on 100 examples."""
    counts = range(101)
    weights = [math.comb(100, right) * chance**right * (1 - chance) ** (100 - right) for right in counts]
    return lambda rng: (rng.choices(counts, weights)[0] - 100 * chance) / math.sqrt(100 * chance * (1 - chance))


def two_valued(rng: random.Random) -> float:
    return rng.choice((-1.0, 1.0))


def silent(rng: random.Random) -> float:
    return 0.0


def rare_collapse(rng: random.Random) -> float:
    """One seed in ten scores ten times the usual noise lower."""
    return (rng.gauss(1, 1) - 10 * (rng.random() < 0.1)) / math.sqrt(10)


def nothing(rng: random.Random, count: int) -> list[float]:
    return [0.0] * count


def planted(size: float) -> Truth:
    def truth(rng: random.Random, count: int) -> list[float]:
        position = rng.randrange(count)
        return [size * (index == position) for index in range(count)]

    return truth


def staircase(size: float, every: int) -> Truth:
    """Each gain is built on by the candidates after it."""
    return lambda rng, count: [size * ((index + every // 2) // every) for index in range(count)]


def scattered(rng: random.Random, count: int) -> list[float]:
    return [rng.gauss(0, 1) for _ in range(count)]


@dataclass(frozen=True)
class World:
    truth: Truth = nothing
    candidates: int = 40
    noise: Noise = normal
    candidate_noise: Noise | None = None
    loudness: float = 1.0
    """A candidate's deviation, where the baseline's is 1."""
    correlation: float = 0.0
    """Between two nodes on the same draw."""
    deterministic: bool = False


class SimulatedRun:
    """The referee's `Standings`, for candidates that arrive one at a time."""

    def __init__(self, world: World, rng: random.Random) -> None:
        self.best, self.closing, self.challenges = BASELINE, False, list[Challenge]()
        self.truth = [0.0, *world.truth(rng, world.candidates)]
        self.rules = Rules(deterministic=world.deterministic)
        self._world, self._rng = world, rng
        self._scores = [dict[int, float]() for _ in self.truth]
        self._luck = dict[int, float]()
        self._ranking = list[int]()
        for node in range(len(self.truth)):
            self._execute(node, SCREEN)
            insort(self._ranking, node, key=lambda other: -self._scores[other][SCREEN])
            self._settle()
        self.best_before_closing, self.closing = self.best, True
        self._settle()

    def leaders(self) -> Iterable[int]:
        return self._ranking

    def is_eligible(self, node: int) -> bool:
        return True

    def scores(self, node: int) -> dict[int, float]:
        return self._scores[node]

    @property
    def executions(self) -> int:
        return sum(map(len, self._scores))

    @property
    def best_screen(self) -> int:
        """What keep-if-better ends with."""
        return self._ranking[0]

    @property
    def had_false_win(self) -> bool:
        return any(c.outcome == "won" and self.truth[c.node] <= self.truth[c.against] for c in self.challenges)

    def _settle(self) -> None:
        while move := next_move(self, self.rules):
            if isinstance(move, Challenge):
                self.challenges.append(move)
                self.best = move.node if move.outcome == "won" else self.best
            else:
                for repeat in move:
                    self._execute(repeat.node, repeat.draw)

    def _execute(self, node: int, draw: int) -> None:
        world = self._world
        if node == BASELINE:
            noise = world.noise(self._rng)
        else:
            noise = world.loudness * (world.candidate_noise or world.noise)(self._rng)
        if world.correlation:
            luck = self._luck.setdefault(draw, normal(self._rng))
            noise = math.sqrt(world.correlation) * luck + math.sqrt(1 - world.correlation) * noise
        self._scores[node][draw] = self.truth[node] + noise


def simulate(world: World, runs: int, seed: str) -> Iterable[SimulatedRun]:
    rng = random.Random(seed)
    return (SimulatedRun(world, rng) for _ in range(runs))


NULLS = {
    "Normal": World(),
    "Normal, 400 candidates": World(candidates=400),
    "Normal, candidates 3× as noisy": World(loudness=3),
    "Normal, draws correlated 0.8": World(correlation=0.8),
    "Skewed up": World(noise=skewed_up),
    "Skewed down": World(noise=skewed_down),
    "Skewed down, 400 candidates": World(noise=skewed_down, candidates=400),
    "Skewed up, candidates 3× as noisy": World(noise=skewed_up, loudness=3),
    "Skewed down, candidates 3× as noisy": World(noise=skewed_down, loudness=3),
    "Only candidates skewed up": World(candidate_noise=skewed_up),
    "Only candidates skewed down": World(candidate_noise=skewed_down),
    "Only candidates skewed down, 3× as noisy": World(candidate_noise=skewed_down, loudness=3),
    "The same, 400 candidates": World(candidate_noise=skewed_down, loudness=3, candidates=400),
    "Heavy-tailed": World(noise=heavy_tailed),
    "Heavy-tailed, 400 candidates": World(noise=heavy_tailed, candidates=400),
    "Heavy-tailed, candidates 3× as noisy": World(noise=heavy_tailed, loudness=3),
    "Accuracy of 90% on 100 examples": World(noise=accuracy(0.9)),
    "Accuracy of 99% on 100 examples": World(noise=accuracy(0.99)),
    "The same, with 400 candidates": World(noise=accuracy(0.99), candidates=400),
    "Accuracy of 90%, candidates 3× as noisy": World(noise=accuracy(0.9), loudness=3),
    "Two values": World(noise=two_valued),
    "Constant baseline, candidates' accuracy varies": World(noise=silent, candidate_noise=accuracy(0.9)),
    "Constant baseline, candidates have two values": World(noise=silent, candidate_noise=two_valued),
    "Candidates 3× as noisy, collapsing on 1 seed in 10": World(candidate_noise=rare_collapse, loudness=3),
}
GAINS = {
    "One of 1σ": World(planted(1)),
    "One of 2σ": World(planted(2)),
    "One of 3σ": World(planted(3)),
    "One of 4σ": World(planted(4)),
    "One of 3σ among 400": World(planted(3), candidates=400),
    "One of 3σ, heavy-tailed": World(planted(3), noise=heavy_tailed),
    "One of 2σ, draws correlated 0.8": World(planted(2), correlation=0.8),
    "Every candidate differs, by about 1σ": World(scattered),
    "The same, no noise": World(scattered, noise=silent),
    "The same, declared `deterministic`": World(scattered, noise=silent, deterministic=True),
}
STAIRCASES = {
    "4 steps of 3σ in 40": World(staircase(3, every=10)),
    "20 steps of 3σ in 400": World(staircase(3, every=20), candidates=400),
    "40 steps of 0.5σ in 400": World(staircase(0.5, every=10), candidates=400),
}


def covers(run: SimulatedRun) -> float | None:
    reported = gain(run, run.rules)
    return None if reported is None else reported.low <= run.truth[run.best] <= reported.high


def is_found(run: SimulatedRun, node: int) -> bool:
    return run.truth[node] == max(run.truth)


@dataclass(frozen=True)
class Column:
    """A mean over the runs for which `measure` is not None."""

    title: str
    measure: Callable[[SimulatedRun], float | None]
    format: str = ".1%"


EXECUTIONS = Column("Executions", lambda run: run.executions, ".1f")
GREEDY_EXECUTIONS = Column("Its executions", lambda run: len(run.truth), ".0f")
FALSE_WINS = Column("Any false win", lambda run: run.had_false_win)
COVERAGE = Column("Interval covers", covers)
NULL_COLUMNS = (
    FALSE_WINS,
    EXECUTIONS,
    Column("Keep-if-better: false win", lambda run: run.best_screen != BASELINE),
    GREEDY_EXECUTIONS,
)
GAIN_COLUMNS = (
    Column("Found", lambda run: is_found(run, run.best)),
    FALSE_WINS,
    COVERAGE,
    EXECUTIONS,
    Column("Keep-if-better: found", lambda run: is_found(run, run.best_screen)),
    GREEDY_EXECUTIONS,
)
STAIRCASE_COLUMNS = (
    Column("Confirmed while running", lambda run: run.truth[run.best_before_closing] / max(run.truth)),
    Column("At the end", lambda run: run.truth[run.best] / max(run.truth)),
    FALSE_WINS,
    COVERAGE,
    EXECUTIONS,
)


def measure(world: World, columns: Sequence[Column], runs: int, seed: str) -> list[float]:
    rows = [[column.measure(run) for column in columns] for run in simulate(world, runs, seed)]
    return [fmean([value for value in values if value is not None] or [math.nan]) for values in zip(*rows, strict=True)]


def print_table(title: str, worlds: dict[str, World], columns: Sequence[Column], runs: int, seed: int) -> None:
    print(f"\n| {title} | {' | '.join(column.title for column in columns)} |\n|---|{'---:|' * len(columns)}")
    for name, world in worlds.items():
        figures = zip(measure(world, columns, runs, f"{seed} {name}"), columns, strict=True)
        print(f"| {name} | {' | '.join(format(figure, column.format) for figure, column in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_table("Noise", NULLS, NULL_COLUMNS, options.runs, options.seed)
    print_table("Gain", GAINS, GAIN_COLUMNS, options.runs, options.seed)
    print_table("Staircase", STAIRCASES, STAIRCASE_COLUMNS, options.runs, options.seed)


if __name__ == "__main__":
    main()
