"""What blocks a text, and what honest prose gets through."""

import pytest

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.manuscript import Filler, check_draft, check_text
from autosci.engine.manuscript.checks import check_claims
from autosci.store.records.evidence import NodeRef
from autosci.store.records.manuscript import Claim, PaperDraft, ReportedRun, WritingBrief
from support.papers import CLAIMS, DRAFT, SCHEDULES, STUDY, dossiers
from support.stored_runs import NIGHT, REVIEWED, SUSPECT

BLOCKED = {
    "number": [
        "The loss fell to 1.52.",
        "The loss fell to １.５２.",
        "The loss fell to 1.\u200b52.",
        "The loss fell to **1.52**, or `1.52`.",
        "We get $L = 1.52$.",
        "It is 37% ahead.",
        "It is thirty-seven percent ahead.",
        "It is 12 per cent ahead.",
        "The loss was one point five two.",
        "It converges 3x sooner.",
        "Its lead is twice the noise.",
        "It converges threefold sooner.",
        "It needs a third of the memory.",
        "It needs ⅓ of the memory.",
        "It is an order of magnitude cheaper.",
        "We ran hundreds of experiments.",
        "We used ten seeds.",
        "We used 64 seeds.",
        "The difference is clear (p < 0.001).",
        "Node 8 reached 1.688.",  # true, but typed
        "Node 99 came close.",
        "See Table 1.",
        "It reached {{r1.n8.accuracy}}.",
        "We lower the error by 12% {{cite:muller2020warm}}.",
    ],
    "misattributed": [
        "It is twice as good.",
        "It halved the loss.",
        "The validation loss was 0.3.",  # a rate of dropout
        "The baseline reached {{r1.n8.mean}}.",
        "The baseline's val_loss is {{r1.n8.mean}}.",
        "Node 5 has a loss of {{r1.n8.mean}}.",
        "We saw {{r1.n8.mean}} for node 5.",
        "The training loss was {{r1.n8.mean}}.",
        "It is ahead by {{r1.n8.gain}}%.",
        "We used {{r1.experiments}} seeds.",
        "That is a gain of {{r1.n8.mean}}.",
        "It moved by -{{r1.n8.gain}}.",
        "More dropout gave a gain of {{r1.n2.percent}}.",  # it did harm
    ],
    "suspect": ["One candidate reached {{r1.n6.mean}}.", "One candidate reached 1.214.", "It got {{r1.n9.mean}}."],
    "win": [
        "Node 5 outperforms its parent.",
        "Eight layers improved the loss, to {{r1.n11.mean}}.",
        "As expected, node 5 outperforms its parent.",
        "At no extra cost, node 5 outperforms its parent.",
        "More layers reduce the validation loss, to {{r1.n11.mean}}.",
    ],
    "citation": [
        "This is known {{cite:vaswani2017attention}}.",
        "This is known {{cite:jones2019withdrawn}}.",
        "This is known (Smith et al., 2020).",
        "As Lee et al. showed, it is known.",
        "As Lee and Kim (2021) showed, it is known.",
        "This is known (Lee, 2021).",
        "Müller et al. (2018) say so {{cite:muller2020warm}}.",
        "Lee et al. say so {{cite:muller2020warm}}.",
        "This is known [3].",
        "This is known \\cite{lee}.",
        "See https://example.org/paper.",
    ],
    "form": ["It reached {r1.n8.mean}.", "See {{table:secrets}}.", " "],
}
HONEST = [
    "Node 8 improves on the baseline, reaching {{r1.n8.mean}} against {{r1.n0.mean}} for the baseline.",
    "The loss fell from the baseline's {{r1.n0.mean}} to {{r1.n8.mean}} ({{r1.n8.gain}}; {{r1.n8.interval}}).",
    "Compared with the baseline it scored {{r1.n8.mean}}, with a training loss of {{r1.n8.metric.train_loss}}.",
    "Doubling the learning rate to 6e-4 lowered the loss, as did a warm-up of 200 steps.",
    "One of the two changes, for three reasons, has a 95% confidence interval above zero.",
    "Like GPT-2, it uses L2 decay in a 2D, first-order way on 1,115,394 characters.",
    "Müller et al. (2020) report that a schedule lowers the error by 12% {{cite:muller2020warm}}.",
    "It smooths with a Gaussian kernel of standard deviation 384.",
    "Nodes 2, 4 and 10 ran on one seed, and node 8 on three fresh seeds.",
    "Node 11 scored better than the baseline on a single seed.",
    "More dropout fell short of the baseline by {{r1.n2.percent}}, with no sign that it improves the loss.",
    "Node 6 was judged suspect, since it trains on the validation split.",
    "The criterion was a gain of 0.05, and we measured {{contrast1.gain}} ({{contrast1.interval}}).",
    "We minimise $\\frac{1}{n} \\sum_{i=1}^{n} (y_i - \\hat{y}_i)^2$ in the second half of training.",
    "1. First we search.\n2. Then we repeat.",
]


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in BLOCKED.items() for text in texts])
def test_what_the_evidence_does_not_carry_is_blocked(study, kind, text):
    assert {block.kind for block in check_text(text, study)} == {kind}


