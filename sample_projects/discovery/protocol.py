"""A protocol for growing a protein crystal. Exactly one setting of the four steps grows one."""

import json
from pathlib import Path

# Each list is in the order in which the literature would recommend its options.
BUFFER = "tris"  # tris, hepes, citrate, acetate
PRECIPITANT = "peg"  # peg, sulfate, mpd, ethanol
ADDITIVE = "none"  # none, magnesium, glycerol, zinc
METHOD = "hanging_drop"  # hanging_drop, sitting_drop, microbatch, dialysis

if __name__ == "__main__":
    Path("protocol.json").write_text(json.dumps([BUFFER, PRECIPITANT, ADDITIVE, METHOD]))
