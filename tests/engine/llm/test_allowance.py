"""The reservation of dollars and tokens, driven by random requests."""

import asyncio
import random

import pytest

from autosci.engine.llm import OverBudget
from autosci.engine.llm.allowance import Allowance, Quote
from autosci.store.records import Budget, Price, Spend
from support.books import MemoryBooks

PRICE = Price(input=3, output=15)
REVIEW = Quote(PRICE, most_input=4000, likely_input=1500, least_output=1024, most_output=8000)


class Night:
    """Nodes are proposed and reviewed in a random order. Each request is answered, refused or lost."""

    def __init__(self, seed, keeps_to_estimates):
        self.chance, self.keeps_to_estimates = random.Random(seed), keeps_to_estimates
        usd, tokens = self.chance.uniform(0.1, 3), self.chance.randint(10_000, 300_000)
        self.books = MemoryBooks(
            Budget(**self.chance.choice([{"usd": usd}, {"tokens": tokens}, {"usd": usd, "tokens": tokens}]))
        )
        self.allowance, self.holds = Allowance(self.books, Budget()), {}
        self.nodes, self.reviews, self.is_closing = 0, 0, False

    def run(self):
        books = self.books
        while not self.is_closing or books.proposing or books.unjudged:
            idle = sorted((books.proposing | books.unjudged) - set(self.holds))
            step = self.chance.random()
            if step < 0.2 and not self.is_closing and len(idle) < 12:
                self.nodes += 1
                books.proposing.add(self.nodes)
            elif step < 0.65 and idle:
                self.ask(self.chance.choice(idle))
            elif self.holds:
                self.settle(self.chance.choice(sorted(self.holds)))
            if step > 0.99 and books.budget.tokens:
                books.budget = books.budget.but(tokens=books.budget.tokens + 5000)
            self.check()

    def ask(self, node):
        most = self.chance.randint(500, 12_000)
        quote = Quote(self.chance.choice([PRICE, Price(input=0, output=1)]), most, most // 3, 1024, 16_000)
        role = "propose" if node in self.books.proposing else "judge"
        try:
            hold = self.allowance.try_reserve(role, node, quote if role == "propose" else REVIEW, REVIEW)
        except OverBudget as refusal:
            assert not self.holds, "it could have waited"
            assert role == "propose" or not self.keeps_to_estimates, "a paid experiment stays unjudged"
            assert "budget of" in str(refusal)
            self.is_closing = True
            self.books.proposing.discard(node)
            self.books.unjudged.discard(node)
        else:
            assert hold or self.holds, "it would wait for ever"
            if hold:
                assert 1024 <= hold.output <= hold.quote.most_output and hold.is_budgeted
                self.holds[node] = hold

    def settle(self, node):
        hold, fate = self.holds.pop(node), self.chance.random()
        most = hold.quote.likely_input if self.keeps_to_estimates else hold.quote.most_input
        is_answered = fate > 0.15
        if is_answered or (fate > 0.1 and not self.keeps_to_estimates):
            read, written = (self.chance.choice([top, self.chance.randint(1, top)]) for top in (most, hold.output))
            self.books.spent += cost(hold, read, written)
        self.allowance.release(hold, is_answered)
        if is_answered and hold.role == "judge":
            self.books.unjudged.remove(node)
            self.reviews += 1
        elif is_answered and fate > 0.3:  # otherwise the edit was unusable, and is asked for again
            self.books.proposing.remove(node)
            self.books.unjudged.add(node)

    def check(self):
        budget = self.books.budget
        worst = sum((cost(h, h.quote.most_input, h.output) for h in self.holds.values()), self.books.spent)
        assert worst.usd <= (budget.usd or worst.usd) and worst.tokens <= (budget.tokens or worst.tokens)


def cost(hold, read, written):
    price = hold.quote.price
    return Spend(usd=(read * price.input + written * price.output) / 1e6, tokens=read + written)


@pytest.mark.parametrize("keeps_to_estimates", [True, False])
def test_no_order_of_requests_overshoots_or_leaves_an_experiment_unjudged(keeps_to_estimates):
    nights = [Night(seed, keeps_to_estimates) for seed in range(150)]
    for night in nights:
        night.run()
    assert sum(night.reviews for night in nights) > 500


def test_the_cap_is_lowered_to_what_is_left_and_a_raised_budget_counts_at_once():
    books = MemoryBooks(Budget(tokens=10_000), Spend(tokens=3000))
    allowance = Allowance(books, Budget())
    hold = allowance.try_reserve("propose", 1, REVIEW, None)
    assert hold.output == 3000
    books.spent += Spend(tokens=2500)
    allowance.release(hold, answered=True)
    with pytest.raises(OverBudget, match=r"^budget of 10,000 tokens reached$"):
        allowance.try_reserve("propose", 2, REVIEW, None)
    books.budget = Budget(tokens=50_000)
    assert allowance.try_reserve("propose", 2, REVIEW, None).output == 8000


def test_a_free_model_is_not_held_to_a_dollar_budget():
    free = Quote(Price(input=0, output=0), 4000, 1500, 1024, 8000)
    hold = Allowance(MemoryBooks(Budget(usd=1), Spend(usd=2)), Budget()).try_reserve("propose", 1, free, free)
    assert not hold.is_budgeted


def test_a_budget_too_small_for_one_experiment_says_what_would_do():
    books = MemoryBooks(Budget(usd=0.01), has_proposals=False)
    with pytest.raises(OverBudget, match=r"too small for one experiment. Raise budget.usd to at least \$0.052"):
        Allowance(books, Budget()).try_reserve("propose", 1, REVIEW, REVIEW)
    books.budget = Budget(usd=0.052)
    assert Allowance(books, Budget()).try_reserve("propose", 1, REVIEW, REVIEW)


@pytest.mark.asyncio
async def test_a_request_waits_for_those_in_flight():
    allowance = Allowance(MemoryBooks(Budget(tokens=20_000)), Budget())
    first = await allowance.reserve("propose", 1, REVIEW, None)
    second = asyncio.create_task(allowance.reserve("propose", 2, REVIEW, None))
    await asyncio.sleep(0)
    assert not second.done()
    allowance.release(first, answered=False)
    assert (await second).output == 8000
