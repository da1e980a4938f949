"""A study over the stored runs, and what a careful model might write about it."""

from autosci.engine.api.process.home import Home
from autosci.engine.manuscript import gather
from autosci.store.database import Store
from autosci.store.records import Publication
from autosci.store.records.evidence import NodeRef
from autosci.store.records.manuscript import Criterion, NodeContrast, ReportedRun, WritingBrief
from support.stored_runs import BEST, NIGHT, TUNED, write_runs

SCHEDULES = Publication(
    title="Warm starts & cosine schedules",
    authors=("Ada Müller", "Smith, Bo"),
    year=2020,
    entry_type="inproceedings",
    venue="Proceedings of Invented Results",
    arxiv="2001.00001",
    abstract="A cosine schedule lowers the error by 12% on images.",
)
_SCHEDULE = NodeContrast(
    label="With the schedule against without",
    node=NodeRef(run=NIGHT, node=BEST),
    against=NodeRef(run=NIGHT, node=5),
    value=0.0831,
    low=0.0612,
    high=0.105,
    n=3,
)
STUDY = WritingBrief(
    runs=[
        ReportedRun(run=NIGHT, label="the main search"),
        ReportedRun(run=TUNED, label="the sweep", purpose="sensitivity"),
    ],
    question="Does a schedule help a small GPT within five minutes of training?",
    hypothesis="A cosine schedule lowers the validation loss.",
    data_report="The corpus has 1,115,394 characters.",
    criteria=[
        Criterion(text="The schedule gains at least 0.05", outcome="met", contrast=_SCHEDULE),
        Criterion(text="It holds for a larger model", outcome="not_measured"),
    ],
    ideas=5,
    attempts=21,
    papers=[SCHEDULES, Publication(title="Withdrawn findings", authors=("C Jones",), year=2019, retracted=True)],
)

CLAIMS = [
    {"id": "c1", "kind": "win", "text": "The recipe gains {{r1.n8.gain}} over the baseline.", "evidence": ["r1.n8"]},
    {"id": "c2", "kind": "negative", "text": "Clipping was not shown to add to it.", "evidence": ["r1.n5", "r1.n1"]},
]
DRAFT = {
    "title": "A higher, decaying learning rate lowers a small GPT's validation loss",
    "abstract": (
        "We ask which changes to a training script help a small GPT within five minutes. An automated search tried "
        "{{r1.experiments}} candidates and repeated its leaders on fresh seeds. Doubling the learning rate, clipping "
        "gradients and adding a cosine schedule lowered the validation loss from {{r1.n0.mean}} to {{r1.n8.mean}}, a "
        "gain of {{r1.n8.gain}} ({{r1.n8.interval}}). The result is for one model and one corpus."
    ),
    "sections": [
        {
            "title": "Introduction",
            "text": 'Short training runs reward a "hot" start, but are easily upset by one. We test two remedies.',
        },
        {
            "title": "Method",
            "text": (
                "The baseline has 6 layers of width 384, and trains for 4,000 steps with `AdamW` at a rate of "
                "$3 \\times 10^{-4}$. The best candidate (node 8) uses\n\n"
                "$$\\eta_t = \\eta_0 \\min\\left(1, \\frac{t}{200}\\right) \\frac{1 + \\cos(\\pi t / T)}{2},$$\n\n"
                "where $\\eta_0$ is 6e-4 and $T$ is the number of steps.\n\n### Verification\n"
                "- Each candidate ran once on a shared seed.\n- A leader counts as a win *only* after repeats."
            ),
        },
        {
            "title": "Results",
            "text": (
                "Node 8 reached {{r1.n8.mean}} and beat the baseline by {{r1.n8.percent}} on three fresh seeds "
                "({{table:r1.results}}).\n\n{{figure:gains}} shows the intervals. Clipping (node 5) scored "
                "{{r1.n5.mean}}, and was not shown to be better than its parent, at {{r1.n1.mean}}."
            ),
        },
        {"title": "Conclusion", "text": "Tune the rate and its schedule before the model's size."},
    ],
    "captions": {"gains": "About as much comes from the schedule as from the rate"},
}
FOLLOWS = {"claims": [{"id": "c1", "follows": True}, {"id": "c2", "follows": True}]}


def with_sentence(sentence):
    return {**DRAFT, "sections": [*DRAFT["sections"], {"title": "Discussion", "text": sentence}]}


def dossiers(folder, *briefs):
    home = Home.find(folder)
    if not home.store.exists():
        write_runs(home)
    store = Store(home.store)
    try:
        return [gather(store, brief) for brief in briefs]
    finally:
        store.close()
