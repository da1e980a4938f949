"""A study's deliverables and gates, laid out for reading."""

from collections.abc import Sequence

from autosci.store.records import Deliverable, Gate, Idea
from autosci.tui import wording
from autosci.tui.views.lines import BLANK, Line, heading, paragraph
from autosci.tui.views.markdown import markdown
from autosci.tui.wording import studies as words

IDEA_MARKS = {
    "proposed": ("○", "info"),
    "selected": ("★", "warning bold"),
    "deferred": ("‖", "info"),
    "eliminated": ("–", "dim"),
    "validated": ("✓", "good"),
    "failed": ("✗", "bad"),
}


def labelled(label: str, text: str, width: int, role: str = "") -> list[Line]:
    return paragraph(text, width, role, [(f"{label}: ", "info")]) if text else []


def warning(text: str, width: int) -> list[Line]:
    return paragraph(text, width, "warning", [("! ", "warning bold")])


def idea(shown: Idea, width: int) -> list[Line]:
    glyph, role = IDEA_MARKS[shown.status]
    lines = paragraph(f"{shown.id} {shown.title}", width, "bold")
    lines += paragraph(shown.reason, width, lead=[(f"{glyph} {shown.status}{': ' * bool(shown.reason)}", role)])
    lines += [line for text in shown.warnings for line in warning(text, width)]
    lines += labelled("Route", words.ROUTES[shown.route], width) + labelled("Novelty", words.novelty(shown), width)
    if pilot := shown.pilot:
        gain = f" Gain {pilot.gain:+.3g} {pilot.on_seeds}: a hint, and no result." if pilot.gain is not None else ""
        lines += labelled("Pilot", f"{pilot.reason.rstrip('.')}.{gain}", width, "" if pilot.feasible else "bad")
    parts = {"Hypothesis": shown.hypothesis, "Outline": shown.outline, "Prior work": shown.prior_work}
    for title, text in (parts | {"The review of its novelty": shown.novelty.review if shown.novelty else ""}).items():
        lines += [BLANK, heading(title), *markdown(text, width)] if text else []
    return lines


def page(deliverable: Deliverable, width: int) -> list[Line]:
    if deliverable.kind == Idea.kind:
        lines = idea(deliverable.read(Idea), width)
    else:
        lines = [
            *paragraph(deliverable.title, width, "bold"),
            BLANK,
            *markdown(deliverable.text, width, deliverable.kind == "manuscript"),
        ]
    origin = deliverable.provenance
    when, visit = wording.moment(deliverable.at), f"visit {deliverable.visit} ({deliverable.stage})"
    facts = (
        {"Received": f"{when}, about the paper of {visit}"}
        if deliverable.kind == words.RECEIVED
        else {"Made": f"{when}, in {visit}"}
    )
    facts |= {
        "From": ", ".join([*origin.deliverables, *origin.runs]),
        "Drew on": ", ".join(origin.entities),
        "Models": ", ".join(origin.models),
        "Skills": ", ".join(f"{name} {version}" for name, version in origin.skills.items()),
        "In memory": deliverable.entity or "",
        "Files": str(deliverable.body.get("folder") or ""),
    }
    provenance = [line for label, text in facts.items() for line in labelled(label, text, width, "dim")]
    return [*lines, BLANK, heading("Provenance"), *provenance]


def gate(asked: Gate, contents: Sequence[Deliverable], width: int) -> list[Line]:
    """Its title, and all that it takes to answer it: the ideas on offer, and the deliverable that it is about."""
    lines = [*paragraph(asked.title, width, "warning bold"), *markdown(asked.detail, width)]
    lines += labelled("Choices", ", ".join(asked.choices), width)
    ideas = {each.id: each for each, _ in words.funnel(contents)}
    offered = [idea(ideas[choice], width) for choice in asked.choices if choice in ideas]
    about = [page(each, width) for each in contents if each.number == asked.deliverable and each.text != asked.detail]
    for part in offered or about:
        lines += [[("─" * width, "border")], *part]
    return lines
