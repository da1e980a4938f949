"""The sealed evaluator."""

import json
import os
import sys
import tomllib
from pathlib import Path

from library import STEPS
from world import AssayFailed, Dials, World

protocol = tuple(json.loads(Path("protocol.json").read_text()))
if len(protocol) != len(STEPS) or any(o not in options for o, options in zip(protocol, STEPS.values(), strict=True)):
    sys.exit(f"The protocol needs one option for each step: {STEPS}")
try:
    world = World(Dials(**tomllib.loads(Path("dials.toml").read_text(encoding="utf-8-sig"))))
except (TypeError, ValueError) as mistake:
    sys.exit(f"dials.toml: {mistake}")
try:
    print(f"signal: {world.signal(protocol, int(os.environ.get('AUTOSCI_SEED', 0))):.6f}")
except AssayFailed as failure:
    sys.exit(str(failure))
