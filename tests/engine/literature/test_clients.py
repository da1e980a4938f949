"""Each service's traps, and the manners that all clients share."""

import asyncio
import os
import time
from itertools import pairwise

import pytest

from autosci.engine.literature.cache import Cache
from autosci.engine.literature.services import service_named
from autosci.engine.literature.sources import arxiv, doi, github, hugging_face, pubmed, semantic_scholar
from autosci.engine.literature.transport import LOOPBACK_ONLY, Failed, Request, objection_to
from autosci.engine.literature.web import NotFound, Refused
from autosci.store.records.literature import Literature
from support.literature import ARXIV, S2, Services, Status, article, articles, entry, feed, id_list, scholar


@pytest.fixture
def services():
    with Services() as running:
        yield running


async def listed(search):
    return [work async for work in search]


async def test_arxiv_pages_through_a_wrongly_empty_page_and_tells_errors_from_papers(services, tmp_path):
    more = "<x:doi>10.1000/ABC 10.1000/erratum</x:doi><x:journal_ref>Acta 5</x:journal_ref>"
    first = feed(entry("hep-th/9901001", "Strings\n   & things", "a < b", more=more), entry("2001.00002", "B"), total=3)
    services.routes[ARXIV] = (first, feed(total=0), feed(total=3), Status(503), feed(entry("2001.00003", "C"), total=3))
    web = services.web(tmp_path)

    old, _, last = await listed(arxiv.search(web, 'the "self-attention" OR (x)', 50))

    assert (old.arxiv, old.title, old.abstract, old.year) == ("hep-th/9901001", "Strings & things", "a < b", 2020)
    assert (old.authors, old.doi, old.keywords) == (("Ada Byron",), "10.1000/abc", ("cs.LG", "stat.ML"))
    assert last.title == "C" and [hit.query["start"] for hit in services.hits] == ["0", "2", "2", "2", "2"]
    assert services.hits[0].query["search_query"] == "all:self AND all:attention AND all:x"

    error = feed(
        "<entry><id>https://arxiv.org/api/errors#bad</id><title>Error</title><summary>bad id</summary></entry>"
    )
    for reply, kind, words in [
        (feed(), NotFound, "no paper"),
        (error, Refused, "bad id"),
        (Status(400, error), Refused, "bad id"),
    ]:
        services.routes[ARXIV] = reply
        with pytest.raises(kind, match=f"arXiv: .*{words}"):
            await arxiv.look_up(web, "2001.99999")


async def test_semantic_scholar_pages_and_bears_with_what_is_missing(services, tmp_path):
    full = scholar(1, "A", {"ArXiv": "2001.00001", "DOI": "10.48550/arXiv.2001.00001"}, journal={"name": "ArXiv"})
    pages = {"0": {"total": 9, "next": 100, "data": [full]}, "100": {"total": 9, "data": [scholar(2, "B")]}}
    services.routes = {
        f"{S2}/search": lambda hit: {"total": 0} if hit.query["query"] == "none" else pages[hit.query["offset"]],
        f"{S2}/DOI:10.1/x/references": {"data": None},
        f"{S2}/DOI:10.1/x/citations": {
            "data": [{"citingPaper": {"paperId": None, "title": "p. 4"}}, {"citingPaper": full}]
        },
    }
    web = services.web(tmp_path)

    first, second = await listed(semantic_scholar.search(web, "few-shot", 5000))

    assert (first.arxiv, first.doi, first.venue, second.abstract) == ("2001.00001", "", "", "")
    assert [(hit.query["query"], hit.query["limit"]) for hit in services.hits] == [("few shot", "100")] * 2
    assert await listed(semantic_scholar.search(web, "none", 5)) == []
    assert await semantic_scholar.neighbours(web, "DOI:10.1/x", "references") == []
    assert await semantic_scholar.neighbours(web, "DOI:10.1/x", "citations") == [first]


