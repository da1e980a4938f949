"""Which column is the label, whether its classes are balanced, and whether another column gives it away."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from autosci.engine.api.commands.datasets import Column, Finding
from autosci.engine.datasets.checks.quality import finding, share
from autosci.engine.datasets.tables.measuring import FEW_VALUES, Measured
from autosci.engine.datasets.tables.source import Database
from autosci.engine.datasets.words import is_identifier, is_split, split_of, words_of

Values = NDArray[np.float64]

_NAMES = ("target", "label", "labels", "class", "outcome", "y", "response", "diagnosis", "survived", "churn", "fraud")
_IMBALANCE = 4
_FEWEST_ROWS, _MOST_LEAKS = 20, 5
_AGREEMENT, _CORRELATION = 0.95, 0.995


def target_of(measured: Measured, others: Sequence[Measured], named: str | None) -> tuple[str, str] | None:
    """The column, and why it is taken for the label."""
    table = measured.table
    names = [column.name for column in table.columns]
    if named:
        name = named if named in names else next((name for name in names if name.lower() == named.lower()), None)
        return (name, "") if name else None
    if split_of(table.name) == "train":
        for test in (other.table for other in others if split_of(other.table.name) == "test"):
            shown = {column.name for column in test.columns if column.missing < test.rows}
            if len(lacking := [name for name in names if name not in shown]) == 1 and len(names) > 2:
                return lacking[0], f"{test.name} lacks it"
    is_place = "x" in names and table.columns[names.index("x")].type != "text" and len(names) > 2
    for wanted in _NAMES:
        for column in table.columns:
            words = [word for word in words_of(column.name) if not is_split(word) and word not in ("is", "has")]
            if words == [wanted] and not (wanted == "y" and is_place and column.distinct > FEW_VALUES):
                return column.name, "of its name"
    last = table.columns[-1]
    is_class = last.type in ("integer", "boolean", "text") and 1 < last.distinct <= min(10, table.rows / 10)
    is_part = all(is_split(str(one.value)) for one in last.frequent)
    if is_class and len(names) > 2 and not is_identifier(last.name) and not is_part and table.format != "images":
        return last.name, "it stands last and has few values"
    return None


def check_label(database: Database, measured: Measured) -> Iterator[Finding]:
    table = measured.table
    if (place := measured.place(table.target)) is None:
        return
    target = table.columns[place]
    has_classes = (
        target.distinct <= 2
        or target.type in ("text", "boolean")
        or (target.type == "integer" and target.distinct <= 20)
    )
    if has_classes and 1 < target.distinct <= max(2, table.rows / 2):
        yield from _imbalance(database, measured, place)
    known = ~np.isnan(measured.sample[place])
    if known.sum() < _FEWEST_ROWS or target.distinct < 2 or table.format == "images":
        return
    leaks = []
    for other, column in enumerate(table.columns):
        if other != place and column.distinct + bool(column.missing) > 1:
            values, answers = measured.sample[other][known], measured.sample[place][known]
            if how := _predicts(column, values, answers) if has_classes else _follows(column, values, answers):
                leaks.append((column.name, how))
    for name, how in leaks[:_MOST_LEAKS]:
        text = f"{name} alone gives {target.name} away ({how}): a likely label leak"
        if is_identifier(name):
            text = (
                f"{name} gives {target.name} away ({how}): the rows are ordered or grouped by it, a likely label leak"
            )
        yield finding(measured, "leak", "problem", text, name)


def _imbalance(database: Database, measured: Measured, place: int) -> Iterator[Finding]:
    staged, name = measured.staged, measured.table.columns[place].name
    sizes = f"SELECT v{place}, count(*) AS size FROM {staged.relation} WHERE v{place} NOTNULL GROUP BY 1"
    classes = f"SELECT {staged.value(place)} AS class, size FROM ({sizes})"
    [(total, most, least, largest, smallest)] = database.execute(
        f"SELECT sum(size), max(size), min(size), first(class ORDER BY size DESC, class), "
        f"first(class ORDER BY size, class) FROM ({classes})"
    ).fetchall()
    if most >= _IMBALANCE * least:
        text = f"{name} is imbalanced: its largest class has {share(most, total)} of the rows, "
        text += f"and its smallest {share(least, total)}"
        yield finding(
            measured, "imbalance", "warning", text, name, least, [f"{largest}: {most:,}", f"{smallest}: {least:,}"]
        )


def _predicts(column: Column, values: Values, answers: Values) -> str | None:
    """Sorted by a leaking column, each row has the class of the next. Chance is allowed for, as in Cohen's kappa."""
    _, classes, sizes = np.unique(answers, return_inverse=True, return_counts=True)
    if len(sizes) > len(answers) / 4 or np.sort(sizes)[:-1].sum() < 5:
        return None
    # Shuffled first, or rows that are stored by class would agree under any column with ties.
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    values, classes = np.nan_to_num(values[order], nan=np.inf), classes[order]
    differs, is_tie = classes[1:] != classes[:-1], values[1:] == values[:-1]
    chance = 1 - float(((sizes / len(answers)) ** 2).sum())
    if column.type == "text" or is_tie.mean() > 0.5:
        errors = differs[is_tie].mean() if is_tie.mean() > 0.5 else 1.0
    else:
        errors = max(0, differs.sum() - (len(sizes) - 1)) / len(differs)
    return (
        f"{1 - errors:.0%} of rows have the class of their nearest neighbour in it"
        if errors <= (1 - _AGREEMENT) * chance
        else None
    )


def _follows(column: Column, values: Values, answers: Values) -> str | None:
    known = ~np.isnan(values)
    if column.type == "text" or known.sum() < max(_FEWEST_ROWS, len(values) / 2):
        return None
    ranks = [_ranks(one[known]) for one in (values, answers)]
    if not all(np.ptp(one) for one in ranks):
        return None
    correlation = float(np.corrcoef(ranks[0], ranks[1])[0, 1])
    return f"rank correlation {correlation:.3f}" if abs(correlation) >= _CORRELATION else None


def _ranks(values: Values) -> Values:
    """Ties share their mean. `scipy.stats` has this, but is slow to import."""
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - sizes / 2)[places])
