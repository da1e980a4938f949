"""results.tsv, as agents and spreadsheets save it."""

import csv
import io
import random

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.results.results_tsv import is_table, read_table
from autosci.engine.results.unverified_run import unverified_run

HEADER = ["commit", "val_bpb", "memory_gb", "status", "description"]
DESCRIPTIONS = ["baseline", 'a 6" kernel', "wider, deeper; faster", "café", '"quoted" first', "=1+1", "two\nlines"]


def _read(tmp_path, content):
    (file := tmp_path / "results.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert is_table(file)
    return read_table(file)


def test_every_way_of_saving_gives_the_same_rows(tmp_path):
    draw = random.Random(0)
    for _ in range(150):
        rows = [
            (round(draw.uniform(0.5, 2), 6), draw.choice(["keep", "discard", "crash"]), text) for text in DESCRIPTIONS
        ]
        delimiter, point, pad = draw.choice("\t,;"), draw.choice(".,"), [""] * draw.randrange(3)
        text = io.StringIO(draw.choice(["", f"sep={delimiter}\r\n"]), newline="")
        text.seek(0, io.SEEK_END)
        quoting, ends = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), draw.choice(["\n", "\r\n"])
        writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ends)
        writer.writerow([*map(draw.choice([str, str.title]), HEADER), *pad])
        writer.writerows(["1,23E+06", str(v).replace(".", point), "44", s.upper(), d, *pad] for v, s, d in rows)
        writer.writerow([""] * 5)

        table = _read(tmp_path, text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))

        assert [(r.value, r.status, r.description) for r in table.rows] == [
            (v, s, " ".join(d.split())) for v, s, d in rows
        ]


@pytest.mark.parametrize("gap", ["\t", "   ", "\\t"])
@pytest.mark.parametrize("header", [[HEADER], [], [HEADER, HEADER]])
def test_what_an_agent_appends_by_hand(tmp_path, gap, header):
    rows = [["a1", "1.5", "4", "keep", '"open'], ["b2", "1.4", "4", "keep", "go"], ["c3", "N/A", "0", "OOM", 'by 2"']]
    if gap != "\t" and not header:
        header = [HEADER]

    table = _read(tmp_path, "".join(gap.join(row) + "\n" for row in [*header, *rows]))

    assert [(row.value, row.status, row.description) for row in table.rows] == [
        (1.5, "keep", '"open'),
        (1.4, "keep", "go"),
        (None, "crash", 'by 2"'),
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "it is empty"),
        ("\t".join(HEADER), "no experiment yet"),
        ("a,b\n1,2\n", "no column named status"),
        ("\t".join(HEADER) + "\na1\t1.5\t4\tkeep\tx\nb2\t1.", "line 3 has no status"),
        ("My night\n\n" + "\t".join(HEADER) + "\na1\tabout 1.5\t4\tkeep\tx", 'line 4 has "about 1.5" for val_bpb'),
        (b"\0\1\2", "it is not text"),
    ],
)
def test_a_file_that_is_no_history_says_why(tmp_path, content, problem):
    with pytest.raises(UsageError, match=problem):
        _read(tmp_path, content)


def test_a_forks_own_metric_takes_its_direction_from_what_was_kept(tmp_path):
    table = _read(tmp_path, "commit\tsharpe\tstatus\na\t0\tcrash\nb\t-0.2\tkeep\nc\t-0.5\tdiscard\nd\t0.3\tkeep\n")

    event = unverified_run(table, tmp_path / "results.tsv", "r1", "fork", None)

    assert (event.run.settings.metric.direction, event.run.baseline_metric, event.run.best) == ("maximize", -0.2, 3)
    assert [node.status for node in event.nodes] == ["unverified", "failed", "unverified", "unverified"]
