"""What early stopping and the proxy save on simulated learning curves, and how often they discard the true best."""

import argparse
import math
import random
from dataclasses import dataclass, field
from statistics import fmean

from learning_curves import HELD_OUT, TUNING, Family, Model

from autosci.engine.stats import proxy
from autosci.engine.stats.hopeless import Curve, shortfall
from autosci.store.records import EarlyStop, Settings

CANDIDATES = 40
PROXY_COST = 0.1
AUDITS = Settings.model_fields["proxy_audit"].default
DEFAULTS = EarlyStop()
FAITHFUL, BIASED = 0.05, 0.3
"""How much of a slow learner's early lag a proxy holds against it."""
MODES = {
    "Early stopping": (True, None),
    "Faithful proxy": (False, FAITHFUL),
    "Both": (True, FAITHFUL),
    "Biased proxy": (False, BIASED),
    "Both, biased": (True, BIASED),
}


@dataclass
class Search:
    """Each candidate changes one of the three leaders. Costs are in full-length experiments."""

    family: Family
    seed: int
    stops_early: bool
    proxy_bias: float | None
    """None for no proxy, and infinite for one that is pure noise."""
    cost: float = 0.0
    audits: int = 0
    missed: int = 0
    models: list[Model] = field(default_factory=list)
    curves: dict[int, Curve] = field(default_factory=dict)
    proxies: dict[int, float] = field(default_factory=dict)

    def run(self) -> "Search":
        for node in range(CANDIDATES + 1):
            rng = random.Random(f"{self.seed} {node}")  # so that every mode meets the same changes
            leaders = sorted(self.curves, key=lambda other: -self.curves[other][-1][1])[:3]
            parent = leaders[min(len(leaders) - 1, rng.choice((0, 0, 0, 1, 2)))] if node else None
            self.models.append(Model() if parent is None else self.models[parent].changed(self.family, rng))
            curve = self.models[node].curve(self.family, rng)
            is_behind = self.proxy_bias is not None and self._is_behind_on_proxy(node, parent, self.proxy_bias, rng)
            if is_behind and not proxy.is_audited(self.seed, node, AUDITS):
                continue
            may_stop = self.stops_early and parent is not None and not is_behind
            share = self._share_run(curve, self.curves[parent], self.curves[leaders[0]]) if may_stop else 1.0
            self.cost += share
            if is_behind:
                self.audits += 1
                self.missed += curve[-1][1] > self.curves[leaders[0]][-1][1]
            if share == 1.0:
                self.curves[node] = curve
        return self

    def _is_behind_on_proxy(self, node: int, parent: int | None, bias: float, rng: random.Random) -> bool:
        pairs = [(self.proxies[n], curve[-1][1]) for n, curve in self.curves.items() if n in self.proxies]
        trust = proxy.trust(len(pairs), proxy.agreement(pairs), self.audits, self.missed)
        if trust == "abandoned":
            return False
        self.cost += PROXY_COST
        score = rng.random() if bias == math.inf else self.models[node].proxy(self.family, PROXY_COST, bias, rng)
        self.proxies[node] = score
        parents = (self.proxies[parent], self.curves[parent][-1][1]) if parent in self.proxies else None
        return trust == "trusted" and score < proxy.bar(pairs, parents)

    def _share_run(self, curve: Curve, parents: Curve, leaders: Curve) -> float:
        for count in range(1, len(curve)):
            if shortfall(
                curve[:count], parents, count / len(curve), DEFAULTS.earliest, DEFAULTS.margin, leaders=leaders
            ):
                return count / len(curve)
        return 1.0

    @property
    def saved(self) -> float:
        return 1 - self.cost / (CANDIDATES + 1)

    @property
    def discarded_best(self) -> bool:
        """Of all that were proposed, the one with the lowest true loss did not run to its end."""
        return min(range(len(self.models)), key=lambda node: self.models[node].loss) not in self.curves


def figures(family: Family, name: str, runs: int, stops_early: bool, bias: float | None) -> tuple[float, float]:
    seeds = random.Random(name).sample(range(10**9), runs)
    searches = [Search(family, seed, stops_early, bias).run() for seed in seeds]
    return fmean(search.saved for search in searches), fmean(search.discarded_best for search in searches)


def table(title: str, families: dict[str, Family], runs: int) -> None:
    """Each cell has the compute saved, and then the runs in which the true best was discarded."""
    print(f"| {title} | {' | '.join(MODES)} |\n|---|{'---:|' * len(MODES)}")
    rows = []
    for name, family in families.items():
        rows.append([figures(family, name, runs, *mode) for mode in MODES.values()])
        print_row(name, rows[-1])
    print_row("Mean", [tuple(map(fmean, zip(*column, strict=True))) for column in zip(*rows, strict=True)])


def print_row(name: str, cells: list[tuple[float, ...]]) -> None:
    print(f"| {name} | {' | '.join(f'{saved:.1%} / {lost:.1%}' for saved, lost in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each cell")
    parser.add_argument("--tuning", action="store_true", help="the families on which the constants were chosen")
    given = parser.parse_args()
    if given.tuning:
        table("Tuning family", TUNING, given.runs)
        return
    table("Held-out family", HELD_OUT, given.runs)
    saved, discarded = figures(HELD_OUT["Two phases"], "useless", given.runs, False, math.inf)
    print(f"\nA proxy that is pure noise: {saved:.1%} saved, and the best discarded in {discarded:.1%}.")


if __name__ == "__main__":
    main()
