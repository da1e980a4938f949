"""A report as one HTML page, with no scripts and no requests."""

from importlib.resources import files

from autosci.engine.results.report.blocks import Block, Code, Figure, Paragraph, Plots, Report, Table
from autosci.engine.results.report.svg import as_svg, escaped, legend

# A second line of defence: even a slip in escaping could neither run nor fetch anything.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
_DIFF_LINES = {"--- ": "file", "+++ ": "file", "@@": "hunk", "+": "added", "-": "removed"}
_LONGEST_UNBROKEN = 20


def as_html(report: Report) -> str:
    style = files("autosci.engine.results.report").joinpath("report.css").read_text(encoding="utf-8")
    sections = (
        f"<section>\n<h2>{escaped(section.title)}</h2>\n{''.join(map(_block, section.blocks))}</section>\n"
        for section in report.sections
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(report.title)}</title>
<style>
{style}</style>
</head>
<body>
<header class="{report.tone}">
<p class="run">{escaped(report.title)}</p>
<h1>{escaped(report.outcome)}</h1>
<dl>{"".join(map(_figure, report.figures))}</dl>
</header>
<main>
{"".join(map(_block, report.opening))}{"".join(sections)}</main>
<footer>{escaped(report.footer)}</footer>
</body>
</html>
"""


def _figure(figure: Figure) -> str:
    label, value, detail = map(escaped, (figure.label, figure.value, figure.detail))
    return f"<div><dt>{label}</dt><dd>{value}<small>{detail}</small></dd></div>"


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            opening = '<p class="aside">' if block.aside else "<p>"
            return f"{opening}{escaped(block.text)}</p>\n"
        case Code(language="diff"):
            lines = "".join(map(_diff_line, block.text.split("\n")))
            return f'<pre class="diff"><code>{lines}</code></pre>\n'
        case Code():
            return f"<pre><code>{escaped(block.text)}</code></pre>\n"
        case Table():
            return _table(block)
        case Plots():
            in_row = len(block.plots) if len(block.plots) <= 3 else 2
            panels = "".join(f"<div><h3>{escaped(plot.title)}</h3>{as_svg(plot, in_row)}</div>" for plot in block.plots)
            return (
                f'<figure><div class="panels of-{in_row}">{panels}</div>\n'
                f"<figcaption>{legend(block.plots)}{escaped(block.caption)}</figcaption></figure>\n"
            )


def _diff_line(line: str) -> str:
    kind = next((kind for start, kind in _DIFF_LINES.items() if line.startswith(start)), "same")
    return f'<span class="{kind}">{escaped(line)}\n</span>'


def _table(table: Table) -> str:
    def cell(tag: str, column: int, text: str) -> str:
        kind = "number" if column in table.numeric else "short" if column in short else "long"
        return f'<{tag} class="{kind}">{escaped(text)}</{tag}>'

    short = {n for n in range(len(table.header)) if all(len(row[n]) <= _LONGEST_UNBROKEN for row in table.rows)}
    head = "".join(cell("th", n, text) for n, text in enumerate(table.header))
    body = "".join(f"<tr>{''.join(cell('td', n, text) for n, text in enumerate(row))}</tr>\n" for row in table.rows)
    return f'<div class="table"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody>\n</table></div>\n'
