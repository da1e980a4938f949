"""The sending back of drafts, and the three formats."""

import json
import random
import re

import pypdfium2
import pytest
import typst
from markdown_it import MarkdownIt

from autosci.engine.errors import AutosciError
from autosci.engine.llm import Reply
from autosci.engine.llm.prompt import render_sections
from autosci.engine.manuscript import check_text, write_manuscript
from autosci.engine.manuscript.markup import Text, literal, spans
from autosci.engine.manuscript.maths import SYMBOLS, formula
from autosci.engine.manuscript.render.worker import rendered
from autosci.engine.research.paper.rebuttal import without_markup
from autosci.store.records.manuscript import Manuscript, PaperDraft, ReportedRun, WritingBrief
from support.papers import CLAIMS, DRAFT, FOLLOWS, SCHEDULES, STUDY, dossiers, with_sentence
from support.stored_runs import BROKEN, REVIEWED

HOSTILE = r'\input{x} #read("y") <script>z</script> ![a](b) ]} ^^5c % & _ @k ~ é 中'


class Scripted:
    """Gives each skill's replies in turn, and then the last one again."""

    def __init__(self, *drafts, audits=(FOLLOWS,), maps=({"claims": CLAIMS},)):
        self.replies = {"evidence_map": [*maps], "manuscript": [*drafts], "claim_check": [*audits]}
        self.prompts = []

    def has(self, role):
        return role == "research" or bool(self.replies["claim_check"])

    async def ask(self, role, prompt):
        self.prompts.append(prompt)
        replies = self.replies[prompt.skill]
        return Reply(json.dumps(replies.pop(0) if len(replies) > 1 else replies[0]), False, role, frozenset())


def pdf_text(content):
    return " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(content))


async def test_a_draft_goes_back_until_code_and_the_judge_pass_it(study, tmp_path):
    doubt = {**FOLLOWS, "unsupported": [{"quote": "before the model's size", "reason": "Size was not compared."}]}
    cited = with_sentence("Schedules help on images too {{cite:muller2020warm}}.")
    models = Scripted(with_sentence("It is 37% ahead."), DRAFT, cited, audits=[doubt, FOLLOWS])
    revision = STUDY.but(previous=PaperDraft(**DRAFT), concerns=["Relate it to earlier work."])

    manuscript = await write_manuscript(revision, study, models)

    writing = [prompt for prompt in models.prompts if prompt.skill == "manuscript"]
    assert (manuscript.blocks, manuscript.drafts, models.prompts[0].skill) == ([], 3, "evidence_map")
    assert "37% matches nothing" in writing[1].followups[-1].content
    assert "Size was not compared" in writing[2].followups[-1].content
    assert "Relate it to earlier work." in render_sections(writing[0].sections)
    assert "from 1.8419 to 1.6882" in render_sections(models.prompts[-1].sections)
    assert not any("1.214" in render_sections(prompt.sections) for prompt in models.prompts)

    files = rendered(Manuscript.model_validate_json(manuscript.model_dump_json()), tmp_path)
    for text in (pdf_text(files["paper.pdf"]), files["paper.md"].decode(), files["paper.tex"].decode()):
        for expected in ("A machine wrote this paper", "5 ideas and 21 attempts", "0.1537", "single-seed", "0.0831"):
            assert expected in text
        assert "1.214" not in text and "r1.n8.mean" not in text
    assert "Ada Müller and Bo Smith" in pdf_text(files["paper.pdf"])
    assert b"\\cite{muller2020warm}" in files["paper.tex"] and b"{muller2020warm," in files["paper.bib"]
    assert {name.decode() for name in re.findall(rb"figures/[\w.-]+", files["paper.tex"] + files["paper.md"])} <= {
        *files
    }
    numbers = {one["name"]: one for one in json.loads(files["provenance.json"])["numbers"]}
    assert numbers["r1.n8.gain"]["sources"] == [
        {"run": "r1", "node": 8, "executions": [18, 19, 20]},
        {"run": "r1", "node": 0, "executions": [4, 6, 8]},
    ]
    tampered = manuscript.but(draft=manuscript.draft.but(title="A 40% lower loss"))
    with pytest.raises(AutosciError, match="40% matches nothing"):
        rendered(tampered, tmp_path)


