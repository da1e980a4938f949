"""What people write in cells and in the names of columns."""

import re
import unicodedata

from autosci.engine.api.commands.datasets import Hints

MISSING = (
    *("", "na", "n/a", "n.a.", "n.a", "n/d", "k.a.", "nan", "-nan", "nat", "null", "(null)", "none", "nil", "missing"),
    *("<na>", "\\n", "?", ".", "-", "--", "---", "–", "—", "(blank)", "undefined", "not available"),
    *("n.d.", "n.d", "s/d", "n.v.t.", "k. a.", "n. a.", "not applicable", "[null]", "<null>", "(missing)", "..", "…"),
    *("#n/d", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#¡div/0!", "#¡valor!"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
TRUE = ("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "ja", "oui", "sí", "sì", "sim")
FALSE = ("false", "f", "no", "n", "falsch", "faux", "falso", "nein", "nee", "non", "não")
TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "insgesamt", "somme", "合計")
STATISTICS = (
    *("mean", "average", "avg", "median", "sd", "std", "stdev", "std dev", "sem", "min", "max", "minimum", "maximum"),
    *("count", "subtotal", "mittelwert", "durchschnitt", "moyenne", "promedio"),
)

_UNITS = (
    "% ‰ $ € £ ¥ ₹ USD EUR GBP CHF JPY CNY INR kg g mg µg μg ug ng t lb lbs oz km m cm mm µm μm um nm mi ft in m2 m² "
    "m3 m³ cm² L l mL ml µL s sec ms µs us ns min h hr hrs d day days wk weeks months y yr yrs years °C °F ° ℃ K Hz "
    "kHz MHz GHz V mV kV A mA W kW MW Wh kWh J kJ cal kcal eV N Pa hPa kPa MPa bar psi mmHg dB ppm ppb mol mM nM µM "
    "mg/L mg/dL mmol/L m/s km/h mph rpm bpm kB KB MB GB TB px pcs units"
)
UNITS = frozenset(_UNITS.split())

# Each of these patterns means the same to Python and to DuckDB.
GROUPING = " '’\u00a0\u202f\u2009"
POINT_NUMBER = rf"[-+]?(([1-9]\d{{0,2}}(,\d\d)*([,{GROUPING}]\d{{3}})+|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
COMMA_NUMBER = rf"[-+]?(([1-9]\d{{0,2}}([.{GROUPING}]\d{{3}})+|\d+)(,\d+)?|,\d+)([eE][-+]?\d+)?"
BLANKS = " \t\r\n\u00a0\u202f\u2009\u3000\u200b\ufeff\x00"
ODD_SIGNS, USUAL_SIGNS = "０１２３４５６７８９．，＋－−–", "0123456789.,+---"

_MISSING = frozenset(MISSING)
_TYPED = re.compile(r"(?i)[-+−($€£¥]{0,2} ?[.,]?\d[\d\s.,:/'’tze+\-]*\)? ?(?P<unit>\S{0,6})")
_WORDED_DATE = re.compile(
    r"(?i)(\d{1,2}\.?[ -](de )?[^\W\d]{3,10}\.?[ -](de )?|[a-z]{3,9}\.? \d{1,2},? )\d{2,4}\b.{0,20}|\d{4}[年년].{4,20}"
)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    "holdout": "holdout",
}
_IDENTIFIERS = ("id", "ids", "uuid", "guid", "key", "index", "idx", "nr", "no", "row", "rowid", "unnamed")


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(BLANKS)).replace("\u00a0", " ")


def missing_words(hints: Hints) -> list[str]:
    kept = {word.lower() for word in hints.not_missing} - {""}
    return [word for word in dict.fromkeys([*MISSING, *(w.strip().lower() for w in hints.missing)]) if word not in kept]


def looks_typed(cell: str) -> bool:
    """Like a number, a date or a truth value, and so unlike the name of a column."""
    if found := _TYPED.fullmatch(cell[:80]):
        return not found["unit"] or found["unit"] in UNITS or found["unit"].lower() in ("am", "pm")
    return cell.lower() in ("true", "false", "inf", "-inf") or bool(_WORDED_DATE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in _MISSING and not looks_typed(cell)


def cell_at(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def is_identifier(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _IDENTIFIERS or words[0] == "id" or name == "column_1")


def split_of(name: str) -> str | None:
    """By the last word in a path that names one."""
    return next((_SPLITS[word] for word in reversed(words_of(name)) if word in _SPLITS), None)


def is_split(name: str) -> bool:
    return name.lower() in _SPLITS
