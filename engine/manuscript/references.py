"""The papers that may be cited: their keys, and how each is listed."""

import re
from collections.abc import Sequence

from autosci.engine.text import one_line
from autosci.store.records import Publication

_MOST_AUTHORS = 6
_TAKEN = re.compile(
    r"(?:r|contrast|criterion)\d+|study|analysis|"
    r"question|verdict|project|selection|idea|hypothesis|survey|gaps|data|earlier|caveats|"
)


def keyed(papers: Sequence[Publication]) -> dict[str, Publication]:
    """A key is safe in BibTeX, and is no other exhibit's id."""
    found: dict[str, Publication] = {}
    for paper in dict.fromkeys(paper for paper in papers if not paper.retracted):
        key = stem = re.sub("[^a-z0-9]", "", paper.cite_key.lower())[:60]
        copies = 1
        while key in found or _TAKEN.fullmatch(key):
            key = f"{stem}v{(copies := copies + 1)}"
        found[key] = paper
    return found


def authors_in_brief(paper: Publication) -> str:
    return ", ".join(one_line(name, 40) for name in paper.family_names[:3]) or "Anonymous"


def identifier(paper: Publication) -> str:
    known = (("doi:", paper.doi), ("arXiv:", paper.arxiv), ("PMID ", paper.pubmed), ("", paper.url))
    return next((one_line(scheme + value, 200) for scheme, value in known if value), "")


def entry(paper: Publication) -> str:
    names = [one_line(_given_first(name, paper), 80) for name in paper.authors[:_MOST_AUTHORS]]
    authors = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    if len(paper.authors) > _MOST_AUTHORS:
        authors = f"{', '.join(names)} et al"
    where = ", ".join(filter(None, [paper.venue or paper.publisher, paper.volume, paper.pages, str(paper.year or "")]))
    parts = filter(None, [authors, one_line(paper.title, 400), one_line(where), identifier(paper)])
    return " ".join(part if part.endswith((".", "?", "!")) else f"{part}." for part in parts)


def _given_first(name: str, paper: Publication) -> str:
    return name if name in paper.group_authors else " ".join(name.split(",", 1)[::-1])
