"""Where the graph meets runs, ingesting and the wiki: what a run is charged, and what a closed project keeps."""

import json
import threading
import time
from datetime import timedelta

import pytest

from autosci.engine.api import UsageError
from autosci.engine.api.process.home import Home
from autosci.engine.memory import dreaming
from autosci.engine.memory.planning import are_distinct
from autosci.engine.service.engine import Engine
from autosci.store import memory_upkeep
from autosci.store.database import Store
from autosci.store.records import Entity, Provenance, Relation, Write, now
from autosci.store.threaded import ThreadedStore
from support.engine import cli, cli_json, eventually
from support.memory import open_memory
from support.model_server import ModelServer, text_of
from support.projects import make_project, scripted_agent, with_lr

IMPORTED = Provenance(by="import")


def test_whoever_waits_for_a_run_sees_all_that_it_spent_also_after_a_resume(own_client, tmp_path):
    client, may_answer = own_client, threading.Event()
    agent = json.dumps(scripted_agent(tmp_path / "agent", with_lr(0.05), with_lr(0.03)))

    def guard(_):
        may_answer.wait()
        return '{"verdict": "pass"}'

    with ModelServer(lambda _: '{"trust": true, "confidence": 0.9}', guard=guard) as server:
        judge = f'judge_model = "openai/judge"\njudge_api_base = "{server.api_base}"'
        project = make_project(tmp_path / "speech", settings=f"deterministic = true\nagent_command = {agent}\n{judge}")
        run, reports = client.start(project, experiments=1).id, []
        (waiting := threading.Thread(target=lambda: reports.append(client.wait(run)))).start()
        eventually(lambda: server.guard_requests)
        unreviewed = client.show(run).spend.tokens
        may_answer.set()
        waiting.join()
        assert unreviewed < reports[0].spend.tokens == client.find(run).spend.tokens

        client.resume(run, experiments=2)
        assert client.wait(run).spend == client.find(run).spend and len(server.guard_requests) == 2
    first, second = client.memory.history("experiments/speech-r1")
    assert (first.fields["experiments"], second.fields["experiments"], second.trust) == (1, 2, "pass")
    assert second.fields["best"] == client.find(run).best_metric < first.fields["best"]


def test_no_route_leads_out_of_a_project_that_does_not_share(own_client, tmp_path):
    client, closed = own_client, make_project(tmp_path / "closed", tables="[memory]\nshare = false")
    (notes := closed / "notes").mkdir()
    (notes / "plan.md").write_text("# Hush plan\n\nA hush-hush recipe.", encoding="utf-16")
    client.memory.add("concept", "Mixup", "Blends images.")
    client.memory.add("concept", "Cutout", "Masks images.")
    client.memory.link("concepts/mixup", "related_to", "concepts/cutout", "Both augment.")

    [skipped] = client.memory.ingest([tmp_path / "closed/notes"]).items
    assert skipped.status == "skipped" and "does not share" in skipped.reason
    assert cli("memory", "ingest", "plan.md", cwd=notes).returncode == 0
    [own] = cli_json("memory", "add", "method", "Hush", "--file", "plan.md", cwd=notes)["versions"]
    with pytest.raises(UsageError, match="changes only its own pages"):
        client.memory.edit("concepts/mixup", text="Hush.", project=closed)

    client.memory.export_wiki(wiki := closed / "wiki", project=closed)
    assert not client.memory.import_wiki(wiki, project=closed).relations
    (page := wiki / "concepts/mixup.md").write_text(page.read_text().replace("Blends", "Hush blends"))
    with pytest.raises(UsageError, match="does not share"):
        client.memory.import_wiki(wiki)
    assert client.memory.import_wiki(wiki, project=closed).pages == 1

    with ModelServer(lambda _: "") as server:
        other = {"judge_model": "openai/other", "judge_api_base": server.api_base}
        assert client.memory.edit(own, text="Hush, again.", **other).verdict == "unreviewed"
        client.memory.link(own, "derived_from", "concepts/mixup", "It blends.", **other)
        client.memory.export_wiki(everything := tmp_path / "all", everything=True)
        (page := everything / f"{own}.md").write_text(page.read_text().replace("again", "once more"))
        assert client.memory.import_wiki(everything, **other).pages == 1
        client.memory.review(**other)
    assert server.guard_requests and not any("hush" in text_of(each).lower() for each in server.guard_requests)
    assert not client.memory.search("hush").hits
    hits = client.memory.search("hush", project=closed).hits
    assert sum("keywords" in hit.found_by for hit in hits) == 3 and not any(str(tmp_path) in hit.text for hit in hits)

    opened = make_project(tmp_path / "opened")
    client.memory.add("idea", "Hush later", tier="shared", project=opened)
    (opened / "autosci.toml").write_text((closed / "autosci.toml").read_text())
    client.memory.export_wiki(shared := tmp_path / "shared")
    assert not [file for file in shared.rglob("*") if file.is_file() and "hush" in file.read_text().lower()]


async def test_what_is_used_again_gets_its_weight_back(tmp_path):
    old = now() - timedelta(days=400)
    entities = [Entity(id=f"ideas/{name}", title=name, updated_at=old, weight=0.25) for name in ("idle", "used")]
    recalled = Relation(source="experiments/new", type="draws_on", target="ideas/used", evidence="recalled")
    async with open_memory(tmp_path) as memory:
        new = Entity(id="experiments/new", title="New")
        await memory.write(Write(entities=[*entities, new], relations=[recalled], origin=IMPORTED))
        found = await memory.store(lambda store: dreaming.by_code(store, time.time(), 180))
    assert [step.key for _, step in found] == ["fade ideas/used 1 1.0"]


async def test_dream_comes_by_itself_after_a_week_and_then_rests(tmp_path):
    engine = Engine(Home(tmp_path), store := ThreadedStore(Store(tmp_path / "store.duckdb")))
    await engine.recover()
    try:
        twins = [Entity(id=f"concepts/{name}", title=name) for name in ("residual", "residuals")]
        await engine.memory.write(Write(entities=twins))
        await engine.keeper.dream_if_due()
        assert not engine.patches.waiting
        await store(lambda s: memory_upkeep.set_marks(s, {"dreamt at": int(time.time()) - 8 * 86400}))
        await engine.keeper.dream_if_due()
        assert [patch.target.name for patch in engine.patches.waiting] == ["merges"]
        await engine.memory.write(Write(entities=[Entity(id=f"methods/{n}", title=n) for n in ("gate", "gates")]))
        await engine.keeper.dream_if_due()
        assert len(engine.patches.all) == 1
    finally:
        await engine.close()
        await store.close()


def test_old_arxiv_ids_with_a_v_in_their_archive_are_told_apart():
    ids = ("solv-int/9901001", "solv-int/9901001v2", "solv-int/9901002")
    one, same, other = (Entity(id="papers/a", title="A", fields={"arxiv": id}) for id in ids)
    assert are_distinct(one, other) and not are_distinct(one, same)
