import os
import re
import shlex
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autosci.engine.results.report.blocks import Code, Figure, Paragraph, Plot, Plots, Report, Section, Series, Table
from autosci.engine.results.report.html import as_html
from autosci.engine.results.report.markdown import as_markdown
from autosci.engine.text import printable
from autosci.store.records import Gain, Lesson, Settings, Spend
from autosci.tui.cli.parser import build_parser
from support.engine import running_engine, until_status
from support.exports import HOSTILE, eventful_run, synthetic_members, write_members
from support.model_server import ModelServer
from support.projects import TRAIN, blocked_until, make_project, scripted_agent, with_lr

MARKDOWN = MarkdownIt("gfm-like")
MARKDOWN.linkify.set({"fuzzy_link": False})  # or train.py would be a link, which it is not on GitHub
OUR_TAGS = set(
    re.findall(
        r"\w+",
        "html head meta title style body header main footer section h1 h2 h3 p dl div dt dd small pre code span "
        "table thead tbody tr th td figure figcaption ul li svg path text",
    )
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def commands_in(markdown):
    return [token.content for token in MARKDOWN.parse(markdown) if token.info == "sh"]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with running_engine(tmp_path_factory.mktemp("home")) as client:
        yield client
        for run in client.runs():
            if run.imported:
                client.delete(run.id)


@pytest.fixture
def imported(engine, tmp_path):
    def add(*arguments, **fields):
        return engine.import_run(write_members(tmp_path / "run", synthetic_members(*arguments, **fields))).run.id

    return add


def test_a_report_tells_the_whole_story_and_outside_text_stays_text(engine, tmp_path):
    run = eventful_run(engine, tmp_path)
    text, html = engine.report(run).text, engine.report(run, html=True).text

    assert re.fullmatch(
        r"\*\*val_loss went from 1\.27\d* to [\d.]+ at node 1, a confirmed gain\.\*\*", text.split("\n")[2]
    )
    assert "-LR = 0.1\n+LR = 0.03\n" in text
    assert "95% interval" in text and "the baseline has a standard deviation of 0.00" in text
    assert re.search(r"\| +2 \| crashed +\| exit status 1: ValueError: width 12 .*\| 2, 3 +\|", text)
    assert re.search(r"\| +1 \| rejected +\| syntax error", text)
    assert re.search(r"\| \d{4}-\d\d-\d\d \d\d:\d\d:\d\d \| node 5 suspect", text)
    assert "No lessons were drawn." in text
    assert "Model cost: unknown" in text and "$0" not in text  # an agent's own use is not seen
    for page in (Page(MARKDOWN.render(text)), Page(html)):
        assert set(page.tags) <= OUR_TAGS | {"strong"}
        assert {HOSTILE, f"=1+1 {HOSTILE}"} <= set(page.texts)
    assert not Page(html).attributes & {"src", "href"} and "url(" not in html and "@import" not in html
    assert html.count('role="img"') == 2  # the results, and the curves of val_loss but not of the epoch
    assert "prefers-color-scheme: dark" in html


def test_its_commands_reproduce_the_result(engine, tmp_path):
    train = 'import sys\nLR = 0.1\nprint("val_loss:", LR + int(sys.argv[1]) % 97 / 1e4)\n'
    project = make_project(tmp_path / "a $b 'c'", {"train.py": train, "x": ""}, run="true && python train.py {seed}")
    git = ["git", "-C", project, "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *step], check=True)
    (project / "x").write_text("edited")
    agent = scripted_agent(tmp_path / "agent", train.replace("0.1", "0.05"))
    run = engine.wait(engine.start(project, agent_command=agent, experiments=1, time="1h30m", seed=4).id)
    text = engine.report(run.id).text
    once, search = commands_in(text)

    assert "with uncommitted edits to x." in text
    environment = {**os.environ, "AUTOSCI_HOME": str(engine.home.root)}
    printed = subprocess.run(["sh", "-ec", once], env=environment, capture_output=True, text=True, check=True).stdout
    assert float(printed.split()[-1]) == pytest.approx(float(re.search(r"val_loss was ([\d.]+\d)", text)[1]))
    given = build_parser().parse_args(shlex.split(search.replace("\\\n", ""))[1:])
    assert given.path == str(project)
    expected = {"experiments": 1, "time": "5400s", "proposer": "agent", "workers": 1, "seed": 4, "agent_command": agent}
    assert given.settings == expected


def test_the_search_is_repeated_with_the_flags_that_overrode_the_file_and_without_a_login(engine, imported):
    flags = {"gpus": 2, "timeout": "90s", "research_model": "a/b", "lessons": False, "graphs": {"propose": "auto"}}
    project = {"run": "true", "edit": ["a"], "metric": {"name": "loss", "direction": "minimize"}}
    stored = Settings.model_validate({**project, **flags, "judge_api_base": "http://me:secret@127.0.0.1/v1"})

    _, search = commands_in(engine.report(imported(2, settings=stored)).text)

    given = build_parser().parse_args(shlex.split(search.replace("\\\n", ""))[1:])
    assert {**flags, "judge_api_base": "http://127.0.0.1/v1"}.items() <= given.settings.items()


def test_a_script_that_ignores_the_seed_is_called_single_seed(engine, tmp_path):
    agent = scripted_agent(tmp_path / "agent", with_lr(0.03))
    run = engine.wait(engine.start(make_project(tmp_path / "p"), agent_command=agent, experiments=1).id)
    text = engine.report(run.id).text
    assert "on single-seed evidence" in text and "may be the luck of its one seed" in text
    assert "a confirmed gain" not in text


def test_a_live_run_with_no_result_and_then_no_gain(engine, tmp_path):
    project = make_project(tmp_path / "p", {"train.py": blocked_until(tmp_path / "go") + TRAIN})
    run = engine.start(project, experiments=0).id
    until_status(engine, run, 0, "running")
    for html in (False, True):
        assert "No result yet" in engine.report(run, html).text
    (tmp_path / "go").touch()
    engine.wait(run)
    for html in (False, True):
        text = engine.report(run, html).text
        assert "No confirmed gain" in text and "the same result in all 3" in text and "no model was called" in text


def test_a_failed_run_shows_the_end_of_its_log_as_text(engine, tmp_path):
    project = make_project(tmp_path / "p", {"train.py": f"print('```\\n' + {HOSTILE!r})\nraise SystemExit(3)"})
    run = engine.wait(engine.start(project, experiments=0).id).id
    for page in (Page(MARKDOWN.render(engine.report(run).text)), Page(engine.report(run, True).text)):
        assert "No result: the run failed before it had a baseline." in page.texts
        assert any(f"```\n{HOSTILE}" in text for text in page.texts)
        assert set(page.tags) <= OUR_TAGS | {"strong"}


def test_model_calls_without_a_price_cost_an_unknown_amount_and_travel_with_an_export(engine, tmp_path):
    reply = "Hypothesis: more\n\ntrain.py\n<<<<<<< SEARCH\nLR = 0.1\n=======\nLR = 0.5\n>>>>>>> REPLACE\n"
    with ModelServer(lambda _: reply) as server:
        options = {"proposer": "llm", "model": "openai/unheard-of", "judge_model": "none", "api_base": server.api_base}
        run = engine.wait(engine.start(make_project(tmp_path / "p"), experiments=1, **options).id).id
    text = engine.report(run).text
    assert "Model cost: unknown" in text and "$0" not in text
    assert re.search(r"\| openai/unheard-of +\| propose +\|.*\| +unknown \|", text)

    copy = engine.import_run(engine.export_run(run, tmp_path).path).run.id
    [call] = engine.node(copy, 1).calls
    assert [call] == engine.node(run, 1).calls
    assert engine.sql(f"SELECT usd, reply FROM calls WHERE run = '{copy}' AND node = 1").rows == [[None, reply]]
    prompt = engine.sql(f"SELECT role, content FROM messages WHERE run = '{copy}' AND node = 1 ORDER BY number")
    assert prompt.rows == [[message.role, message.content] for message in call.messages]


def test_ten_thousand_nodes_make_a_short_report(engine, imported):
    run = imported(10_000, actions=200)
    text = engine.report(run).text
    assert text.count("\n") < 400
    assert "9,984 more steps" in text and "rarer causes" in text and "171 × note added" in text and "note 199" in text
    assert f"For all of it: autosci-tui apply {run} 9999 --patch" in text
    assert len(engine.report(run, html=True).text) < 150_000


def test_lessons_a_price_and_an_interval_that_holds_zero(engine, imported):
    gain = Gain(value=0.2, low=-0.1, high=0.5, confidence=0.95, evidence="replicated")
    lesson = Lesson(text="Dropout hurts", status="established", evidence=[1, 2])
    text = engine.report(imported(3, gain=gain, lessons=[lesson], spend=Spend(usd=1.5, tokens=10))).text
    assert "its gain over the baseline is not confirmed" in text and "may be noise" in text
    assert re.search(r"Dropout hurts +\| established +\| 1, 2", text)
    assert "Model cost: $1.50" in text
    assert "came from an imported file" in text


FRAGMENTS = [
    *"`*_[]()<>|\\#&!~$@:=+-. \n\r\t\"'a1é",
    *[
        "```",
        "~~~",
        "<b>",
        "</code>",
        "<!--",
        "&amp;",
        "&#60;",
        "http://a.bc",
        "www.a.bc",
        "a@b.cd",
        "1. ",
        "---",
        "\x1b[2J",
    ],
]
outside_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=8).map("".join)


def report_of(text):
    plot = Plot(text, text, [Series(text, "best", "line", [(0, 0), (1, 1)])], (0, 1))
    blocks = [Paragraph(text), Table([text, "b"], [[text, text]]), Code(text, "diff"), Plots([plot], text)]
    return Report(text, "Outcome.", "good", [Figure("Label", text)], [], [Section(text, blocks)], text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(outside_text.filter(lambda text: printable(text).strip()))
def test_no_text_changes_the_structure_of_either_format(text):
    rendered, plain = (Page(MARKDOWN.render(as_markdown(report_of(words)))) for words in (text, "plain"))
    assert rendered.tags == plain.tags
    assert rendered.texts.count(" ".join(printable(text).split())) >= 7
    assert "www." not in as_markdown(report_of(text)).partition("```")[0]
    assert printable(text) + "\n" in rendered.texts

    page, plain = (Page(as_html(report_of(words))) for words in (text, "plain"))
    assert [tag for tag in page.tags if tag != "span"] == [tag for tag in plain.tags if tag != "span"]
    assert page.attributes == plain.attributes
    assert printable(text) in page.texts


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
def test_any_finite_values_can_be_plotted(values):
    series = [Series("a", "best", shape, list(enumerate(values))) for shape in ("dots", "steps")]
    plots = Plots([Plot("t", "x", series, (min(values[:2]), max(values[:2])))], "")
    html = as_html(Report("t", "o", "good", [], [plots], [], "")).partition("<main>")[2]
    assert "nan" not in html and "inf" not in html and len(html) < 4000
