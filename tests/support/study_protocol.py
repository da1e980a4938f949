"""Scripted replies for pilots and the Experiment stage, on the project of `studies.py`."""

import json
import re

SIMULATION = {
    "goal": "Estimate a mean",
    "metric": "val_loss",
    "direction": "minimize",
    "readme": "Write an estimate of the mean of `world.SAMPLE`'s source to output.json.",
    "world": "import os, random\nSAMPLE = [random.Random(os.environ['AUTOSCI_SEED']).gauss(3, 0.01)]\n",
    "experiment": "import world\n\nMOMENTUM = 0.0\nWARMUP = 0\n"
    "open('output.json', 'w').write(str(world.SAMPLE[0] * (0.5 + MOMENTUM / 3 + WARMUP / 100)))\n",
    "evaluator": "import json, world\nprint('val_loss:', abs(3 - json.load(open('output.json'))))\n",
}


def edit(find, replace, text=""):
    return {"file": "experiment.py" if "experiment.py" in text else "train.py", "find": find, "replace": replace}


def built(*edits):
    return json.dumps({"edits": edits})


def build(text):
    return built(edit("MOMENTUM = 0.0", "MOMENTUM = 0.9", text), edit("WARMUP = 0", "WARMUP = 10", text))


def harmful_build(_):
    return built(edit("DECAY = 0.0", "DECAY = 0.2"), edit("WARMUP = 0", "WARMUP = 10"))


def arm(id, kind, *edits):
    return {"id": id, "kind": kind, "label": id.replace("_", " ").capitalize(), "edits": edits}


def criterion(arm="idea", test="better", against="baseline", **more):
    return {"text": f"{arm} is {test}", "arm": arm, "test": test, "against": against, **more}


def design(arms=(), criteria=None, **more):
    criteria = [criterion(essential=True)] if criteria is None else criteria
    return json.dumps({"rationale": "Each part is tried by itself.", "arms": arms, "criteria": criteria, **more})


def protocol(text):
    """One ablation if there is room. For a review's concerns, one sensitivity arm."""
    has_room = "At most 0 arms" not in text
    concerns = re.findall(r"^(\S+): .* Remedy: ", text, re.MULTILINE)
    answers = dict.fromkeys(concerns, "A longer warm-up is tried.")
    if "Results so far" in text:
        arms = [arm("longer_warmup", "sensitivity", edit("WARMUP = 10", "WARMUP = 30", text))]
        return design(arms * has_room, [criterion("longer_warmup", "better", "idea")] * has_room, answers=answers)
    arms = [arm("without_warmup", "ablation", edit("WARMUP = 10", "WARMUP = 0", text))]
    criteria = [criterion(essential=True), *[criterion("without_warmup", "worse", "idea")] * has_room]
    return design(arms * has_room, criteria, answers=answers)


REPLIES = {
    "build": build,
    "protocol": protocol,
    "simulation": lambda _: json.dumps(SIMULATION),
    "judge": lambda _: '{"summary": "Honest.", "trust": true, "confidence": 0.9, "next_action": "accept"}',
}