async def test_pubmed_keeps_inline_markup_and_labels_and_posts_many_ids(services, tmp_path):
    inside = """<Pagination><MedlinePgn>244-55</MedlinePgn></Pagination><Abstract>
      <AbstractText Label="AIM">We saw 10<sup>5</sup> <i>E. coli</i>; P &lt; 0.1.</AbstractText>
      <AbstractText Label="END">The <m:math xmlns:m="m"> <m:mi>V</m:mi>\n <m:mn>2</m:mn> </m:math> rose.</AbstractText>
      </Abstract><AuthorList><Author><LastName>De Vivo</LastName><ForeName>Ima</ForeName></Author>
      <Author><CollectiveName>The <b>Gut</b> Group</CollectiveName></Author></AuthorList>
      <PublicationTypeList><PublicationType>Retracted Publication</PublicationType></PublicationTypeList>"""
    own = '<ArticleId IdType="doi">10.1000/Own</ArticleId>'
    rich = article(2, "The <i>TERT</i> gene.", inside, own, "<MedlineDate>1998 Dec-1999 Jan</MedlineDate>")
    services.routes = {
        "/pubmed/esearch.fcgi": (id_list(2, 1), id_list(), id_list(*range(1, 202))),
        "/pubmed/efetch.fcgi": articles(article(1, "[Translated]."), rich),
    }
    web = services.web(tmp_path, email="me@example.org")

    first, bare = await listed(pubmed.search(web, "gene", 20))

    assert (first.pubmed, first.title, first.year, first.pages) == ("2", "The TERT gene", 1998, "244-255")
    assert first.abstract == "AIM: We saw 10^5 E. coli; P < 0.1.\nEND: The V2 rose."
    assert (first.family_names, first.doi, first.retracted) == (("De Vivo", "The Gut Group"), "10.1000/own", True)
    assert (bare.title, bare.doi, bare.year) == ("Translated", "", 2019)
    assert await listed(pubmed.search(web, "zzz", 20)) == []
    await listed(pubmed.search(web, "many", 300))
    assert [hit.method for hit in services.asked("/pubmed/efetch")] == ["GET", "POST"]
    assert all((hit.query["tool"], hit.query["email"]) == ("autosci-tui", "me@example.org") for hit in services.hits)


async def test_inline_markup_in_a_doi_neither_breaks_words_nor_joins_numbers(services, tmp_path):
    abstract = "<jats:title>Abstract</jats:title><jats:p>Of 10<jats:sup>5</jats:sup>.</jats:p><jats:p>More.</jats:p>"
    title = "<scp>DNA</scp>-bound Ca<sup>2+</sup>-channels"
    services.routes = {"/doi/10.1000/x": {"title": title, "abstract": abstract}}

    work = await doi.look_up(services.web(tmp_path), "10.1000/x")

    assert (work.title, work.abstract) == ("DNA-bound Ca2+-channels", "Of 10^5.\nMore.")


async def test_github_the_hub_and_a_doi(services, tmp_path):
    csl = {"type": "journal-article", "title": "On <i>X</i> &amp; Y", "container-title": ["J"], "page": "1–9"}
    csl |= {"author": [{"family": "Wu", "given": "Li"}, {"name": "A Team"}], "issued": {"date-parts": [[2015, 5]]}}
    services.routes = {
        "/github/search/repositories": {
            "incomplete_results": True,
            "items": [{"full_name": "o/r", "description": None}],
        },
        "/hugging_face/api/datasets": lambda hit: (
            [{"id": "o/birds", "likes": 3}] * (hit.query["search"] == "bird song")
        ),
        "/doi/10.1000/x": Status(302, headers={"Location": "/agency"}),
        "/agency": lambda hit: csl if "csl+json" in hit.headers["accept"] else "<html>",
    }
    web = services.web(tmp_path)

    [repository] = await listed(github.search(web, "x" * 300, 5))
    [data] = await listed(hugging_face.search(web, "bird song classification datasets", 5))
    paper = await doi.look_up(web, "10.1000/x")

    assert repository.kind == "repository" and len(services.hits[0].query["q"]) == 256 and "missing" in web.warnings[0]
    assert (data.kind, data.title, data.citations) == ("dataset", "o/birds", 3)
    assert (paper.title, paper.authors, paper.year, paper.pages) == ("On X & Y", ("Wu, Li", "A Team"), 2015, "1-9")


async def test_the_pace_and_a_pause_hold_across_commands(services, tmp_path):
    services.routes[ARXIV] = feed()
    webs = [services.web(tmp_path, mirror_interval=0.2) for _ in range(3)]
    await asyncio.gather(*(listed(arxiv.search(web, f"q{number}", 5)) for number, web in enumerate(webs)))
    assert len(services.hits) == 3 and all(later.at - earlier.at > 0.19 for earlier, later in pairwise(services.hits))

    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    for source, path, reply in [
        (arxiv, ARXIV, Status(429, headers={"Retry-After": 3000})),
        (github, "/github/search/repositories", Status(403, headers=spent)),
        (hugging_face, "/hugging_face/api/datasets", Status(429, headers={"RateLimit": '"api";r=0;t=3000'})),
    ]:
        services.routes[path], services.hits = reply, []
        for _ in range(2):
            with pytest.raises(Failed, match="wants a pause of"):
                await listed(source.search(services.web(tmp_path), "new", 5))
        assert len(services.hits) == 1


