"""From a query to ranked works: search, search again with more queries, and follow the best results' citations."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence

from autosci.engine.api.commands.literature import Discovery, Found
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.literature import expansion
from autosci.engine.literature.ranking import Sighting, ranked
from autosci.engine.literature.sources import arxiv, github, hugging_face, pubmed, semantic_scholar
from autosci.engine.literature.transport import Failed
from autosci.engine.literature.web import NotFound, Web
from autosci.engine.literature.words import keywords
from autosci.engine.llm import ReplyError
from autosci.engine.llm.models import Models
from autosci.engine.text import one_line
from autosci.store.records import Publication

LONGEST_QUERY = 1000
_FEWEST_ASKED, _FEWEST_BESIDE_PAPERS = 20, 5
_SEARCHES: dict[str, Callable[[Web, str, int], AsyncIterator[Publication]]] = {
    "arxiv": arxiv.search,
    "semantic_scholar": semantic_scholar.search,
    "pubmed": pubmed.search,
    "github": github.search,
    "hugging_face": hugging_face.search,
}
_OF_PAPERS = ("arxiv", "semantic_scholar", "pubmed")


async def discover(
    web: Web,
    query: str,
    models: Models | None = None,
    *,
    limit: int = 20,
    expand: bool = True,
    follow: int = 3,
    tell: Callable[[str], None] = lambda _: None,
) -> Discovery:
    """Up to `limit` papers, then some repositories and data sets. `answered` is empty if every service failed."""
    if len(query) > LONGEST_QUERY or not keywords(query := one_line(query, LONGEST_QUERY)):
        raise UsageError(f"A query needs at least one word, and at most {LONGEST_QUERY:,} characters.")
    search, sources = _Search(web, query, max(limit, _FEWEST_ASKED)), list(dict.fromkeys(web.settings.sources))
    tell("searching")
    await search.ask(sources, [query])
    if expand and (working := [name for name in sources if name in _OF_PAPERS and name in search.answered]):
        tell("searching with related queries")
        search.queries += await _more_queries(web, models, query, await search.best_papers())
        await search.ask(working, search.queries[1:])
    if follow and "semantic_scholar" in search.answered:
        tell("following citations")
        await search.follow((await search.best_papers())[:follow])
    found = await search.ranked()
    beside = max(_FEWEST_BESIDE_PAPERS, limit // 4) if set(sources) & set(_OF_PAPERS) else limit
    kept = [
        one
        for kind, most in (("paper", limit), ("repository", min(beside, limit)), ("dataset", min(beside, limit)))
        for one in [one for one in found if one.publication.kind == kind][:most]
    ]
    answered = [name for name in sources if name in search.answered]
    return Discovery(queries=search.queries, found=kept, answered=answered, warnings=list(web.warnings))


class _Search:
    def __init__(self, web: Web, query: str, limit: int) -> None:
        self._web, self._limit = web, limit
        self.queries, self.answered = [query], set[str]()
        self._sightings: list[Sighting] = []

    async def ask(self, sources: Sequence[str], queries: Sequence[str]) -> None:
        for sightings in await asyncio.gather(*(self._ask(source, queries) for source in sources)):
            self._sightings += sightings

    async def _ask(self, source: str, queries: Sequence[str]) -> list[Sighting]:
        sightings = []
        for query in queries:
            rank = 0
            try:
                async for work in _SEARCHES[source](self._web, query, self._limit):
                    sightings.append(Sighting(work, f"{source}: {query}", rank := rank + 1))
                    self.answered.add(source)
                self.answered.add(source)
            except Failed as error:
                self._web.warn(f"{error}. The results are partial.")
        return sightings

    async def follow(self, papers: Sequence[Publication]) -> None:
        for paper in papers:
            if not (name := semantic_scholar.name_of(paper)):
                continue
            try:
                for direction, how in semantic_scholar.DIRECTIONS.items():
                    works = await semantic_scholar.neighbours(self._web, name, direction)
                    self._sightings += [Sighting(work, f"{how} {paper.ids[0]}", 0, True) for work in works]
            except NotFound:
                continue  # too new
            except Failed as error:
                self._web.warn(f"{error}. The results are partial.")

    async def ranked(self) -> list[Found]:
        return await asyncio.to_thread(ranked, self.queries, self._sightings)

    async def best_papers(self) -> list[Publication]:
        return [one.publication for one in await self.ranked() if one.publication.kind == "paper"]


async def _more_queries(web: Web, models: Models | None, query: str, best: Sequence[Publication]) -> list[str]:
    if models and models.has("summarise"):
        try:
            return await expansion.from_model(models, query, best)
        except (ReplyError, AutosciError) as error:
            web.warn(f"The query was expanded without the model: {error}")
    return await asyncio.to_thread(expansion.from_results, query, best)