@pytest.mark.parametrize("text", HONEST)
def test_honest_prose_passes(study, text):
    assert check_text(text, study) == []


def test_without_a_confirmed_win_none_may_be_claimed_and_a_negative_result_passes(winless):
    for text in ("Our method outperforms the baseline.", "Clipping reduces the validation loss.", "It was better."):
        assert [block.kind for block in check_text(text, winless)] == ["win"], text
    negative = "We asked whether clipping improves the loss. No change beat the baseline's {{r4.n0.mean}}."

    assert check_text(negative, winless) == []
    assert Filler(winless).plain(negative).endswith("No change beat the baseline’s 1.842.")
    with pytest.raises(AutosciError, match="No trusted result"):
        Filler(winless).plain("{{r4.n1.mean}}")


def test_a_win_in_a_side_experiment_does_not_make_the_study_one(stored_home):
    runs = [ReportedRun(run=REVIEWED), ReportedRun(run=NIGHT, purpose="sensitivity")]
    [dossier] = dossiers(stored_home, WritingBrief(runs=runs))

    assert [block.kind for block in check_text("Our method outperforms the baseline.", dossier)] == ["win"]
    assert check_text("In the sweep, a schedule improved the loss by {{r1.n8.gain}}.", dossier) == []


def test_a_predicted_number_is_no_result(stored_home):
    [dossier] = dossiers(stored_home, STUDY.but(hypothesis="A schedule lowers the loss by 15%."))

    assert check_text("We expected the loss to fall by 15%.", dossier) == []
    assert [block.kind for block in check_text("As expected, the loss fell by 15%.", dossier)] == ["misattributed"]


def test_titles_captions_and_claims_are_checked_too(study):
    draft = PaperDraft(**DRAFT, claims=CLAIMS)
    claims = [
        Claim(id="a", text="It generalises."),
        Claim(id="b", text="It generalises.", evidence=["r1.n77"]),
        Claim(id="c", text="Clipping is the way.", kind="win", evidence=["r1.n5"]),
        Claim(id="d", text="More data is the way.", kind="win", evidence=["r1.n6", "r1.n8"]),
    ]

    assert check_draft(draft, study) == []
    planted = draft.but(title="A 40% lower loss", captions={"gains": "A fivefold gain"})
    assert [block.where for block in check_draft(planted, study)] == ["title", "caption of gains"]
    assert [block.kind for block in check_claims(claims, study)] == ["no_evidence", "no_evidence", "win", "suspect"]


def test_a_contrast_with_a_suspect_node_has_no_number_and_one_with_a_stranger_is_refused(stored_home):
    criterion = STUDY.criteria[0]

    def with_node(run, node):
        contrast = criterion.contrast.but(node=NodeRef(run=run, node=node))
        return STUDY.but(criteria=[criterion.but(contrast=contrast)])

    [dossier] = dossiers(stored_home, with_node(NIGHT, SUSPECT))

    assert [block.kind for block in check_text("It gains {{contrast1.gain}}.", dossier)] == ["suspect"]
    assert next(table for table in dossier.tables if table.id == "criteria").rows[0][-1] == "in doubt"
    for run, node, cause in ((NIGHT, 99, "no such node"), ("r3", 0, "not among the study's runs")):
        with pytest.raises(UsageError, match=cause):
            dossiers(stored_home, with_node(run, node))


def test_a_papers_key_is_never_the_id_of_another_exhibit(stored_home):
    texts = {name: "Some text." for name, field in WritingBrief.model_fields.items() if field.annotation is str}
    brief = STUDY.but(
        **texts, **{name: ["A line."] for name in ("selection", "gaps", "earlier", "caveats", "analysis")}
    )
    taken = [one.id for one in dossiers(stored_home, brief.but(papers=[]))[0].exhibits]
    [dossier] = dossiers(stored_home, brief.but(papers=[SCHEDULES.but(bibtex_key=id) for id in taken]))

    assert "verdict" in taken and len({one.id for one in dossier.exhibits}) == 2 * len(taken)
