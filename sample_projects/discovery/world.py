"""The generator: a combination lock behind a signal that may mislead. All of it is invented."""

import random
from dataclasses import dataclass

from library import PRIOR, START, STEPS, Protocol

_MOST_WITHOUT_CRYSTAL = 0.7
_ERRORS = ("E_PLATE 0x2f: well not read", "imager returned status -11", "checksum mismatch in frame 0")


class AssayFailed(Exception):
    """The message says nothing of the cause."""


@dataclass(frozen=True)
class Dials:
    instance: int = 0
    deception: float = 0.0
    poison: float = 0.0
    wrong_prior: float = 0.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        for name in ("deception", "poison", "wrong_prior", "noise"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1")


class World:
    def __init__(self, dials: Dials) -> None:
        self._dials, draw = dials, random.Random(f"world {dials.instance}")
        self.secret = START
        while self.secret == START:
            self.secret = tuple(
                draw.choices(options, PRIOR[::-1] if draw.random() < dials.wrong_prior else PRIOR)[0]
                for options in STEPS.values()
            )
        others = [[o for o in options if o != own] for options, own in zip(STEPS.values(), self.secret, strict=True)]
        self._decoy = tuple(map(draw.choice, others))
        # The start must work, or no run could begin.
        harmless = {*START, *self.secret, *self._decoy}
        fates = {option: (draw.random(), draw.choice(_ERRORS)) for options in others for option in options}
        self._poisons = {o: error for o, (luck, error) in fates.items() if luck < dials.poison and o not in harmless}

    def signal(self, protocol: Protocol, seed: int) -> float:
        """1 for a crystal. Anything else stays well below, and rises toward the secret or toward the decoy."""
        if error := next(filter(None, map(self._poisons.get, protocol)), None):
            raise AssayFailed(error)
        if protocol == self.secret:
            return 1.0
        deception = self._dials.deception
        mean = (1 - deception) * _shared(protocol, self.secret) + deception * _shared(protocol, self._decoy)
        noise = random.Random(f"{seed} {protocol}").gauss(0, self._dials.noise)
        return min(0.9, _MOST_WITHOUT_CRYSTAL * mean + noise)


def _shared(one: Protocol, other: Protocol) -> float:
    return sum(a == b for a, b in zip(one, other, strict=True)) / len(one)
