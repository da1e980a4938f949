"""Examples that are in more than one split, whether the splits are tables or the values of a column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from autosci.engine.api.commands.datasets import Finding, Level
from autosci.engine.datasets.checks.quality import finding, share
from autosci.engine.datasets.tables.measuring import Measured
from autosci.engine.datasets.tables.source import Database, literal
from autosci.engine.datasets.tables.staging import distinct_hashes
from autosci.engine.datasets.words import is_identifier, is_split, split_of, words_of
from autosci.engine.text import counted

_ORDER = ("train", "validation", "test", "holdout")
_MOST_PAIRS = 30


@dataclass(frozen=True)
class _Part:
    measured: Measured
    split: str
    name: str
    condition: str = "true"
    split_column: str | None = None

    @property
    def places(self) -> dict[str, int]:
        """By a name without the word for the split, so that x_train is x_test."""
        return {
            _without_split(column.name): place
            for place, column in enumerate(self.measured.table.columns)
            if column.name != self.split_column and column.missing < self.measured.table.rows
        }

    def select(self, term: str) -> str:
        return f"SELECT {term} AS x FROM {self.measured.staged.relation} WHERE {self.condition}"


def _without_split(name: str) -> str:
    name = name.lower()
    for word in filter(is_split, words_of(name)):
        name = name.replace(word, "")
    return name


def overlaps(database: Database, tables: Sequence[Measured]) -> Iterator[Finding]:
    files = [_Part(one, split, one.table.name) for one in tables if (split := split_of(one.table.name))]
    pairs = [
        pair
        for parts in (files, *(list(_parts_within(one)) for one in tables))
        for pair in combinations(sorted(parts, key=lambda part: _ORDER.index(part.split)), 2)
        if pair[0].split != pair[1].split and _are_alike(*pair)
    ]
    for earlier, later in islice(pairs, _MOST_PAIRS):
        yield from _overlap(database, earlier, later)


def _parts_within(measured: Measured) -> Iterator[_Part]:
    for place, column in enumerate(measured.table.columns):
        values = [str(one.value) for one in column.frequent]
        if column.type == "text" and len(values) > 1 and all(map(is_split, values)):
            for value in values:
                split = split_of(value) or ""
                yield _Part(measured, split, f"the {split} part", f"v{place} = {literal(value)}", column.name)
            return


def _are_alike(one: _Part, other: _Part) -> bool:
    shared = one.places.keys() & other.places.keys()
    is_same_kind = one.measured.staged.source.has_digest == other.measured.staged.source.has_digest
    return is_same_kind and 2 * len(shared) >= max(len(one.places), len(other.places), 1)


def _overlap(database: Database, earlier: _Part, later: _Part) -> Iterator[Finding]:
    ours, theirs, columns = earlier.places, later.places, earlier.measured.table.columns
    shared = [name for name in ours if name in theirs]
    ids = [name for name in shared if is_identifier(columns[ours[name]].name)]
    features = [
        name for name in shared if name not in ids and columns[ours[name]].name != earlier.measured.table.target
    ]
    has_digest = earlier.measured.staged.source.has_digest

    def common(names: Sequence[str], by_digest: bool = False) -> tuple[int, int, int, int]:
        """Rows of the later that are in the earlier, rows of the later, and the earlier's distinct and all rows."""
        first, second = (
            part.select("digest" if by_digest else _hashed(part, places, names))
            for part, places in ((earlier, ours), (later, theirs))
        )
        counts = (
            f"SELECT count(*) FROM ({second}) WHERE x IN ({first})",
            f"SELECT count(*) FROM ({second})",
            f"SELECT count(*) FROM ({first})",
        )
        both, rows, total = (database.execute(query).fetchall()[0][0] for query in counts)
        return both, rows, distinct_hashes(database, f"SELECT hash(x) FROM ({first})", total), total

    repeated = 0
    if features or has_digest:
        repeated, rows, distinct, total = common(features, has_digest)
        is_natural = distinct < total / 2 and not has_digest
        if repeated and not (is_natural and len(features) == 1):
            noun = "image" if later.measured.table.format == "images" else "row"
            text = f"overlap between splits: {counted(repeated, noun)} of {later.name} ({share(repeated, rows)}) "
            text += f"{'is' if repeated == 1 else 'are'} also in {earlier.name}"
            level: Level = "note" if is_natural else "problem"
            text += ", which so few distinct rows may explain" * is_natural
            yield finding(later.measured, "overlap", level, text, count=repeated)
    for name in ids[:3]:
        column, other = columns[ours[name]], later.measured.table.columns[theirs[name]]
        is_row_number = other.is_key and column.is_key and other.minimum == column.minimum and other.minimum in (0, 1)
        is_category = column.distinct < 10 and not column.is_key
        if not is_row_number and not is_category and (found := common([name]))[0] > repeated:
            text = f"overlap between splits: {counted(found[0], 'row')} of {later.name} ({share(*found[:2])}) with "
            text += f"a value of {other.name} that {earlier.name} has too"
            yield finding(later.measured, "overlap", "warning", text, other.name, found[0])


def _hashed(part: _Part, places: dict[str, int], names: Sequence[str]) -> str:
    cells = [part.measured.staged.cell(places[name]) for name in names]
    return f"CASE WHEN coalesce({', '.join(cells)}) NOTNULL THEN hash({', '.join(cells)}) END"
