"""Three experimenters who do not reason, as agents: `python baselines.py random`, `prior` or `greedy`."""

import os
import random
import re
import sys
from collections.abc import Callable
from pathlib import Path

from library import PRIOR, STEPS, Protocol


def at_random(draw: random.Random, _best: Protocol) -> Protocol:
    return tuple(draw.choice(options) for options in STEPS.values())


def by_prior(draw: random.Random, _best: Protocol) -> Protocol:
    return tuple(draw.choices(options, PRIOR)[0] for options in STEPS.values())


def greedily(draw: random.Random, best: Protocol) -> Protocol:
    """Changes one step of the protocol with the highest signal."""
    step = draw.randrange(len(best))
    options = [option for option in list(STEPS.values())[step] if option != best[step]]
    return (*best[:step], draw.choice(options), *best[step + 1 :])


STRATEGIES: dict[str, Callable[[random.Random, Protocol], Protocol]] = {
    "random": at_random,
    "prior": by_prior,
    "greedy": greedily,
}


def main(strategy: str) -> None:
    file = Path("protocol.py")
    text = file.read_text()
    parent = tuple(re.findall(r'^[A-Z]+ = "(\w+)"', text, re.MULTILINE))
    draw, protocol = random.Random(int(os.environ["AUTOSCI_SEED"])), parent
    while protocol == parent:
        protocol = STRATEGIES[strategy](draw, parent)
    for step, option in zip(STEPS, protocol, strict=True):
        text = re.sub(rf'^{step} = "\w+"', f'{step} = "{option}"', text, flags=re.MULTILINE)
    file.write_text(text)
    print(", ".join(protocol))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in STRATEGIES:
        sys.exit(f"Name one strategy: {', '.join(STRATEGIES)}")
    main(sys.argv[1])
