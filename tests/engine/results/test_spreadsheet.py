import csv
import io
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.api.spreadsheet import csv_text
from autosci.engine.text import printable


def read(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_numbers_stay_numbers_and_ordinary_text_stays_as_it_is():
    row = [-0.5, -3, 1e-7, True, None, "LR 0.1 -> 0.03, a=b", 'say "é"', "a\nb", "-3"]
    assert read(csv_text([row])) == [["-0.5", "-3", "1e-07", "true", "", *row[5:8], "'-3"]]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\0=1", "\u200b=1", "＝1", "\ta"]
)
def test_a_formula_becomes_text(text):
    [[cell]] = read(csv_text([[text]]))
    assert cell.startswith("'")


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(
        st.text(st.sampled_from('=+-@＝;,"\t\r\n \0\x1b\xa0\u200b\ufeffa') | st.characters(), max_size=6), min_size=1
    )
)
def test_no_cell_starts_a_formula_with_any_separator(row):
    text = csv_text([row])
    [cells] = read(text)
    assert [cell.replace("'", "") for cell in cells] == [printable(cell).replace("'", "") for cell in row]
    for cell in [*cells, *re.split(r"[;\t\n]", text)]:
        visible = "".join(
            c for c in cell if not c.isspace() and c != '"' and unicodedata.category(c) not in ("Cc", "Cf")
        )
        assert not visible.startswith(tuple("=+-@＝"))
