"""What choosing values costs the tuner, with a full brief."""

import random
import time
from statistics import median

from autosci.engine.propose.knobs.tuning.search import Search
from autosci.engine.propose.seam import Attempt, Brief
from autosci.store.records import Knob, Metric

_ATTEMPTS = 200


def milliseconds_to_choose(size: int) -> float:
    """Of CPU time, for that many knobs. A tenth of the attempts crashed, so both models are fitted."""
    chance, metric = random.Random(0), Metric(name="loss", direction="minimize")
    knobs = [Knob(name=f"X{n}", file="", line=1, value=0.5, group="other", min=0.0, max=1.0) for n in range(size)]
    history = [Attempt(0, None, "", "trusted", 1.0)]
    for node in range(1, _ATTEMPTS):
        values = {knob.name: chance.random() for knob in knobs}
        status = "failed" if values["X0"] > 0.9 else "trusted"
        history.append(Attempt(node, 0, "", status, sum((x - 0.3) ** 2 for x in values.values()), knobs=values))
    times = []
    for seed in range(21):
        brief = Brief(_ATTEMPTS, "improve", "", seed, "", "", metric, [], {}, history[:1], history, None)
        began = time.process_time()
        next(Search(knobs, {knob.name: knob.value for knob in knobs}, brief).candidates())
        times.append(time.process_time() - began)
    return 1000 * median(times)
