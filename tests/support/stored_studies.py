"""Studies as a store holds them: one that a review sent back and that waits at a gate, and a programme of two."""

from datetime import UTC, datetime, timedelta

from autosci.store import studies as stored
from autosci.store.database import Store
from autosci.store.records import (
    Budget,
    Critique,
    Deliverable,
    Gate,
    Objection,
    Origins,
    Programme,
    Research,
    ReviewConcern,
    Route,
    Spend,
    Study,
    StudyRun,
    Visit,
)
from autosci.store.records.idea import Idea, Novelty, Pilot
from autosci.store.records.survey import Survey
from support.stored_runs import _SETTINGS, NIGHT, SteadyClient

_START = datetime(2026, 3, 9, 9, 0, tzinfo=UTC)
_CONCERN = ReviewConcern(id="c1", text="Averaging weights is known. What is new?", stage="ideation")
GATE = Gate(
    key="6/gate idea",
    title="Which idea should be tested?",
    detail="i4 has the highest novelty of those that passed their pilot.",
    choices=["i4", "i2", "none"],
    opened_at=_START,
)


def _idea(number, title, route, scores, status, reason, pilot=None):
    novelty = Novelty(**dict(zip(("uniqueness", "innovation", "gap", "impact"), scores, strict=True)))
    about = {"hypothesis": f"{title} lowers the loss.", "outline": "- Change train.py.\n- Keep the steps."}
    about["prior_work"] = "Unlike [@izmailov2018], it needs no second phase."
    return Idea(
        id=f"i{number}", title=title, route=route, novelty=novelty, status=status, reason=reason, pilot=pilot, **about
    )


def _contents():
    fine = Pilot(feasible=True, reason="It takes 40 s a seed", run=NIGHT, gain=0.031)
    slow = Pilot(feasible=False, reason="Out of memory")
    gaps = ["No work compares schedules at equal steps."]
    objection = Objection(aspect="gaps", text="It omits work on [b]batch size.", serious=True)
    bodies = [
        (1, Survey(title="Schedules for small models", text="Warm-up is the rule [@goyal2017].", gaps=gaps)),
        (1, Critique(subject="the survey", objections=[objection])),
        (2, _idea(1, "Average the last weights", "transfer", (2, 1, 1, 1), "failed", "No gain on 8 seeds.", fine)),
        (
            2,
            _idea(
                2, "Warm up by gradient norm", "fix_limitation", (2, 2, 1, 1), "deferred", "i1 piloted better.", fine
            ),
        ),
        (2, _idea(3, "Second-order steps", "break_assumption", (3, 2, 1, 1), "eliminated", "Its pilot failed.", slow)),
        (6, _idea(4, "Decay and average together", "combine", (3, 2, 2, 1), "proposed", "", fine)),
    ]
    return [
        Deliverable(
            study="s1",
            number=number,
            visit=visit,
            stage="literature" if visit == 1 else "ideation",
            kind=body.kind,
            key=getattr(body, "id", ""),
            title=body.heading(),
            text=body.as_text(),
            body=body.model_dump(mode="json"),
            provenance=Origins(
                deliverables=["s1/1"] * (number > 1), models=["anthropic/claude"], skills={"idea": "9f2c"}
            ),
            at=_START,
        )
        for number, (visit, body) in enumerate(bodies, 1)
    ]


def _study(number, name, question, stages, **fields):
    moments = [_START + timedelta(minutes=7 * step) for step in range(len(stages) + 1)]
    visits = [
        Visit(number=step + 1, stage=stage, began_at=moments[step], ended_at=moments[step + 1])
        for step, stage in enumerate(stages)
    ]
    settings = _SETTINGS.but(research=Research(question=question), budget=Budget(usd=10, experiments=200))
    times = {"created_at": _START + timedelta(hours=number), "updated_at": moments[-1], "seconds": 420 * len(stages)}
    return Study(
        id=f"s{number}", name=name, project="/home/user/char-gpt", settings=settings, visits=visits, **times, **fields
    )


def write_studies(home):
    """After `write_runs`, and before an engine is started. An engine would interrupt live ones, so none is."""
    five = ["literature", "ideation", "experiment", "writing", "rebuttal"]
    first = _study(1, "schedules", "Which schedule suits a small model best?", [*five, "ideation"], state="stopped")
    back = {"cause": "the review doubts that the idea is new", "concerns": [_CONCERN]}
    first = first.but(
        visits=[*first.visits[:-1], first.visits[-1].but(ended_at=None, **back)],
        next=Route(stage="ideation", **back),
        gate=GATE,
        stop_reason="stopped by the user",
        warnings=["The critic still objects to the survey: it omits work on [b]batch size."],
        runs=[StudyRun(run=NIGHT, key="s1/3/main", label="Main experiment")],
        own_spend=Spend(usd=3.2, tokens=410_000),
        deliverables=6,
    )
    done = {"state": "finished", "outcome": "accepted", "next": Route(stage=None), "stop_reason": "accepted"}
    member = {"programme": "g1", "own_spend": Spend(usd=1.5, tokens=200_000)}
    second = _study(2, "augmentation", "Does augmentation help?", five, priority=3, **done, **member)
    halted = {"state": "stopped", "stop_reason": "stopped by the user", "next": Route(stage="ideation")}
    third = _study(3, "distillation", "Does the gain survive?", five[:1], after=["s2"], **halted, **member)
    programme = Programme(id="g1", name="few-labels", budget=Budget(usd=40), created_at=_START)
    store = Store(home.store)
    try:
        stored.save(store, "s1", [first, second, third, programme, *_contents()])
    finally:
        store.close()


class WithAStudyAtItsGate(SteadyClient):
    """To it, s1 is live."""

    def send(self, command, *, start_engine=True):
        return _waiting(super().send(command, start_engine=start_engine))

    def stream(self, command, *, start_engine=True):
        return _Mapped(super().stream(command, start_engine=start_engine))


class _Mapped:
    def __init__(self, replies):
        self._replies, self.close = replies, replies.close

    def __iter__(self):
        return map(_waiting, self._replies)


def _waiting(reply):
    if isinstance(reply, Study):
        return reply.but(state="waiting", stop_reason=None, doing=GATE.title) if reply.id == "s1" else reply
    return reply.but(studies=list(map(_waiting, reply.studies))) if hasattr(reply, "studies") else reply
