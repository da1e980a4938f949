"""A project that is made from a goal and a data folder."""

from typing import Literal

from pydantic import Field

from autosci.store.records import Record, Spend

Score = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "log_loss", "rmse", "mae", "r2"]


class Task(Record):
    """What a model made of the goal."""

    source: str
    """Within the data folder: a table, or a folder with one subfolder for each class."""
    target: str | None = None
    metric: Score
    group_by: str | None = None
    time_by: str | None = None
    drop: list[str] = []
    reason: str = ""
    query: str = ""


class Split(Record):
    train: int
    validation: int
    holdout: int
    left_out: int = 0
    """Rows with no usable target."""
    features: list[str]
    target: str
    classes: list[str] = []


class DataProject(Record):
    """Until `file` is set, it only says what is being done."""

    step: str = ""
    file: str | None = None
    task: Task | None = None
    split: Split | None = None
    withheld: list[str] = []
    """What candidates cannot read of the data folder, because it holds the answers or may do."""
    leads: int = 0
    """Results of the search that the first drafts are shown."""
    spend: Spend = Field(default_factory=Spend)
    skills: dict[str, str] = {}
    """The version of each skill that was used."""
    warnings: list[str] = []
