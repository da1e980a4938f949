"""Keeps the requests of a run within its dollars and tokens.

A request is sent only if the most that it can cost fits beside all that is spent or in flight. That rule is hard.
The second one rests on estimates: what it is likely to cost must leave enough for the reviews that are owed.
"""

import asyncio
import math
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace

from autosci.engine.llm.books import Books
from autosci.engine.llm.errors import OverBudget
from autosci.engine.text import counted
from autosci.store.records import Budget, Price, Role

SHORTEST_USEFUL_REPLY = 1024

_SPARE_REQUESTS = 4
_MILLION = 1_000_000
_ROUNDING = 1e-9
"""The share of a budget that is never spent, so that no sum of floats can come out above it."""
_TOKENS = Price(input=_MILLION, output=_MILLION)
"""At this price, a cost is a number of tokens."""


@dataclass(frozen=True)
class Quote:
    """The size of a request, in tokens."""

    price: Price | None
    most_input: int
    likely_input: int
    least_output: int
    """A lower cap would probably cut the reply short."""
    most_output: int


@dataclass(frozen=True, eq=False)
class Hold:
    """What a request in flight may yet cost."""

    role: Role
    node: int | None
    quote: Quote
    output: int
    is_budgeted: bool
    """If so, `output` must be sent as the cap."""

    @property
    def usd(self) -> float | None:
        return _cost(self.quote.price, self.quote.most_input, self.output) if self.quote.price else None


@dataclass(frozen=True)
class _Limit:
    """One of the two budgets."""

    in_dollars: bool
    total: float
    spent: float

    @property
    def left(self) -> float:
        return self.total * (1 - _ROUNDING * self.in_dollars) - self.spent

    def cost(self, quote: Quote, read: int, written: int) -> float:
        price = quote.price if self.in_dollars else _TOKENS
        return _cost(price, read, written) if price else 0.0

    def output_within(self, amount: float, quote: Quote, read: int) -> int:
        """The longest reply that an amount pays for, after the input. Negative if it does not pay for that."""
        leeway = min(self.total, 1) * _ROUNDING / 2
        rest, each = amount + leeway - self.cost(quote, read, 0), self.cost(quote, 0, 1)
        return -1 if rest < 0 else math.floor(min(rest / each, quote.most_output)) if each else quote.most_output

    def for_reviews(self, review: Quote | None, count: int) -> float:
        """Reviews can take turns, so only the last needs room for the most that its prompt can cost."""
        if review is None or not count:
            return 0.0
        read = review.most_input + (count - 1) * review.likely_input
        return self.cost(review, read, count * review.least_output)

    def in_words(self, amount: float) -> str:
        return f"${amount:g}" if self.in_dollars else counted(math.ceil(amount), "token")


