"""What the Literature stage of a study hands on."""

from typing import ClassVar

from autosci.store.records.base import Record
from autosci.store.records.publication import Publication
from autosci.store.records.study_deliverable import Body


class SurveySource(Record):
    """A retrieved work, as memory holds it."""

    key: str
    """`[@key]` cites it."""
    publication: Publication
    entity: str | None = None
    """Its page in memory. One that Ideation found has none."""
    seed: bool = False

    def __str__(self) -> str:
        work = self.publication
        names = ", ".join(work.family_names[:3]) + " et al." * (len(work.authors) > 3)
        about = ", ".join(filter(None, [names, str(work.year or ""), *work.ids[:1]]))
        return f"[@{self.key}] {work.title}" + (f" ({about})" if about else "")


class Survey(Body):
    """`text`, `gaps` and `papers` go into a `WritingBrief` as they are, and the keys are the same there."""

    kind: ClassVar[str] = "survey"

    title: str
    text: str
    gaps: list[str]
    sources: list[SurveySource] = []
    """All that were retrieved, cited or not. A later version keeps those of the earlier one."""
    queries: list[str] = []
    """Those that a service answered."""
    earlier_results: str = ""
    """Of the studies that this one waited for."""
    answers: dict[str, str] = {}
    """What was done about each concern of a review, by the concern's id."""
    entity: str | None = None
    """Its topic page in memory."""

    @property
    def papers(self) -> list[Publication]:
        return [source.publication for source in self.sources]

    def heading(self) -> str:
        return f"Survey: {self.title}"

    def parts(self) -> dict[str, str]:
        """What follows the text, by heading."""
        parts = {
            "Open gaps": "\n".join(f"{number}. {gap}" for number, gap in enumerate(self.gaps, 1)),
            "Concerns": "\n".join(f"- {id}: {answer}" for id, answer in self.answers.items()),
            "Retrieved works": "\n".join(f"- {source}" for source in self.sources) or "None.",
            "Searches": "\n".join(f"- {query}" for query in self.queries),
        }
        return {title: text for title, text in parts.items() if text}

    def as_text(self) -> str:
        return "\n\n".join([self.text, *(f"## {title}\n{text}" for title, text in self.parts().items())])


class DataProfile(Body):
    """`summary` is a `WritingBrief`'s `data_report`."""

    kind: ClassVar[str] = "data"

    path: str
    summary: str

    def heading(self) -> str:
        return f"Data: {self.path.rstrip('/').rpartition('/')[2]}"

    def as_text(self) -> str:
        return self.summary
