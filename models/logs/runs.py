"""Series laid on an even grid of time, in unbroken runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from controller.core import Array
from controller.site import Site
from models.logs.columns import MODULES
from models.logs.series import FINEST_S, LATE, UNTIL_NEXT, Series

SLACK = 0.05  # of a step: a logger's stamps wander by this much
SILENCE_S = 3600.0  # with nothing at all logged for longer, the logger was off
ROUND_STEPS_S = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180]) * 60.0
Points = Mapping[str, Sequence[Series]]


@dataclass(frozen=True)
class Run:
    """A stretch of a log with no gap in it. NaN is unknown, and a point that the log lacks is absent."""

    time_s: Array  # [n] seconds since 1970, a step apart
    readings: dict[str, Array]  # [n] at `time_s`
    levels: dict[str, Array]  # [n] of each actuator, at `time_s`
    duty: dict[str, Array]  # [n, level] the share of the step after `time_s` spent at each level


def own_step_s(series: Sequence[Series]) -> float:
    """The interval of the most often sampled."""
    sampled = (one.interval_s[one.interval_s < UNTIL_NEXT] for one in series)
    usual = min((np.median(intervals) for intervals in sampled if len(intervals)), default=5 * FINEST_S)
    nearest = ROUND_STEPS_S[abs(ROUND_STEPS_S - usual).argmin()]
    return float(nearest if abs(nearest - usual) < SLACK * usual else round(usual / 60) * 60)


def lay_out(site: Site, points: Points, leading: Sequence[str], step_s: float) -> tuple[Run, ...]:
    """A run lasts while some `leading` sensor is known."""
    time_s, silences = _grid([one for name in leading for one in points[name]], step_s)
    if not len(time_s):
        return ()
    readings: dict[str, Array] = {}
    levels: dict[str, Array] = {}
    duty, wander_s = {}, SLACK * step_s / 5
    for name, parts in points.items():
        parts = [part.ended_at(silences) for part in parts]
        if name in site.actuators:
            levels[name] = np.round(parts[0].standing(time_s + wander_s))
            duty[name] = _duty(parts[0], site.actuators[name].level_count, time_s, step_s)
        elif name.endswith(".running"):
            readings[name] = parts[0].standing(time_s + wander_s)
        else:
            summary = _summary(name, np.array([part.reading(time_s, wander_s) for part in parts]))
            # One file may have each module, and another their summary.
            readings |= {key: np.where(np.isnan(x), readings.get(key, x), x) for key, x in summary.items()}

    names = ["mean_module" if name == MODULES else name for name in leading]
    known: Array = np.flatnonzero(np.any([np.isfinite(readings[name]) for name in names], axis=0))
    breaks = np.flatnonzero(np.diff(time_s[known]) > LATE * step_s) + 1
    stretches = (slice(rows.min(), rows.max() + 1) for rows in np.split(known, breaks) if len(rows))
    return tuple(
        Run(time_s[rows], *({name: x[rows] for name, x in kind.items()} for kind in (readings, levels, duty)))
        for rows in stretches
    )


def _grid(leading: Sequence[Series], step_s: float) -> tuple[Array, Array]:
    """The steps at which the logger was on, in phase with its stamps; and when each silence began."""
    at = np.concatenate([one.at for one in leading])
    order = np.argsort(at, kind="stable")
    at, interval_s = at[order], np.concatenate([one.interval_s for one in leading])[order]
    reach = np.maximum(np.where(interval_s == UNTIL_NEXT, 0, LATE * interval_s), SILENCE_S)
    last = np.flatnonzero(np.append(at[1:], np.inf) > np.maximum.accumulate(at + reach))
    first = np.append(0, last[:-1] + 1)
    grids = []
    for start, end in zip(first.tolist(), last.tolist(), strict=True):
        minutes = np.round(at[start : end + 1] / 60).astype(np.int64) % round(step_s / 60)
        phase = 60.0 * np.bincount(minutes).argmax()
        since, until = (at[start] - phase) / step_s, (at[end] - phase) / step_s
        grids.append(phase + step_s * np.arange(np.ceil(since - SLACK), np.floor(until + SLACK) + 1))
    return np.concatenate(grids), at[last] + step_s


def _summary(name: str, each: Array) -> dict[str, Array]:
    with np.errstate(invalid="ignore"):
        mean = each[0] if len(each) == 1 else np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
    if name != MODULES:
        return {name: mean}
    return {
        "hottest_module": np.fmax.reduce(each),
        "coldest_module": np.fmin.reduce(each),
        "mean_module": mean,
    }


def _duty(levels: Series, count: int, time_s: Array, step_s: float) -> Array:
    """A logged mean between two levels, such as 1.4, is time shared between those two."""
    shares = (np.fmax(1 - abs(levels.values - level), 0) for level in range(count))
    seconds = np.column_stack([levels.integral(share, time_s, time_s + step_s) for share in shares])
    known_s = seconds.sum(axis=1, keepdims=True)
    return seconds / np.where(known_s >= (1 - 2 * SLACK) * step_s, known_s, np.nan)
