"""The moon on a night. A bright one draws fewer moths to a lamp."""

import math
from datetime import date, timedelta

from astral import moon
from markupsafe import Markup

from mothwatch.dashboard import markup, palette

PHASES = (
    "new moon", "waxing crescent", "first quarter", "waxing gibbous",
    "full moon", "waning gibbous", "last quarter", "waning crescent",
)  # fmt: skip


def moon_tile(night: date, latitude: float) -> markup.Tile:
    # Astral gives the phase from 0 to 28 at the start of a UTC day, and rounds it up by half a day.
    turn = (moon.phase(night + timedelta(days=1)) / 28 - 6.43 / 360) % 1
    lit = (1 - math.cos(2 * math.pi * turn)) / 2
    lit_on_right = (turn < 0.5) != (latitude < 0)
    shape = f"M0,-10 A10,10 0 0 1 0,10 A{abs(20 * lit - 10):.2f},10 0 0 {int(lit > 0.5)} 0,-10"
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-11 -11 22 22">'
        f'<circle r="11" fill="{palette.INK}"/>'
        f'<path d="{shape}" fill="#f3c969" transform="scale({1 if lit_on_right else -1} 1)"/></svg>'
    )
    value = Markup('<img src="{}" alt="">{:.0%}').format(markup.data_url(drawing.encode(), "svg+xml"), lit)
    return markup.Tile("Moon", value, f"lit; {PHASES[round(turn * 8) % 8]}")
