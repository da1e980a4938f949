"""A reader types the commands of each look-up page, after making what the page takes for granted."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support import foreign
from support.cards import HeldRun
from support.foreign import write_files
from support.literature import pdf
from support.manual import DOCS, PAGES, ROOT, blocks
from support.nvml import Scene, card_uuid
from support.projects import scripted_agent, with_lr
from support.reader import FILES, PAPERS

SAMPLES = ROOT / "sample_projects"
ONLY_THE_BASELINE = "--experiments 0"
TINY_COMPARISON = "--runs 2 --experiments 1"
TRIAL = "dose,outcome\n" + "".join(f"{n},{n % 2}\n" for n in range(40))
FOLLOWED = []

pytestmark = pytest.mark.timeout(900)


def follows(*names):
    """Gives the test its `page`, and notes that the page has a test."""
    FOLLOWED.extend(DOCS / name for name in names)
    return pytest.mark.parametrize("page", [DOCS / name for name in names], ids=lambda page: page.parent.name)


def finished_run(reader, **settings):
    return reader.client.wait(reader.client.start(".", **{"experiments": 3, **settings}).id)


def test_every_page_with_commands_is_followed():
    # `make bench` runs the benchmarks' commands, and test_chapters.py those of the chapters.
    pages = [page for page in PAGES if page.parent not in (DOCS, DOCS / "benchmarks")]

    assert {block.page for block in blocks("sh", pages=pages) if not block.not_run} == set(FOLLOWED)


@follows("models/compare.md")
def test_comparisons(reader, page):
    propose = (ROOT / "engine/skills/built_in/propose.md").read_text()
    write_files(Path("my-prompts"), {"propose.md": f"{propose}\nPrefer small changes.\n"})

    reader.follow(page, adding={"compare": TINY_COMPARISON})

    assert "policy=greedy" in Path("c1.html").read_text()
    assert reader.client.comparisons.wait("c2").state == "finished"


@follows("models/forge.md")
def test_signals(reader, page):
    reader.follow(page)

    assert reader.client.patches.list()[0].evidence


@follows("models/graphs.md")
def test_operator_graphs(reader, page):
    reader.follow(
        page,
        adding={
            "run": "--experiments 1 --proposer llm",
            "compare": f"{TINY_COMPARISON} --dry-run " + " ".join(reader.model.flags),
        },
    )

    assert "generate" in reader.printed


@follows("models/patches.md")
def test_patches(reader, page, tmp_path):
    crashes = [with_lr(lr, "raise OSError('the cache is read-only')\n") for lr in (0.2, 0.3, 0.4)]
    finished_run(reader, agent_command=scripted_agent(tmp_path / "agent", *crashes))

    reader.follow(page)

    assert "the cache is read-only" in reader.printed
    assert "target is back at version" in reader.printed


@follows("models/skills.md")
def test_skills(reader, page, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i '$a Prefer small changes.'")

    reader.follow(page)

    assert "propose is back at version" in reader.printed


@follows("project/data-reports.md")
def test_data_reports(reader, page):
    write_files(Path.home() / "data/trial", {"patients.csv": TRIAL})

    reader.follow(page)

    assert list(Path.home().glob("data/trial-clean/patients.*"))
    assert "Measurements." in reader.printed


@follows("project/distributed.md")
def test_wandb(reader, page, tmp_path, monkeypatch):
    logs = "import os\nfolder = 'wandb/offline-run-1-a'\n"
    logs += "os.makedirs(folder)\nopen(folder + '/run-a.wandb', 'w').close()\n"
    Path("train.py").write_text(logs + FILES["train.py"])
    write_files(tmp_path / "bin", {"wandb": '#!/bin/sh\ntouch "$2"/run-a.wandb.synced\n'})
    (tmp_path / "bin/wandb").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    finished_run(reader)

    reader.follow(page)

    assert "All are synced" in reader.printed


@follows("project/from-data.md")
def test_from_data(reader, page):
    write_files(
        Path.home() / "data/houses", {"houses.csv": "area,price\n" + "".join(f"{n},{3 * n}\n" for n in range(60))}
    )
    task = {"source": "houses.csv", "metric": "rmse", "target": "price"}
    reader.model.replies["frame"] = lambda _: json.dumps({"task": task})

    reader.follow(page, adding={"run": ONLY_THE_BASELINE})

    assert reader.client.show("r1").protection.metric == "sealed"


@follows("project/init.md")
def test_init(reader, page):
    reader.follow(page, adding={"init": "--force --yes", "run": ONLY_THE_BASELINE})

    assert reader.client.show("r1").baseline_metric == 2.125


@follows("project/kernels.md")
def test_kernels(reader, page):
    pytest.importorskip("triton")
    shutil.copytree(SAMPLES / "layer_norm", ".", dirs_exist_ok=True)
    Path("autosci.toml").write_text(blocks("toml", pages=[page])[0].text)

    reader.follow(page, adding={"run": ONLY_THE_BASELINE, "demo": ONLY_THE_BASELINE, "compare": "--dry-run"})

    assert [run.state for run in reader.client.runs()] == ["finished"] * 3


@follows("project/other-tools.md")
def test_other_tools(reader, page, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.setenv("UV_OFFLINE", "1")
    checkout = foreign.autoresearch_checkout(Path.home() / "autoresearch", Path.home())
    (checkout / "results.tsv").write_text(
        "commit\tval_bpb\tmemory_gb\tstatus\tdescription\na1b2c3d\t0.99\t44\tkeep\tbaseline\n"
    )
    foreign.openevolve_project(Path("examples/circle_packing"))
    write_files(Path("level1"), {"19_ReLU.py": foreign.RELU_PROBLEM})

    reader.follow(page, adding={"run": ONLY_THE_BASELINE})

    assert [run.state for run in reader.client.runs()] == ["finished"] * 5


@follows("project/samples.md")
def test_the_list_of_samples(reader, page):
    pytest.importorskip("torch")

    reader.follow(page, adding={"demo": ONLY_THE_BASELINE})

    assert {run.settings.metric.name for run in map(reader.client.show, ("r1", "r2"))} == {"rmse", "val_bpb"}


@follows(*sorted(SAMPLES.glob("*/README.md")))
def test_a_sample(reader, page, tmp_path, monkeypatch):
    if page.parent.name in ("gpt", "softmax", "layer_norm", "matmul"):
        pytest.importorskip("triton")
    monkeypatch.chdir(shutil.copytree(page.parent, tmp_path / "sample"))

    reader.follow(page, adding={"demo": ONLY_THE_BASELINE, "run": ONLY_THE_BASELINE, "compare": TINY_COMPARISON})

    assert reader.client.show("r1").nodes[0].status == "trusted"


@follows("research/ideas.md")
def test_ideas(reader, page):
    reader.follow(page, adding={"research": "--detach --ideas 4 " + " ".join(reader.model.flags)})

    assert reader.client.studies.wait("s1").state == "stopped"
    assert "Nothing that needs a second model" in reader.model.texts("ideas")[-1]


@follows("research/lessons.md")
def test_lessons(reader, page, tmp_path):
    errors = ("KeyError('width')", "OSError('the cache is read-only')")
    crashes = [with_lr(lr, f"raise {error}\n") for lr in (0.2, 0.3, 0.4, 0.5, 0.6) for error in errors]
    finished_run(reader, agent_command=scripted_agent(tmp_path / "agent", *crashes), experiments=10, debug_depth=0)

    reader.follow(page, swapping={"r7": "r1"})

    assert "KeyError" in reader.printed and "OSError" in reader.printed


@follows("research/literature.md")
def test_literature(reader, page, services):
    services.routes["/post"] = "<html><title>A post</title><body><p>Sharp minima generalise badly.</p></body></html>"
    services.routes["/doi/10.1038/nature14539"] = {"title": "Layers", "DOI": "10.1038/nature14539"}
    bibliography = "@article{byron, title = {Notes on Engines}, author = {Ada Byron}, year = 1843}"
    write_files(
        Path(), {"papers/steps.pdf": pdf([(10, "Small steps reach flat minima.")] * 9), "refs.bib": bibliography}
    )

    reader.follow(page, swapping={"https://example.org/post": f"{services.address}/post"})

    assert PAPERS["2010.01412"] in reader.printed
    assert "skipped" not in reader.printed
    assert reader.model.texts("read")


@follows("research/memory.md")
def test_memory(reader, page):
    reader.follow(page)

    assert "AdamW" in reader.client.memory.show("concepts/weight-decay").model_dump_json()


@follows("research/paper.md")
def test_papers(reader, page):
    finished_run(reader)
    text = "The baseline scored {{r1.n0.mean}}."
    paper = {"title": "Momentum in a small model", "abstract": text, "sections": [{"title": "Results", "text": text}]}
    claims = {"claims": [{"id": "c1", "text": text, "evidence": ["r1.n0"]}]}
    reader.model.replies |= {"manuscript": lambda _: json.dumps(paper), "evidence_map": lambda _: json.dumps(claims)}

    reader.follow(page)

    assert {file.parent.name for file in Path().glob("*/paper.pdf")} == {"paper", "report"}


@follows("research/recall.md")
def test_recall(reader, page):
    for text in ("A longer warm-up helps.", "A longer warm-up helps attention."):
        Path("attention.md").write_text(f"# Attention Is All You Need\n\n{text}\n")
        reader.client.memory.ingest("attention.md")

    reader.follow(page)

    assert "helps attention" in reader.printed


@follows("research/review.md")
def test_reviews(reader, page):
    reader.type(["autosci-tui", "research", "--no-gates", "--model", "NAME"])
    write_files(Path(), {"referee1.txt": "Why only two seeds?", "referee2.txt": "The baseline is weak."})

    reader.follow(page)

    assert reader.client.studies.wait("s1").state == "finished"
    assert any("The baseline is weak." in text for _, text in reader.model.asked)


@follows("research/studies.md")
def test_studies(reader, page):
    shutil.copytree(".", Path.home() / "my-project")
    write_files(Path(), {"notes/survey.pdf": pdf([(10, "Augmentation helps when labels are few.")] * 9)})

    reader.follow(page, adding={"research": "--no-gates"})

    assert Path("paper/paper.pdf").is_file()


@follows("research/wiki.md")
def test_the_wiki(reader, page):
    reader.client.memory.ingest("notes")

    reader.follow(page)

    assert list(Path.home().glob("wiki/papers/momentum*.md"))


@follows("servers/gpus.md")
def test_cards(reader, page, tmp_path, monkeypatch):
    for name, value in {**Scene(tmp_path / "nvml", cards=3).variables, "CUDA_VISIBLE_DEVICES": "2"}.items():
        monkeypatch.setenv(name, value)
    run = HeldRun(reader.client, tmp_path / "held")
    run.experiment()

    reader.follow(page)

    assert run.experiment(2).visible in (card_uuid(0), card_uuid(1))
