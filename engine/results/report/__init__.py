"""The morning report: facts are read from the store, put into words as blocks, and rendered in one of two formats."""

from autosci.engine.results.report.blocks import Report
from autosci.engine.results.report.facts import read_facts
from autosci.engine.results.report.html import as_html
from autosci.engine.results.report.markdown import as_markdown
from autosci.engine.results.report.sections import compose
from autosci.engine.results.report.unverified import compose_unverified
from autosci.store.database import Store
from autosci.store.records import Run

__all__ = ["rendered", "write_report"]


def write_report(store: Store, run: Run, html: bool) -> str:
    facts = read_facts(store, run)
    return rendered(compose_unverified(facts) if run.unverified else compose(facts), html)


def rendered(report: Report, html: bool) -> str:
    return as_html(report) if html else as_markdown(report)
