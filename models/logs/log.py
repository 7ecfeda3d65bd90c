"""Trend logs and journals as `fit` takes them: on an even grid of time, in unbroken runs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from controller.core import Array
from controller.errors import Refused
from controller.schema import Site
from models.logs.columns import MODULES
from models.logs.expected import expected_at, expected_notes
from models.logs.gather import ALWAYS, Gathered, Paths, point_names, when
from models.logs.quantities import SENSORS, SUMMARIES
from models.logs.series import FINEST_S, LATE, Series
from models.logs.sheet import counted

OF_THE_ROOM = ("room_temperature", "room_humidity", "pm25", "pm10", "co2")
SLACK = 0.05  # of a step: a logger's stamps wander by this much
SILENCE_S = 3600.0  # with nothing at all logged for longer, the logger was off
ROUND_STEPS_S = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180]) * 60.0
STEPS_AT_ONCE = 2**14


@dataclass(frozen=True)
class Run:
    """A stretch of a log with no gap in it. NaN is unknown, and a point that the log lacks is absent."""

    time_s: Array  # [n] seconds since 1970, a step apart
    readings: dict[str, Array]  # [n] at `time_s`
    levels: dict[str, Array]  # [n] of each actuator, at `time_s`
    duty: dict[str, Array]  # [n, level] the share of the step after `time_s` spent at each level
    expected: dict[str, Array] = field(default_factory=dict)  # [n] journalled forecasts for `time_s`


@dataclass(frozen=True)
class Log:
    step_s: float
    runs: tuple[Run, ...]  # in order of time
    notes: tuple[str, ...]  # what was read, what was dropped, and why


def read_log(
    site: Site, paths: Paths, step_s: float | None = None, needs: Collection[str] = (), period: Array = ALWAYS
) -> Log:
    """On steps of whole minutes, by default the log's own. A journal is read only within `period`."""
    found = Gathered(site, paths, point_names(site), [*site.sensors, *site.actuators, *needs], period)
    found.require(needs)
    leading = [x for x in OF_THE_ROOM if x in found.points] or [x for x in found.points if x in SENSORS]
    series = [one for name in leading for one in found.points[name]]
    step_s = step_s or _own_step_s(series)
    if all(one.held for one in series):  # a steady room is not a silent logger
        series = [one for parts in found.points.values() for one in parts]
    time_s, silences = _grid(series, step_s)
    del series
    whole = Run(time_s, {}, {}, {}, expected_at(site, found.journals, time_s))
    if not (runs := _lay_out(site, found.points, leading, whole, silences, step_s) if len(time_s) else ()):
        raise Refused(f"{found.files}: the log is too short or too broken for a step of {step_s / 60:g} min")
    missing = [f"not in the log: {', '.join(found.missing)}"] if found.missing else []
    notes = *found.notes, *missing, *expected_notes(whole.expected), *_coverage(site, runs, step_s)
    return Log(step_s, runs, notes)


def _own_step_s(series: Sequence[Series]) -> float:
    """The interval of the most often sampled."""
    sampled = (one.interval_s[np.isfinite(one.interval_s)] for one in series)
    usual = min((np.median(intervals) for intervals in sampled if len(intervals)), default=5 * FINEST_S)
    nearest = ROUND_STEPS_S[abs(ROUND_STEPS_S - usual).argmin()]
    return float(nearest if abs(nearest - usual) < SLACK * usual else round(usual / 60) * 60)


def _grid(leading: Sequence[Series], step_s: float) -> tuple[Array, Array]:
    """The steps at which the logger was on, in phase with its stamps; and when each silence began."""
    stamps = {id(one.interval_s): one for one in leading}.values()  # full columns share theirs
    at, interval_s = map(np.concatenate, zip(*((one.at, one.interval_s) for one in stamps), strict=True))
    at, interval_s = at[order := np.argsort(at, kind="stable")], interval_s[order]
    reach = np.maximum(np.where(np.isinf(interval_s), 0, LATE * interval_s), SILENCE_S)
    last, grids = np.flatnonzero(np.append(at[1:], np.inf) > np.maximum.accumulate(at + reach)), []
    for stretch in np.split(at, last[:-1] + 1):
        phase = 60.0 * np.bincount(np.round(stretch / 60).astype(np.int64) % round(step_s / 60)).argmax()
        since, until = (stretch[[0, -1]] - phase) / step_s
        grids.append(phase + step_s * np.arange(np.ceil(since - SLACK), np.floor(until + SLACK) + 1))
    return np.concatenate(grids), at[last] + step_s


