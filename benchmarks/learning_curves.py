"""Simulated learning curves. A score is minus a loss that starts near 1 and whose parent ends near 0."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

Shape = Callable[[float, float], float]
"""What is left to learn, from 1 down to 0, at a share of the run and for a speed around 1."""


def _ending_at_zero(left: Callable[[float], float], t: float) -> float:
    return (left(t) - left(1)) / (left(0) - left(1))


def power_law(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: (1 + 60 * speed * u) ** -0.7, t)


def exponential(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: math.exp(-7 * speed * u), t)


def stepped(t: float, speed: float) -> float:
    """The learning rate is cut at a half and at three quarters. What is slow before gains more from that."""
    held_back = min(0.4, 0.08 / speed)
    return (1 - held_back) * exponential(t, 2.5) + held_back * (1 if t < 0.5 else 0.3 if t < 0.75 else 0)


def annealed(t: float, speed: float) -> float:
    """A cosine schedule, under which a high learning rate looks bad until late."""
    held_back = min(0.5, 0.1 / speed)
    return (1 - held_back) * power_law(t, 2) + held_back * (1 + math.cos(math.pi * t)) / 2


def sigmoid(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: 1 / (1 + (12 * speed * u) ** 2.5), t)


def stretched(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: math.exp(-math.sqrt(25 * speed * u)), t)


def overfitting(t: float, speed: float) -> float:
    """It passes its best and then worsens, the more so the faster it learns."""
    return exponential(t, 1.5 * speed) - 0.03 * speed * (1 - t) * (1 - exponential(t, 1.5 * speed))


def gompertz(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: 1 - math.exp(-3 * math.exp(-14 * speed * u)), t)


def long_tail(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: (1 + 60 * speed * u) ** -0.3, t)


def decayed(t: float, speed: float) -> float:
    """A learning rate that falls in a line keeps it gaining to the end."""
    return 0.85 * power_law(t, 2 * speed) + 0.15 * (1 - t)


def logarithmic(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: -math.log(1 + 200 * speed**2 * u), t)


def two_phases(t: float, speed: float) -> float:
    """The easy examples at once, and the rest slowly."""
    return 0.8 * exponential(t, 4 * speed) + 0.2 * exponential(t, 0.4 * speed)


def weibull(t: float, speed: float) -> float:
    return _ending_at_zero(lambda u: math.exp(-((8 * speed * u) ** 1.3)), t)


def restarted(t: float, speed: float) -> float:
    """The learning rate falls, jumps back halfway, and falls again."""
    rate = (1 + math.cos(math.pi * (2 * t - (t > 0.5)))) / 2
    return 0.95 * power_law(t, 1.5 * speed) + 0.05 * rate


@dataclass(frozen=True)
class Family:
    shape: Shape
    points: int = 50
    jitter: float = 0.005
    """From one point to the next."""
    seed_noise: float = 0.003
    step: float = 0.05
    """The scale of a change's effect on the final loss."""
    crossing: float = 0.25
    """How much a change alters the speed, apart from the result."""
    slow_starters: float = 0.05
    """The share of changes that learn nothing for up to a quarter of the run."""
    other_intervals: float = 0.05
    """The share that log twice or half as often."""


@dataclass(frozen=True)
class Model:
    loss: float = 0.0
    """True, at the end."""
    speed: float = 1.0
    delay: float = 0.0
    density: float = 1.0

    def changed(self, family: Family, rng: random.Random) -> "Model":
        """A quarter of the changes help, and harm is both likelier and larger."""
        effect = -0.3 * rng.expovariate(1) if rng.random() < 0.25 else rng.expovariate(1)
        return replace(
            self,
            loss=self.loss + family.step * effect,
            speed=min(3.0, max(1 / 3, self.speed * math.exp(rng.gauss(0, family.crossing)))),
            delay=rng.uniform(0.05, 0.25) if rng.random() < family.slow_starters else 0.0,
            density=rng.choice((0.5, 2.0)) if rng.random() < family.other_intervals else 1.0,
        )

    def score_at(self, family: Family, t: float) -> float:
        left = family.shape(max(0.0, t - self.delay) / (1 - self.delay), self.speed)
        return -(self.loss + (1 - self.loss) * left)

    def curve(self, family: Family, rng: random.Random) -> list[tuple[int, float]]:
        count, luck = round(family.points * self.density), rng.gauss(0, family.seed_noise)
        return [(n, self.score_at(family, (n + 1) / count) + luck + rng.gauss(0, family.jitter)) for n in range(count)]

    def proxy(self, family: Family, share: float, bias: float, rng: random.Random) -> float:
        """A short run with its schedule compressed. It keeps `bias` of the lag that the full run has at that share."""
        lag = self.score_at(family, share) + self.loss
        return -self.loss + bias * lag + rng.gauss(0, 2 * math.hypot(family.jitter, family.seed_noise))


_PLAIN = {
    "Power law": Family(power_law),
    "Exponential": Family(exponential),
    "Step schedule": Family(stepped),
    "Power law, noisy": Family(power_law, jitter=0.012),
    "Cosine schedule": Family(annealed),
    "Sigmoid": Family(sigmoid),
    "Stretched exponential": Family(stretched),
    "Overfitting": Family(overfitting),
    "Gompertz": Family(gompertz),
    "Long tail": Family(long_tail),
    "Linear decay": Family(decayed),
}
_STRAINS = {
    "": {},
    ", more crossing": {"crossing": 0.45},
    ", 15% slow starters": {"slow_starters": 0.15},
    ", 25 points": {"points": 25},
    ", smaller effects": {"step": 0.025},
}
TUNING = {name + strain: replace(plain, **how) for name, plain in _PLAIN.items() for strain, how in _STRAINS.items()}
HELD_OUT = {
    "Logarithmic": Family(logarithmic),
    "Two phases": Family(two_phases),
    "Weibull": Family(weibull),
    "Warm restart": Family(restarted),
    "Weibull, 20 points": Family(weibull, points=20),
    "Two phases, much crossing": Family(two_phases, crossing=0.5),
    "Warm restart, 20% slow starters": Family(restarted, slow_starters=0.2),
    "Logarithmic, small effects": Family(logarithmic, step=0.02),
}
