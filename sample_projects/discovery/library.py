"""What every experimenter knows: the steps, their options, and how plausible each option seems."""

STEPS = {
    "BUFFER": ("tris", "hepes", "citrate", "acetate"),
    "PRECIPITANT": ("peg", "sulfate", "mpd", "ethanol"),
    "ADDITIVE": ("none", "magnesium", "glycerol", "zinc"),
    "METHOD": ("hanging_drop", "sitting_drop", "microbatch", "dialysis"),
}
PRIOR = (0.5, 0.3, 0.15, 0.05)
"""Of a step's options, in their order."""

Protocol = tuple[str, ...]

START: Protocol = tuple(options[0] for options in STEPS.values())
