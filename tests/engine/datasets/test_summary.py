from autosci.engine.api.commands.datasets import Column, DataReport, Finding, Table
from autosci.engine.datasets.for_models.summary import summary_of


def test_a_family_of_columns_and_its_findings_are_told_once():
    names = ["site", *(f"nm{length}" for length in range(200, 300, 2)), "nitrate"]
    columns = [Column(name=name, type="number", missing=0, distinct=50) for name in names]
    findings = [
        Finding(kind="outliers", level="warning", table="t.csv", column=name, text=f"{name} has outliers")
        for name in names[1:]
    ]
    table = Table(path="t.csv", name="t.csv", format="csv", rows=100, columns=columns)
    summary = summary_of(DataReport(path="data", tables=[table], findings=findings))
    assert "and 48 more with such names" in summary and "nm298:" in summary and "nm250" not in summary
    assert "nm200 has outliers. Likewise 49 more columns" in summary and "nitrate has outliers" in summary
