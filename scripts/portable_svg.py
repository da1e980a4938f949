"""Redraws Textual's screenshot so that it needs no web font: box lines and the dots of plots become shapes."""

import re
from collections.abc import Iterator
from html import escape
from xml.etree import ElementTree

_SVG = "{http://www.w3.org/2000/svg}"
_THEIR_WIDTH, _THEIR_HEIGHT = 12.2, 24.4
_WIDTH, _HEIGHT, _BASELINE, _MARGIN = 12, 24, 19, 16
# Most monospaced fonts are 0.6 em wide, which makes 12 units at this size.
_STYLE = """\
text{font-family:"DejaVu Sans Mono",Menlo,"Liberation Mono",Consolas,monospace;font-size:20px}
path{fill:none;stroke-width:1.6}"""

# Each is a path from the cell's top left corner.
_BOX_LINES = {
    "│": "m6 0v24",
    "┃": "m5 0v24m1-24v24m1-24v24",
    "├": "m6 0v24m0-12h6",
    "└": "m6 0v12h6",
    "╭": "m12 12q-6 0-6 6v6",
    "╮": "m0 12q6 0 6 6v6",
    "╰": "m6 0v6q0 6 6 6",
    "╯": "m6 0v6q0 6-6 6",
}
_STROKES_OF_RULES = {"─": (12,), "━": (11, 12, 13)}
_BRAILLE = 0x2800
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
_PIECE = re.compile(r"─+|━+|[!-~]+(?: [!-~]+)*|\S")


def portable(screenshot: str, columns: int, rows: int, background: str) -> str:
    root = ElementTree.fromstring(screenshot)
    styles = dict(re.findall(r"\.(\S+-r\d+) \{(.*?)\}", root.findtext(f"{_SVG}style", "")))
    screen = next(group for group in root.iter(f"{_SVG}g") if group.get("clip-path"))
    shapes = [_highlight(cells) for cells in screen.iter(f"{_SVG}rect") if cells.get("fill") != background]
    for text in screen.iter(f"{_SVG}text"):
        shapes += _pieces(text, styles[text.attrib["class"]])
    width, height = columns * _WIDTH + 2 * _MARGIN, rows * _HEIGHT + 2 * _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="{_SVG[1:-1]}" viewBox="0 0 {width} {height}">',
            f"<style>{_STYLE}</style>",
            f'<rect width="{width}" height="{height}" rx="14" fill="{background}"/>',
            f'<g transform="translate({_MARGIN} {_MARGIN})">',
            *shapes,
            "</g></svg>\n",
        ]
    )


def _corner(element: ElementTree.Element) -> tuple[int, int]:
    column, row = round(float(element.attrib["x"]) / _THEIR_WIDTH), int(float(element.attrib["y"]) / _THEIR_HEIGHT)
    return column * _WIDTH, row * _HEIGHT


def _highlight(cells: ElementTree.Element) -> str:
    (x, y), width = _corner(cells), round(float(cells.attrib["width"]) / _THEIR_WIDTH) * _WIDTH
    size = f'width="{width}" height="{_HEIGHT}"'
    return f'<rect x="{x}" y="{y}" {size} fill="{cells.attrib["fill"]}" shape-rendering="crispEdges"/>'


def _pieces(text: ElementTree.Element, style: str) -> Iterator[str]:
    """Each starts in its own cell, so that a font of another width cannot push the columns apart."""
    (left, y), colour = _corner(text), re.findall(r"fill: (#\w+)", style)[0]
    look = f'y="{y + _BASELINE}" fill="{colour}"' + ' font-weight="bold"' * ("bold" in style)
    for match in _PIECE.finditer((text.text or "").replace("\N{NO-BREAK SPACE}", " ")):
        piece, x, width = match[0], left + match.start() * _WIDTH, len(match[0]) * _WIDTH
        if outline := _outline(piece, x, y):
            yield f'<path d="{outline}" stroke="{colour}"/>'
        elif 0 <= (dots := ord(piece[0]) - _BRAILLE) <= 0xFF:
            for across, down in (place for bit, place in enumerate(_BRAILLE_DOTS) if dots >> bit & 1):
                yield f'<circle cx="{x + 3 + 6 * across}" cy="{y + 3 + 6 * down}" r="1.8" fill="{colour}"/>'
        elif len(piece) == 1:
            yield f'<text x="{x + _WIDTH // 2}" {look} text-anchor="middle">{escape(piece)}</text>'
        else:
            yield f'<text x="{x}" {look} textLength="{width}">{escape(piece)}</text>'


def _outline(piece: str, x: int, y: int) -> str:
    if piece in _BOX_LINES:
        return f"M{x} {y}{_BOX_LINES[piece]}"
    return "".join(f"M{x} {y + down}h{len(piece) * _WIDTH}" for down in _STROKES_OF_RULES.get(piece[0], ()))
