"""The constants of a project, with those of its Hydra configs as the composed config has them."""

from collections.abc import Mapping
from dataclasses import replace

from autosci.engine.propose.knobs.constants import Constant, all_constants, matching, named
from autosci.engine.propose.knobs.hydra.composed import NO_OPTION, Composed
from autosci.engine.propose.knobs.span import rewrite
from autosci.store.records import VALUES_FILE, HydraApp, HydraKey, KnobRange

_MOST_VARIANTS = 200
_REPLACED = "is a default, and Hydra's config has a value of that name"


class Hydra:
    def __init__(self, app: HydraApp, files: Mapping[str, str], declared: Mapping[str, KnobRange]) -> None:
        self.composed = Composed(app, files)
        self.constants = _active_constants(self.composed, files)
        self._reachable, selected = _reachable(app, files, declared)
        # Each knob carries it.
        self._app = app.but(outlines={file: text for file, text in app.outlines.items() if file in selected})

    def instead(self, name: str, file: str | None, found: list[Constant]) -> list[Constant]:
        """For a name that is no active constant's whole name: one that a declared choice brings in, if any."""
        inactive = matching(name, [constant for constant in self._reachable if file in (None, constant.file)])
        first_of_each = list({constant.key: constant for constant in reversed(inactive)}.values())
        if any(name in (*constant.keys, constant.full_name) for constant in inactive):
            return first_of_each
        # `optim.lr` must not fall to some other constant because Hydra's key of that name cannot be tuned.
        return [] if not file and self.composed.has(name) else found or first_of_each

    def key_of(self, name: str, constant: Constant, only_in_file: bool) -> HydraKey | None:
        if constant.hydra is None:
            return None
        key = name if name in constant.keys else constant.key
        return HydraKey(key=key, is_group=constant.hydra == "group", only_in_file=only_in_file, app=self._app)


def _active_constants(composed: Composed, files: Mapping[str, str]) -> dict[str, Constant]:
    others = all_constants({file: text for file, text in files.items() if file not in composed.configs})
    names = {key[-1] for key in composed.origins}
    # A dataclass is the config's schema, and `instantiate` passes values to parameters.
    others = [
        replace(c, span=replace(c.span, caveat=_REPLACED)) if c.span.parameter and c.span.name in names else c
        for c in others
    ]
    keys = {constant.key for constant in composed.constants}
    # Hydra's key is the name, also where another file has the same one.
    return named(composed.constants) | {
        constant.full_name if name in keys else name: constant for name, constant in named(others).items()
    }


def _reachable(
    app: HydraApp, files: Mapping[str, str], declared: Mapping[str, KnobRange]
) -> tuple[list[Constant], set[str]]:
    """The constants that the declared choices can bring in, and all configs that they can select."""
    found: dict[str, Constant] = {}
    selected: set[str] = set()
    variants, waiting = [files], {name: entry.choices for name, entry in declared.items() if entry.choices}
    for variant in variants:
        composed = Composed(app, variant)
        selected.update(composed.selected)
        for constant in composed.constants:
            found.setdefault(constant.full_name, constant)
        switches = [constant for constant in composed.constants if constant.hydra == "group"]
        switches += all_constants({VALUES_FILE: variant.get(VALUES_FILE, "")})
        for name in list(waiting):
            if len(matches := matching(name, switches)) == 1 and len(variants) < _MOST_VARIANTS:
                file, span = matches[0].file, matches[0].span
                options = [c for c in waiting.pop(name) if file == VALUES_FILE or c in (*span.choices, NO_OPTION)]
                variants += [{**variant, file: rewrite(variant[file], [(span, option)])} for option in options]
    return list(found.values()), selected
