"""The declared files, such as weights, that are kept of one execution."""

from autosci.store.records.base import Record


class Artifacts(Record):
    node: int
    seed: int
    metric: float | None = None
    """Of the execution that wrote them, which may differ from the node's mean."""
    folder: str
    """Absolute. The files lie in it as they lay in the workspace."""
    files: list[str]
    """The largest few."""
    count: int
    size: int
    """Bytes."""
    rerun: int | None = None
    """The node's rerun that wrote them, if the search did not."""

    @property
    def path(self) -> str:
        """Of the file where there is only one, and else of the folder."""
        return f"{self.folder}/{self.files[0]}" if self.count == 1 and self.files else self.folder
