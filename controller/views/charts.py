"""A history as SVG paths. A year costs as little to draw as a day, and no peak is averaged away."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

import numpy as np

from controller.core import Array
from controller.evidence.series import DAY_S, HOUR_S, Series
from controller.journal import History, InCharge, Outcomes
from controller.journal.layout import IN_CHARGE
from controller.views.names import label, quantity_title

WIDTH, HEIGHT = 1000, 100  # of the SVG's own space; the page stretches it
SLICES = 400
MOST_TICKS = 8
TICK_STEPS_S = (60, 300, 900, 1800, *(h * HOUR_S for h in (1, 2, 3, 6, 12)), *(d * DAY_S for d in (1, 2, 7)))
CONTEXT = ("outdoor_temperature", "battery_power", "outdoor_pm25")


class Mark(NamedTuple):
    percent: float  # from the left, or from the top
    text: str


class Chart(NamedTuple):
    title: str
    unit: str
    line: str  # the mean of each slice of time
    spread: str  # from its least to its most
    grid: list[Mark]
    ceilings: list[Mark]
    floors: list[Mark]
    readout: list[tuple[float, float]]  # place and value, for the pointer


class Lane(NamedTuple):
    """One unit, with its mean level in each slice."""

    title: str
    top: int
    running: str
    decided: str


class Timeline(NamedTuple):
    since: float
    until: float
    ticks: list[Mark]
    in_charge: dict[InCharge, str]  # a path for each who was
    charts: list[Chart]
    lanes: list[Lane]


class Slices:
    """Rows in groups that share a sliver of the width."""

    def __init__(self, history: History, since: float, until: float) -> None:
        self._scale = WIDTH / (until - since)
        left = (history.at - since) * self._scale
        self._first = np.flatnonzero(np.diff(left * SLICES // WIDTH, prepend=-np.inf))
        self._seconds = history.lasts_s + 1e-6  # the newest row has not lasted yet, and still shows
        self.left = left[self._first]
        self.right = np.maximum.reduceat(left + history.lasts_s * self._scale, self._first)
        ran_on = np.logical_or(history.lasts_s[self._first[1:] - 1] > 0, self.left[1:] - self.right[:-1] < 1)
        self._joined = np.concatenate([[False], ran_on])

    def mean(self, values: Array) -> Array:
        seconds = self._seconds * ~np.isnan(values)
        known_s = np.add.reduceat(seconds, self._first)
        return np.add.reduceat(np.nan_to_num(values) * seconds, self._first) / np.where(
            known_s, known_s, np.nan
        )

    def extremes(self, values: Array) -> tuple[Array, Array]:
        return np.fmin.reduceat(values, self._first), np.fmax.reduceat(values, self._first)

    def line(self, heights: Array) -> str:
        """It breaks where nothing is known."""
        return "".join(f"M{self._points(heights, run)}h0" for run in self._runs(heights))

    def band(self, upper: Array, lower: Array) -> str:
        runs = self._runs(upper)
        return "".join(f"M{self._points(upper, run)} {self._points(lower, run[::-1])}z" for run in runs)

    def steps(self, heights: Array, filled: bool = False) -> str:
        path = ""
        for run in self._runs(heights):
            changes = run[np.diff(heights[run].round(), prepend=-1) != 0]
            corners = "".join(f"H{self.left[at]:.1f}V{heights[at]:.0f}" for at in changes)
            path += f"M{self.left[run[0]]:.1f},{HEIGHT if filled else heights[run[0]]:.0f}{corners}"
            path += f"H{self.right[run[-1]]:.1f}" + (f"V{HEIGHT}z" if filled else "")
        return path

    def _runs(self, heights: Array) -> list[Array]:
        known = np.flatnonzero(~np.isnan(heights))
        breaks = np.flatnonzero((np.diff(known) > 1) | ~self._joined[known[1:]]) + 1
        return [run for run in np.split(known, breaks) if len(run)]

    def _points(self, heights: Array, run: Array) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(self.left[run], heights[run], strict=True))


def timeline(series: Series, outcomes: Outcomes, since: float, until: float) -> Timeline:
    history, site, until = series.history, series.site, max(until, since + 1)
    ticks = _time_ticks(since, until, site.site.timezone)
    if not len(history.at):
        return Timeline(since, until, ticks, {}, [], [])
    slices = Slices(history, since, until)
    charts = [
        _chart(
            slices,
            quantity_title(quantity.name),
            quantity.limits[0].unit,
            quantity.values,
            [row.bound for row in quantity.limits if row.sign > 0],
            [row.bound for row in quantity.limits if row.sign < 0],
        )
        for quantity in series.quantities
    ]
    charts.append(_chart(slices, "Metered power" if series.metered else "Nameplate power", "kW", series.kw))
    charts += [
        _chart(slices, *label(name), history.reading(name)) for name in CONTEXT if name in site.sensors
    ]
    lanes = []
    for name, unit in site.actuators.items():
        top = unit.level_count - 1
        running, decided = (
            HEIGHT * (1 - slices.mean(levels) / top).clip(0, 1)
            for levels in (history.level(name), outcomes.result.get(name, history.at * np.nan))
        )
        lanes.append(Lane(name, top, slices.steps(running, filled=True), slices.steps(decided)))
    shares = {who: slices.mean(history.under(who)) for who in IN_CHARGE}
    in_charge = {
        who: slices.steps(np.where(share >= (1e-6 if who == "interlock" else 0.5), 0, np.nan), filled=True)
        for who, share in shares.items()
    }
    return Timeline(since, until, ticks, in_charge, charts, lanes)


def _chart(
    slices: Slices,
    title: str,
    unit: str,
    values: Array,
    ceilings: Sequence[float] = (),
    floors: Sequence[float] = (),
) -> Chart:
    mean, (least, most) = slices.mean(values), slices.extremes(values)
    shown = np.concatenate([least, most, ceilings, floors])
    shown = shown[np.isfinite(shown)]
    low, high = (float(shown.min()), float(shown.max())) if len(shown) else (0.0, 1.0)
    margin = 0.1 * max(high - low, 1.0, 1e-3 * abs(high))
    low, high = low - margin, high + margin

    def height(value: Array) -> Array:
        return HEIGHT * (high - value) / (high - low)

    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= 5)
    grid = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    known = ~np.isnan(mean)

    def marks(values: Sequence[float]) -> list[Mark]:
        return [Mark(round(height(value), 1), f"{value:g}") for value in values]

    return Chart(
        title,
        unit,
        slices.line(height(mean)),
        slices.band(height(most), height(least)),
        marks(grid),
        marks(ceilings),
        marks(floors),
        [*zip((slices.left[known] / WIDTH).round(4).tolist(), mean[known].round(1).tolist(), strict=True)],
    )


def _time_ticks(since: float, until: float, zone: tzinfo) -> list[Mark]:
    """At round times of the local clock."""
    first, last = (datetime.fromtimestamp(at, zone).replace(tzinfo=UTC) for at in (since, until))
    if step_s := next((step for step in TICK_STEPS_S if until - since <= MOST_TICKS * step), None):
        numbers = range(int(first.timestamp() // step_s), int(last.timestamp() // step_s) + 1)
        moments = [datetime.fromtimestamp(number * step_s, UTC) for number in numbers]
    else:
        months = range(12 * first.year + first.month - 1, 12 * last.year + last.month)
        months = months[:: math.ceil(len(months) / MOST_TICKS)]
        moments = [datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in months]
    marks = []
    for moment in moments:
        percent = 100 * (moment.replace(tzinfo=zone).timestamp() - since) / (until - since)
        spelling = "%b %Y" if not step_s else "%H:%M" if moment.hour or moment.minute else "%-d %b"
        if 0 <= percent <= 98:
            marks.append(Mark(round(percent, 2), moment.strftime(spelling)))
    return marks
