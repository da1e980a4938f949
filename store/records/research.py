"""The table `[research]`: what a study is about, and how far each stage goes."""

from typing import Annotated

from pydantic import Field

from autosci.store.records.units import Section, Text, Texts


class Research(Section):
    question: str = ""
    """The question. By default the project's `goal`."""
    papers: Texts = []
    """Seed papers: arXiv ids, DOIs, URLs, files or folders."""
    data: Text | None = None
    """A file or folder to profile, and to experiment on."""
    gates: bool = True
    """Wait for you at the choice of idea, and before writing."""
    rounds: Annotated[int, Field(ge=0, le=20)] = 2
    """How often a review may send work back."""
    builds: Annotated[int, Field(ge=1, le=10)] = 2
    """Tries of a pilot. Each after the first is a repair."""
    seeds: Annotated[int, Field(ge=2, le=200)] = 8
    """For each arm of a protocol."""
    controls: Annotated[int, Field(ge=0, le=20)] = 2
    """The most control arms of a protocol."""
    sensitivity: Annotated[int, Field(ge=0, le=20)] = 2
    """The most sensitivity arms of a protocol."""
    ablations: Annotated[int, Field(ge=0, le=20)] = 3
    """The most ablations of a protocol."""
    discover: Annotated[int, Field(ge=0, le=100)] = 8
    """How many papers a visit to Literature adds to the seed papers. With 0, no service is searched."""
    read: Annotated[int, Field(ge=0)] = 2
    """How many papers a model takes notes on, seed papers first."""
    ideas: Annotated[int, Field(ge=1, le=12)] = 4
    """Ideas in a round."""
    novelty: Annotated[int, Field(ge=0, le=10)] = 5
    """The least score with which an idea survives."""
    pilots: Annotated[int, Field(ge=1)] = 2
    """Ideas in a round that get a pilot."""
