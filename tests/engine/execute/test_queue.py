import asyncio
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.execute.queue import ExecutionQueue

CARDS = ["a", "b", "c"]
requests = st.lists(st.sampled_from(CARDS), unique=True).flatmap(
    lambda allowed: st.tuples(st.just(allowed), st.integers(0, len(allowed)))
)
# A number ends the request at that place among the open ones, whether it holds cards or waits.
steps = st.lists(requests | st.integers(0, 10), max_size=25)


class Request:
    def __init__(self, queue, allowed, count):
        self.allowed, self.count, self.cards = set(allowed), count, None
        self.task = asyncio.create_task(self._hold(queue, allowed))

    async def _hold(self, queue, allowed):
        async with queue.turn(allowed, self.count) as self.cards:
            await asyncio.Event().wait()


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


def check_rules(open_requests, were_waiting):
    held = Counter(card for request in open_requests for card in request.cards or [])
    assert set(held.values()) <= {1}
    wanted_by_earlier = set()
    for request in open_requests:
        if request.cards is None:
            assert len(request.allowed - set(held) - wanted_by_earlier) < request.count, "it waits needlessly"
            wanted_by_earlier |= request.allowed
        else:
            assert len(request.cards) == request.count
            assert set(request.cards) <= request.allowed
            assert request not in were_waiting or wanted_by_earlier.isdisjoint(request.cards), "it overtook"


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(steps)
def test_no_card_is_shared_or_lost_and_nobody_is_overtaken(steps):
    async def play():
        queue, open_requests = ExecutionQueue(), []
        for step in steps:
            if isinstance(step, tuple):
                open_requests.append(Request(queue, *step))
            elif open_requests:
                open_requests.pop(step % len(open_requests)).task.cancel()
            were_waiting = [request for request in open_requests if request.cards is None]
            await settle()
            check_rules(open_requests, were_waiting)
        for request in open_requests:  # all at once, so that some are granted cards as they leave
            request.task.cancel()
        last = Request(queue, CARDS, len(CARDS))
        await settle()
        assert last.cards == CARDS

    asyncio.run(play())


async def test_cards_that_an_earlier_engine_gave_out_are_waited_for():
    queue = ExecutionQueue()
    with queue.holding(["a"]):
        request = Request(queue, ["a"], 1)
        await settle()
        assert request.cards is None
    await settle()
    assert request.cards == ["a"]
    request.task.cancel()