async def test_what_stays_blocked_comes_back_with_its_blocks(study):
    unfounded = Scripted(DRAFT, maps=[{"claims": [{"id": "c1", "text": "It generalises."}]}])
    refuted = {"claims": [{"id": "c1", "follows": False, "reason": "No."}, FOLLOWS["claims"][1]]}

    for models, kind, drafts in (
        (unfounded, "no_evidence", 0),
        (Scripted(DRAFT, audits=[refuted]), "unsupported", 3),
        (Scripted({"no": "draft"}), "form", 0),
    ):
        manuscript = await write_manuscript(STUDY, study, models)
        assert ([block.kind for block in manuscript.blocks], manuscript.drafts) == ([kind], drafts)
    with pytest.raises(AutosciError, match=r"could not be checked.*no ruling on c1, c2"):
        await write_manuscript(STUDY, study, Scripted(DRAFT, audits=[{"claims": []}]))


async def test_outside_text_stays_text_in_every_format(stored_home, tmp_path):
    paper = SCHEDULES.but(title=HOSTILE, authors=(HOSTILE,), venue=HOSTILE, bibtex_key="a},\\b")
    brief = STUDY.but(runs=[STUDY.runs[0].but(label=HOSTILE)], papers=[paper], question=HOSTILE + " {{r1.n6.mean}} $x$")
    brief = brief.but(criteria=[STUDY.criteria[0].but(text=HOSTILE)])
    [dossier] = dossiers(stored_home, brief)
    plain = await write_manuscript(brief, dossier, None)
    section = plain.draft.sections[0].but(text=f"{HOSTILE} `{HOSTILE}` $\\input{{x}}$ $[a](b) < c$\n\n- {HOSTILE}")

    files = rendered(plain.but(draft=plain.draft.but(sections=[section, *plain.draft.sections])), tmp_path)

    page = MarkdownIt("commonmark").enable("table").render(files["paper.md"].decode())
    assert "<script" not in page and "<a " not in page and page.count("<img") == len(dossier.figures)
    assert "{{r1.n6.mean}} $x$" in page and "<script>z</script>" in pdf_text(files["paper.pdf"])
    for name in ("paper.tex", "paper.bib"):
        source = files[name].decode()
        assert not re.search(r"\\input|\^\^|(?<!\\)[%#]|中", source) and source.count("{") == source.count("}")


def test_a_referee_s_words_stay_text_in_the_rebuttal():
    page = MarkdownIt("commonmark").render(without_markup(f"> {HOSTILE} \\<b> [c]\n\n> [c]: d\n\n- p < 0.05"))

    assert set(re.findall(r"<(\w+)", page)) == {"blockquote", "p", "ul", "li"}
    assert "&lt;script&gt;z&lt;/script&gt; ![a](b)" in page


@pytest.mark.parametrize(("run", "said"), [(BROKEN, "no trusted result"), (REVIEWED, "No candidate has run")])
async def test_a_run_with_nothing_to_show_gets_a_report_that_says_so(stored_home, tmp_path, run, said):
    brief = WritingBrief(runs=[ReportedRun(run=run)])
    manuscript = await write_manuscript(brief, *dossiers(stored_home, brief), None)

    files = rendered(manuscript, tmp_path)
    assert said in pdf_text(files["paper.pdf"])
    assert (f"Run {run} failed" in files["paper.md"].decode().partition("## Abstract")[0]) == (run == BROKEN)


def test_any_text_can_be_checked_and_any_accepted_formula_typeset(study):
    chance = random.Random(0)
    pieces = [
        *"{}^_()[],;/|<*'$`#\\\"xy2.!:-%&",
        "\\frac",
        "\\sqrt",
        "\\hat",
        "\\mathbb",
        "\\text{a b}",
        "\\log",
        "\\,",
    ]
    pieces += ["{{", "}}", "r1.n8.mean", "cite:", "node ", "9" * 400, "e999", " half ", "\n", "\\left", "\\{"]
    formulas = [formula(f"\\{name}") for name in SYMBOLS]
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        check_text(text, study)
        assert spans(literal(text)) == ([Text(" ".join(text.split()))] if text.strip() else [])
        formulas += filter(None, [formula(text)])

    source = b'#for one in json(bytes(sys.inputs.all)) { eval(one, mode: "math") }'
    inputs = {"all": json.dumps([one.typst for one in formulas])}
    assert len(formulas) > 250 and typst.compile(source, sys_inputs=inputs, ignore_system_fonts=True)