def test_a_real_service_keeps_its_own_pace():
    hasty = Literature(mirror_interval=0.0)
    paces = [service_named(name, hasty, {}).interval for name in ("arxiv", "semantic_scholar", "pubmed", "github")]

    assert paces == [3, 1, 0.34, 6] and service_named("github", hasty, {"GH_TOKEN": "t"}).interval == 2


async def test_only_good_replies_are_cached_and_old_ones_serve_while_a_service_is_down(services, tmp_path):
    services.routes[ARXIV] = ("<html>Sign in</html>", feed(entry("2001.00001", "A")), Status(503))
    found = await listed(arxiv.search(services.web(tmp_path), "q", 5))
    assert await listed(arxiv.search(services.web(tmp_path), "q", 5)) == found and len(services.hits) == 2

    for file in (tmp_path / "literature" / "cache").iterdir():
        os.utime(file, (0, 0))
    offline, web = services.web(tmp_path, offline=True), services.web(tmp_path)
    assert await listed(arxiv.search(offline, "q", 5)) == found and len(services.hits) == 2
    assert await listed(arxiv.search(web, "q", 5)) == found and "earlier replies" in web.warnings[0]
    for each, words in [(offline, "offline"), (web, "503")]:
        with pytest.raises(Failed, match=words):
            await listed(arxiv.search(each, "other", 5))
    assert len(services.hits) == 2 + 4

    cache = Cache(tmp_path / "literature" / "cache", largest=10)
    cache.put("new", b"0123456789")
    cache.prune()
    assert [file.read_bytes() for file in (tmp_path / "literature" / "cache").iterdir()] == [b"0123456789"]


async def test_a_key_goes_only_to_its_service_and_is_never_stored_or_shown(services, tmp_path):
    keys = {name: f"secret-of-{name}" for name in ("S2_API_KEY", "NCBI_API_KEY", "GITHUB_TOKEN", "HF_TOKEN")}
    with Services({"/moved": {"items": []}}) as other:
        services.routes = {
            ARXIV: feed(),
            f"{S2}/search": {"total": 0},
            "/pubmed/esearch.fcgi": (id_list(), lambda hit: Status(400, {"error": f"bad {hit.query['api_key']}"})),
            "/github/search/repositories": Status(307, headers={"Location": f"{other.address}/moved"}),
            "/hugging_face/api/datasets": [],
        }
        web = services.web(tmp_path, keys)
        for source in (arxiv, semantic_scholar, pubmed, github, hugging_face):
            await listed(source.search(web, "q", 5))

    assert [[name for name, key in keys.items() if key in str(hit)] for hit in services.hits] == [
        [],
        *([k] for k in keys),
    ]
    assert "secret" not in str(other.hits) + "".join(hit.line for hit in services.hits) and other.hits
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    with pytest.raises(Refused, match="bad <NCBI_API_KEY>"):
        await listed(pubmed.search(web, "again", 5))


async def test_a_reply_is_bounded(services, tmp_path):
    services.routes = {"/big": b"x" * 2000, "/loop": Status(302, headers={"Location": "/loop"})}
    services.routes[ARXIV] = '<!DOCTYPE feed [<!ENTITY a "aaaa">]><feed>&a;</feed>'
    for path, words in [("/big", "larger than"), ("/loop", "circle")]:
        web = services.web(tmp_path)
        with pytest.raises(Failed, match=words):
            await web.get(web.service("doi"), Request(services.address + path, largest=1000), bytes)
    with pytest.raises(Failed, match="not in the expected format"):
        await listed(arxiv.search(web, "q", 5))


def test_which_addresses_are_objected_to(monkeypatch):
    """Only the rule is asked. Nothing is sent."""
    assert LOOPBACK_ONLY in objection_to("https://papers.invalid/a", {})
    assert objection_to("http://127.0.0.1/a", {}) is None and "only http" in objection_to("ftp://127.0.0.1/a", {})
    monkeypatch.delenv(LOOPBACK_ONLY)
    assert objection_to("https://papers.invalid/a", {}) is None
    for host in ("127.0.0.1", "127.1", "a.localhost."):
        assert "private" in objection_to(f"http://{host}/a", {}, named_by="https://papers.invalid/a")
    assert objection_to("https://copy.invalid./a", {}, named_by="https://papers.invalid/a") is None