class Allowance:
    def __init__(self, books: Books, first_budget: Budget) -> None:
        self._books, self._first_budget = books, first_budget
        self._holds: set[Hold] = set()
        self._paid_for: set[int] = set()
        """Nodes that are still being proposed, and are owed a review already."""
        self._reviewed: set[int] = set()
        self._has_proposed = False
        self._released = asyncio.Event()

    @property
    def budget(self) -> Budget:
        return self._books.budget or self._first_budget

    async def reserve(self, role: Role, node: int | None, quote: Quote, review: Quote | None) -> Hold:
        """Waits for the requests in flight if need be. `review` is the size of a review, if the run has a judge."""
        while not (hold := self.try_reserve(role, node, quote, review)):
            await self._released.wait()
        return hold

    def try_reserve(self, role: Role, node: int | None, quote: Quote, review: Quote | None) -> Hold | None:
        """None if the request must wait for another to end. Raises `OverBudget` if there is none to wait for."""
        limits = [
            limit for limit in self._limits(quote) if limit.cost(quote, 1, 1) or limit.cost(review or quote, 1, 1)
        ]
        owed = len(self._owed(role, node)) if limits else 0
        output = quote.most_output
        for limit in limits:
            free = limit.left - sum(limit.cost(hold.quote, hold.quote.most_input, hold.output) for hold in self._holds)
            spare = free - limit.for_reviews(review, owed)
            least = quote.least_output
            if role == "judge":
                # Where the estimates were too low, or the budget was cut, the reviews share what there is.
                least = min(least, SHORTEST_USEFUL_REPLY)
                spare = max(spare, min(free / (owed + 1), limit.cost(quote, quote.likely_input, least)))
            output = min(
                output,
                limit.output_within(free, quote, quote.most_input),
                limit.output_within(spare, quote, quote.likely_input),
            )
            if output < quote.most_output and self._holds:
                return None
            if output < least:
                if role in ("propose", "research"):
                    self._paid_for -= {node}
                raise OverBudget(self._refusal(limit, role, quote, review))
        hold = Hold(role, node, quote, output, any(limit.cost(quote, 1, 1) for limit in limits))
        self._holds.add(hold)
        return hold

    def try_spare(self, role: Role, quote: Quote) -> Hold | None:
        """None unless so much is left that no other request will have to wait for this one."""
        try:
            for limit in self._limits(quote):
                largest = limit.cost(quote, quote.most_input, quote.most_output)
                if limit.left < largest * (len(self._holds) + _SPARE_REQUESTS):
                    return None
            return self.try_reserve(role, None, quote, None)
        except OverBudget:
            return None

    def release(self, hold: Hold, answered: bool) -> None:
        """What the request cost must be in the books by now."""
        self._holds.remove(hold)
        if answered and hold.node is not None:
            self._has_proposed = True
            self._paid_for &= self._books.proposing
            self._reviewed &= self._books.unjudged
            (self._reviewed if hold.role == "judge" else self._paid_for).add(hold.node)
        self._released.set()
        self._released = asyncio.Event()

    def _limits(self, quote: Quote) -> Iterator[_Limit]:
        budget, spent = self.budget, self._books.spent
        if budget.usd is not None:
            if spent.usd is None or quote.price is None:
                raise OverBudget(f"the budget of ${budget.usd:g} cannot be kept, because a model has no known price")
            yield _Limit(True, budget.usd, spent.usd)
        if budget.tokens is not None:
            yield _Limit(False, budget.tokens, spent.tokens)

    def _owed(self, role: Role, node: int | None) -> Set[int | None]:
        """The nodes whose review must still be paid for after this request.

        A node for which nothing has been asked yet is not among them: its own proposal will have to see to that.
        """
        owed: set[int | None] = {*self._books.unjudged - self._reviewed, *self._paid_for & self._books.proposing}
        for other, its_node in [*((hold.role, hold.node) for hold in self._holds), (role, node)]:
            (owed.discard if other == "judge" else owed.add)(its_node)
        return owed - {None}

    def _refusal(self, limit: _Limit, role: Role, quote: Quote, review: Quote | None) -> str:
        budget = f"budget of {limit.in_words(limit.total)}"
        if role == "judge" or self._has_proposed or self._books.has_proposals:
            return f"{budget} reached"
        needed = limit.spent + max(
            limit.cost(quote, quote.most_input, quote.least_output),
            limit.cost(quote, quote.likely_input, quote.least_output) + limit.for_reviews(review, 1),
        )
        enough = limit.in_words(float(f"{needed * 1.1:.2g}"))
        setting = "budget.usd" if limit.in_dollars else "budget.tokens"
        return f"the {budget} is too small for one experiment. Raise {setting} to at least {enough}"


def nothing_but_review(review: Quote) -> Quote:
    """The size of a proposal that asks no model."""
    return replace(review, most_input=0, likely_input=0, least_output=0, most_output=0)


def _cost(price: Price, read: int, written: int) -> float:
    return (read * price.input + written * price.output) / _MILLION
