"""A chart, and its geometry in pixels. chart.html draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

LEFT, RIGHT, TOP, BOTTOM = 26, 440, 12, 250
"""In a picture of 460 by 296. The numbers on the y axis push the plotting area to the right."""
DIGIT = 7.6
"""The width of a character on an axis."""
MOST_DOTS = 400
"""With more, dots that would cover one another are drawn once."""
SHADES = np.array([[246, 196, 83], [47, 158, 143], [36, 48, 110]])
"""From the first round to the last. The lightness falls steadily, so it prints in grey."""


class Dot(NamedTuple):
    x: float
    y: float
    label: str
    kind: str = "plain"
    """`plain`, `best`, `out`, `failed` or `round`, which is shaded by its round."""
    round: int = 0
    error: float = 0.0


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int
    end: int
    whole: bool = False

    @classmethod
    def around(cls, values: Sequence[float], start: int, end: int, whole: bool = False) -> "Axis":
        low, high = min(values), max(values)
        span = high - low if high - low > 1e-9 * abs(high) else 0.0
        margin = 0.05 * span or 0.1 * abs(high) or 1.0
        return cls(low - margin, high + margin, start, end, whole)

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / 6, self.whole)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self(count * step), _numeral(count * step, step)) for count in counts]

    def sparse_ticks(self) -> list[tuple[float, str]]:
        """Those whose numbers have room side by side."""
        ticks = self.ticks()
        needed = (self.widest + DIGIT) * len(ticks)
        return ticks[:: math.ceil(needed / abs(self.end - self.start)) or 1]

    @property
    def widest(self) -> float:
        return DIGIT * max((len(text) for _, text in self.ticks()), default=0)


def _numeral(value: float, step: float) -> str:
    if value and not 1e-4 <= step < 1e5:
        return np.format_float_scientific(value, 10, trim="-", exp_digits=1).replace("+", "")
    return f"{value:,.12g}"


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    dots: Sequence[Dot]
    line: Sequence[tuple[float, float]] = ()
    marks: Sequence[float] = ()
    """Heights of a target or of bounds."""
    diagonal: bool = False
    """Both axes have one range, and equality is drawn."""
    whole_x: bool = False
    ticks: bool = True
    backdrop: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    legend: dict[str, str] = field(default_factory=dict)
    """By kind of dot, or for `line`, `mark` and `backdrop`."""
    caption: str = ""

    @cached_property
    def points(self) -> list[Dot]:
        return [dot for dot in self.dots if math.isfinite(dot.x) and math.isfinite(dot.y)]

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """Error bars may be cut off: an early, wide one would squeeze all the dots."""
        places = [*(dot[:2] for dot in self.points), *self.line, *self.backdrop.tolist()]
        xs, ys = [x for x, _ in places], [*(y for _, y in places), *self.marks]
        if self.diagonal:
            xs = ys = xs + ys
        up = Axis.around(ys, BOTTOM, TOP)
        return Axis.around(xs, LEFT + round(up.widest * self.ticks), RIGHT, self.whole_x), up

    @cached_property
    def shown(self) -> list[Dot]:
        """The best come last, and so lie on top."""
        x, y = self.axes
        dots = sorted(self.points, key=lambda dot: dot.kind == "best")
        if len(dots) <= MOST_DOTS:
            return dots
        return list({(x(dot.x) // 6, y(dot.y) // 6, dot.kind): dot for dot in dots}.values())

    @cached_property
    def rounds(self) -> tuple[int, int]:
        numbers = [dot.round for dot in self.points if dot.kind == "round"] or [0]
        return min(numbers), max(numbers)

    def shade(self, dot: Dot) -> str:
        first, last = self.rounds
        place = 2 * (dot.round - first) / (last - first) if last > first else 1
        return "#" + "".join(f"{int(np.interp(place, range(3), part)):02x}" for part in SHADES.T)

    def path(self) -> str:
        x, y = self.axes
        return " ".join(dict.fromkeys(f"{x(across)},{y(up)}" for across, up in self.line))

    def backdrop_path(self) -> str:
        x, y = self.axes
        spots = (f"M{x(a) // 2 * 2:g} {y(b) // 2 * 2:g}h0" for a, b in self.backdrop.tolist())
        return "".join(dict.fromkeys(spots))