def _lay_out(
    site: Site,
    points: dict[str, list[Series]],
    leading: list[str],
    whole: Run,
    silences: Array,
    step_s: float,
) -> tuple[Run, ...]:
    """A run lasts while some `leading` sensor is known. Each of `points` is let go once it is in `whole`."""
    time_s, wander_s = whole.time_s, SLACK * step_s / 5

    def put(table: dict[str, Array], name: str, values: Array, kind: type = float) -> None:
        """One file may have each module, and another their summary."""
        if name not in table:
            table[name] = np.full((len(time_s), *values.shape[1:]), np.nan, kind)
        np.copyto(table[name][start : start + len(at)], values, where=~np.isnan(values))

    for name in list(points):
        series = [one.ended_at(silences) for one in points.pop(name)]
        for start in range(0, len(time_s), STEPS_AT_ONCE):
            at = time_s[start : start + STEPS_AT_ONCE]
            ends = (np.searchsorted(one.at, [at[0], at[-1] + step_s]) for one in series)
            parts = [one[max(i - 1, 0) : j + 2] for one, (i, j) in zip(series, ends, strict=True)]
            if name in site.actuators:
                seconds = parts[0].seconds_at(site.actuators[name].level_count, at, at + step_s)
                known_s = seconds.sum(axis=0)
                duty = seconds / np.where(known_s >= (1 - 2 * SLACK) * step_s, known_s, np.nan)
                put(whole.duty, name, duty.T, np.float32)
                put(whole.levels, name, np.round(parts[0].standing(at + wander_s)), np.float32)
            elif name == "price" or name not in SENSORS:
                put(whole.readings, name, parts[0].standing(at + wander_s))
            else:
                each = np.array([part.reading(at, wander_s) for part in parts])
                with np.errstate(invalid="ignore"):
                    mean = each[0] if len(each) == 1 else np.nansum(each, 0) / np.isfinite(each).sum(0)
                three = (np.fmax.reduce(each), np.fmin.reduce(each), mean) if name == MODULES else (mean,)
                for title, values in zip(SUMMARIES if name == MODULES else [name], three, strict=True):
                    put(whole.readings, title, values)

    names = ["mean_module" if name == MODULES else name for name in leading]
    known: Array = np.flatnonzero(np.any([np.isfinite(whole.readings[name]) for name in names], axis=0))
    breaks = np.flatnonzero(np.diff(time_s[known]) > LATE * step_s) + 1
    stretches = [slice(rows[0], rows[-1] + 1) for rows in np.split(known, breaks) if len(rows)]
    tables = whole.readings, whole.levels, whole.duty, whole.expected
    return tuple(Run(time_s[i], *({name: x[i] for name, x in t.items()} for t in tables)) for i in stretches)


def _coverage(site: Site, runs: tuple[Run, ...], step_s: float) -> Iterator[str]:
    steps = sum(len(run.time_s) for run in runs)
    hint = "if it is logged only on change, set `on_change = true`"
    for name in (*runs[0].readings, *runs[0].levels):
        if (unknown := sum(np.isnan((run.readings | run.levels)[name]).sum() for run in runs) / steps) > 0.2:
            yield f"{name} is unknown {unknown:.0%} of the time; {hint} for its column"
    span = f"from {when(site, runs[0].time_s[0])} to {when(site, runs[-1].time_s[-1])}"
    gaps = counted(len(runs) - 1, "gap")
    yield f"read {steps * step_s / 86400:.1f} days at {step_s / 60:g} min, {span}, with {gaps}"
