"""What the graph admits: each kind's fields and lifecycle, and each relation's ends."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from autosci.store.records.memory import FOLDERS, Kind

LONGEST_SLUG = 200
LONGEST_TITLE = 500
LARGEST_ENTITY = 2_000_000
LARGEST_SOURCE = 4_000_000
LONGEST_EVIDENCE = 4000
DEEPEST_FIELD = 8
MOST_IN_A_WRITE = 20_000

UPKEEP = ("dream", "guard")
"""The writers that are the engine itself. They change entities and relations where they are, whoever owns them."""


@dataclass(frozen=True)
class Shape:
    name: str
    fits: Callable[[Any], bool]


def _matching(name: str, pattern: str) -> Shape:
    return Shape(name, lambda value: isinstance(value, str) and re.fullmatch(pattern, value) is not None)


def _between(low: int, high: int) -> Shape:
    return Shape(f"a whole number from {low} to {high}", lambda value: type(value) is int and low <= value <= high)


TEXT = Shape("text", lambda value: isinstance(value, str))
TEXTS = Shape("a list of texts", lambda value: isinstance(value, list) and all(map(TEXT.fits, value)))
NUMBER = Shape("a number", lambda value: type(value) in (int, float))
COUNT = Shape("a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
SWITCH = Shape("true or false", lambda value: isinstance(value, bool))

_COMMON = {"tags": TEXTS, "url": TEXT, "conditions": TEXT}
_OWN: dict[Kind, dict[str, Shape]] = {
    "topic": {},
    "paper": {
        **dict.fromkeys(("venue", "pmid", "bibtex", "path"), TEXT),
        "authors": TEXTS,
        "year": _between(1000, 2999),
        "doi": _matching("a DOI like 10.1000/xyz", r"10\.\d+(\.\d+)*/\S+"),
        "arxiv": _matching("an arXiv id like 1706.03762", r"(\d{4}\.\d{4,5}|[A-Za-z.-]+/\d{7})(v\d+)?"),
        "citations": COUNT,
        "importance": _between(1, 5),
    },
    "foundation": {"domain": TEXT, "lesson": SWITCH, "effect": TEXT, "supporting": COUNT, "against": COUNT},
    "concept": {"maturity": TEXT},
    "method": {"code": TEXT},
    "people": {"affiliation": TEXT, "orcid": TEXT},
    "idea": {"hypothesis": TEXT, "reason": TEXT, "score": NUMBER, "priority": _between(1, 5), "node": COUNT},
    "experiment": {
        **dict.fromkeys(("hypothesis", "metric", "outcome", "reason"), TEXT),
        **dict.fromkeys(("baseline", "best"), NUMBER),
        "experiments": COUNT,
    },
    "manuscript": {"venue": TEXT, "path": TEXT, "authors": TEXTS},
    "review": {"reviewer": TEXT, "score": NUMBER, "decision": TEXT},
}
FIELDS = {kind: _COMMON | own for kind, own in _OWN.items()}

LIFECYCLES: dict[Kind, dict[str, tuple[str, ...]]] = {
    "idea": {
        "proposed": ("selected", "deferred", "eliminated", "testing"),
        "selected": ("testing", "deferred", "eliminated"),
        "deferred": ("selected", "eliminated"),
        "eliminated": (),
        "testing": ("tested", "validated", "failed", "deferred"),
        "tested": ("validated", "failed", "testing"),
        "validated": ("testing",),
        "failed": ("testing",),
    },
    "experiment": {
        "planned": ("running", "abandoned"),
        "running": ("completed", "abandoned"),
        "completed": ("running",),
        "abandoned": ("running",),
    },
    "manuscript": {
        "drafting": ("revised", "submitted"),
        "revised": ("submitted", "final"),
        "submitted": ("revised", "final"),
        "final": (),
    },
    "review": {
        "received": ("rebuttal", "revision", "decided"),
        "rebuttal": ("revision", "decided"),
        "revision": ("rebuttal", "decided"),
        "decided": (),
    },
}
"""The states that follow each. The first is where a new entity starts."""


@dataclass(frozen=True)
class Ends:
    sources: tuple[Kind, ...]
    targets: tuple[Kind, ...]
    symmetric: bool = False


def _typed(names: str, ends: Ends) -> dict[str, Ends]:
    return dict.fromkeys(names.split(), ends)


ANY = tuple(FOLDERS)
RELATIONS = {
    **_typed("same_problem_as similar_method_to", Ends(("paper",), ("paper",), symmetric=True)),
    **_typed("builds_on challenges cites", Ends(("paper",), ("paper",))),
    **_typed("introduces_concept uses_concept extends_concept critiques_concept", Ends(("paper",), ("concept",))),
    **_typed(
        "shares_mechanism_with shares_assumption_with related_problem_formulation contrasts_with_concept",
        Ends(("concept",), ("concept",), symmetric=True),
    ),
    **_typed("proposes_method applies_method extends_method", Ends(("paper",), ("method",))),
    "contributes_to_foundation": Ends(("paper",), ("foundation",)),
    "grounds": Ends(("foundation",), ("concept", "method")),
    "authored": Ends(("people",), ("paper", "manuscript")),
    "in_topic": Ends(ANY, ("topic",)),
    "draws_on": Ends(tuple(LIFECYCLES), ANY),
    "reports": Ends(("manuscript",), ("idea", "experiment")),
    "reviews": Ends(("review",), ("manuscript", "idea", "experiment")),
    **_typed("supports contradicts tested_by invalidates addresses_gap derived_from inspired_by", Ends(ANY, ANY)),
    "related_to": Ends(ANY, ANY, symmetric=True),
}


def id_for(kind: Kind, title: str) -> str:
    """Like `papers/attention-is-all-you-need`. A title that is too long, or has no letters, ends in its digest."""
    text = "".join(c for c in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(c))
    slug = "-".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[\w+])\+", "p", text)))
    if not slug or len(slug.encode()) > 80:
        slug = f"{slug.encode()[:72].decode(errors='ignore')}-{short_digest(title)}".lstrip("-")
    return f"{FOLDERS[kind]}/{slug}"


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def sorted_fields(kind: Kind, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An entity's `fields` and `extra`, from front matter. What is unknown, or does not fit, is extra."""
    fields = {name: value for name, value in given.items() if name in FIELDS[kind] and FIELDS[kind][name].fits(value)}
    return fields, {name: value for name, value in given.items() if name not in fields}


def reachable(kind: Kind, state: str) -> set[str]:
    found, frontier = {state}, [state]
    while frontier:
        new = set(LIFECYCLES[kind].get(frontier.pop(), ())) - found
        found |= new
        frontier += new
    return found
