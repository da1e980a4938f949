"""Several terminals on one engine, and an engine that goes away."""

from support.cockpit import cockpit
from support.engine import kill_engine
from support.projects import with_lr
from support.runs import start_scripted, until_asked
from support.stored_runs import NIGHT


def experiments_pane(user):
    return [line[:82] for line in user.lines[4:20]]


async def test_two_terminals_see_the_same(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.03), with_lr(0.5), review=True)
    until_asked(client, run, 1)
    async with cockpit(client, run) as first, cockpit(client, run) as second:
        await first.press("a")
        await second.sees("★ 1", "○ 2")
        await second.press("v", *"from the second", "enter")
        await first.sees("you: node 2 vetoed: from the second")
        await first.sees("✓ finished")
        await second.until(lambda: experiments_pane(first) == experiments_pane(second))
        async with cockpit(client, run) as late:
            await late.until(lambda: experiments_pane(late) == experiments_pane(first))


async def test_a_killed_engine_is_started_again_and_the_run_can_be_resumed(own_client, tmp_path):
    run = start_scripted(own_client, tmp_path, with_lr(0.5), review=True)
    async with cockpit(own_client, run) as user:
        await user.sees("approve?")
        kill_engine(own_client)
        await user.sees("! interrupted", "p resumes it")
        await user.no_longer_sees("engine away")
        await user.press("p")
        await user.sees("▶ running")
        await user.press("a")
        await user.sees("✓ finished")


async def test_a_stopped_engine_is_left_in_peace_and_found_again(own_stored):
    async with cockpit(own_stored, NIGHT) as user:
        await user.press("enter")
        await user.sees("math.cos")
        own_stored.stop_engine()
        await user.sees("engine away")
        await user.press("K")
        await user.sees("node 6", "Waiting for the engine")
        assert "math.cos" not in user.text and not own_stored.engine_status().running

        own_stored.veto(NIGHT, 6, "while it was away")
        await user.sees("⊘ vetoed", 'batches("all"')
        await user.no_longer_sees("engine away")


async def test_a_half_saved_budget_is_warned_of_and_hides_nothing(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.5), review=True)
    async with cockpit(client, run) as user:
        await user.sees("1 item for you")
        with (tmp_path / "project" / "autosci.toml").open("a") as file:
            file.write("[budget")
        await user.sees("! autosci.toml", "1 item for you")


async def test_news_of_another_run_is_told_on_the_screen(client, tmp_path):
    watched = start_scripted(client, tmp_path / "watched", with_lr(0.5), review=True)
    async with cockpit(client, watched) as user:
        other = client.find(start_scripted(client, tmp_path / "other"))
        await user.is_told(f"{other.name} finished")
