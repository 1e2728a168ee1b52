"""Prints the README's picture: a real terminal's screen during `typeahead try`, as SVG."""

import sys
from html import escape
from itertools import groupby

from tests.support.product import TYPEAHEAD
from tests.support.terminal import Terminal

ROWS, COLUMNS, WIDTH, HEIGHT, MARGIN = 14, 76, 9, 20, 14


def shapes(screen):
    for row in range(ROWS):
        cells = [(column, screen.buffer[row][column]) for column in range(COLUMNS)]
        for style, run in groupby(cells, lambda cell: cell[1]._replace(data="")):
            columns, characters = zip(*run, strict=True)
            text = "".join(character.data for character in characters)
            x, y, width = MARGIN + columns[0] * WIDTH, MARGIN + row * HEIGHT, len(text) * WIDTH
            if style.bg != "default":
                yield f'<rect x="{x}" y="{y}" width="{width}" height="{HEIGHT}" fill="#{style.bg}"/>'
            if text.strip():
                colour = "e6edf3" if style.fg == "default" else style.fg
                look = f'fill="#{colour}" font-weight="{700 if style.bold else 400}"'
                yield f'<text x="{x}" y="{y + 15}" textLength="{width}" {look}>{escape(text)}</text>'


with Terminal([*TYPEAHEAD, "try", sys.argv[1], "plan_vacation"], ROWS, COLUMNS) as terminal:
    terminal.type("", until=["7 of 7"])
    terminal.type("south america\r", until=["Brazil"])
    terminal.type("brazil\r", until=["Rio de Janeiro"])
    terminal.type("sao p", until=["sao p", "77 of 77", "São Pedro da Aldeia"])
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN}" height="{ROWS * HEIGHT + MARGIN}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} xml:space="preserve"')
    print('font-family="ui-monospace, Menlo, Consolas, monospace" font-size="15">')
    print(f'<rect {size} rx="8" fill="#161b22"/>', *shapes(terminal.screen), "</svg>", sep="\n")
