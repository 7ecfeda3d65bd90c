"""A log as the plant needs it: inputs for every minute, and readings at the start of every stride."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import numpy as np

from controller.core import Array
from controller.core.snapshot import Readings
from controller.evidence.series import DerivedSeries
from controller.journal import History
from controller.schema import Site
from controller.schema.values import MINUTES_A_DAY
from models.logs import Log, Run
from simulators.forecasts import Forecasts
from simulators.plants import Plant
from simulators.weather import Weather, by_minute, clear_sky, local_clock

LEAST_STRIDE_MINUTES = 5
WHEN_UNLOGGED = {"outdoor_temperature": 15.0, "outdoor_humidity": 65.0, "battery_power": 0.0}
USUAL_CLEARNESS = 0.65
WEATHER_STANDS_S = 7200.0  # an outdoor station may report only hourly


class Strides(NamedTuple):
    """Each field has an entry for each stride."""

    readings: Readings  # as it began; NaN where unknown
    kw: Array  # metered as it began; NaN where unknown, or where the equipment had just changed
    weather: Weather  # [minute]
    working: Array  # [minute, bank]
    fresh: Array  # nothing is known of the stride before
    usable: Array  # the levels of the equipment are known, and so are the weather and load
    expected: Forecasts  # [minute] as a journal recorded them; empty without one


@dataclass(frozen=True)
class MinuteHistory:
    strides: Strides
    stride_minutes: int
    logged: frozenset[str]  # the points that the log has

    def __len__(self) -> int:
        return len(self.strides.fresh)

    @property
    def per_day(self) -> int:
        return max(1, MINUTES_A_DAY // self.stride_minutes)

    @property
    def days(self) -> float:
        return float(self.strides.usable.sum() * self.stride_minutes / MINUTES_A_DAY)

    def at(self, index: Array) -> Strides:
        strides: Strides = jax.tree.map(lambda field: field[index], self.strides)
        return strides

    def part(self, places: Array) -> "MinuteHistory":
        """Only these strides, in this order."""
        strides = self.at(places)
        jumps = np.diff(places, prepend=-2) != 1
        return replace(self, strides=strides._replace(fresh=strides.fresh | jumps))

    def later(self, values: Array, places: Array, strides: int) -> Array:
        """The values so many strides after each place, or before it: NaN where a gap comes between."""
        there, run = np.clip(places + strides, 0, len(self) - 1), np.cumsum(self.strides.fresh)
        return np.where((there == places + strides) & (run[there] == run[places]), values[there], np.nan)

    def whole_days(self) -> Array:
        """[day, stride] the places of the strides of each unbroken day, from local midnight."""
        minute = self.strides.weather.minute_of_week[:, 0] % MINUTES_A_DAY
        starts = np.flatnonzero(minute[: max(len(self) - self.per_day + 1, 0)] < self.stride_minutes)
        days = starts[:, None] + np.arange(self.per_day)
        epoch_minute = self.strides.weather.epoch_minute[:, 0]
        unbroken = epoch_minute[days[:, -1]] - epoch_minute[days[:, 0]] < MINUTES_A_DAY + 60
        return days[unbroken & (self.strides.usable[days].mean(axis=1) > 0.9)]

    def weather(self, index: Array) -> Weather:
        return Weather(*(field[index].ravel() for field in self.strides.weather))

    def expected(self, index: Array) -> Forecasts:
        """The recorded forecasts for the same minutes as `weather`."""
        return {name: values[index].ravel() for name, values in self.strides.expected.items()}


def history_of(plant: Plant, log: Log) -> MinuteHistory:
    step = round(log.step_s / 60)
    every = math.ceil(LEAST_STRIDE_MINUTES / step)
    runs = [_strides(plant, run, step, every) for run in priced(plant.site, log.runs)]
    strides = jax.tree.map(lambda *fields: np.concatenate(fields), *runs)
    return MinuteHistory(strides, step * every, frozenset({*log.runs[0].readings, *log.runs[0].levels}))


def priced(site: Site, runs: Sequence[Run]) -> Sequence[Run]:
    """Where a journal has no published price the tariff holds, as in the report's tables.

    Without a tariff the last price holds, and before a run's first the mean, so that all days cost alike.
    """
    if "price" not in runs[0].expected or "price" not in runs[0].readings:
        return runs
    mean = np.nanmean(np.concatenate([run.readings["price"] for run in runs]))

    def prices(run: Run) -> Array:
        published, none = run.readings["price"], np.zeros(len(run.time_s))
        if site.tariff:
            return DerivedSeries(site, History(run.time_s, none, none, none, run.readings, {}, {})).price
        return np.where(np.isfinite(published).cumsum(), published, mean)

    return [replace(run, readings=run.readings | {"price": prices(run)}) for run in runs]


def _strides(plant: Plant, run: Run, step: int, every: int) -> Strides:
    count, stride = math.ceil(len(run.time_s) / every), step * every
    unknown = np.full(len(run.time_s), np.nan)
    mean_levels = np.column_stack(list(_mean_levels(plant, run)))
    working = _by_minute(mean_levels, run.time_s, step)
    working = np.pad(working, ((0, count * stride - len(working)), (0, 0)), "edge").reshape(count, stride, -1)
    usable = np.isfinite(working).all(axis=(1, 2)) & _weather_known(run)[::every]
    steady = np.append(False, (mean_levels[1:] == mean_levels[:-1]).all(axis=1))
    # A meter read in the minute of a start shows the start, not the level.
    steady &= np.append(False, steady[:-1]) | (step > 1)
    step_of_minute = np.minimum(np.arange(count * stride) // step, len(run.time_s) - 1).reshape(count, stride)
    return Strides(
        Readings(*(run.readings.get(name, unknown)[::every] for name in Readings._fields)),
        np.where(steady, run.readings.get("hvac_power", unknown), np.nan)[::every],
        Weather(*(field.reshape(count, stride) for field in _weather(plant, run, count * stride))),
        np.nan_to_num(working).astype(np.int32),
        np.append(True, ~usable[:-1]),
        usable,
        {name: values[step_of_minute] for name, values in run.expected.items()},
    )


def _mean_levels(plant: Plant, run: Run) -> Iterator[Array]:
    """For each bank, what worked during each step. An actuator that is not in the log is taken to be off."""
    for bank in plant.equipment.banks:
        level = np.zeros(len(run.time_s))
        for unit in bank.units:
            if bank.actuator.setpoints:
                level += run.readings.get(f"{unit}.running", 0) * (bank.actuator.level_count - 1)
            elif unit in run.duty:
                level += run.duty[unit] @ np.arange(bank.actuator.level_count)
        yield level


def _by_minute(mean_levels: Array, time_s: Array, step: int) -> Array:
    levels = np.repeat(mean_levels, step, axis=0)
    changed_s = time_s[1:][np.nansum(np.abs(np.diff(mean_levels, axis=0)), axis=1) > 0]
    by_the_clock = (np.round(changed_s / 60) % 15 == 0).sum() >= 0.9 * len(changed_s)
    if not (by_the_clock or np.nansum(mean_levels % 1)):
        # These are instant samples of a controller that acts at any time: on average, halfway between two.
        early = (step - 1) // 2
        return np.pad(levels[early:], ((0, early), (0, 0)), "edge")
    so_far = np.floor(np.nancumsum(levels, axis=0) + 0.5)
    return np.where(np.isnan(levels), np.nan, np.diff(so_far, axis=0, prepend=0))


def _weather_known(run: Run) -> Array:
    logged = [
        run.readings[name]
        for name in (*WHEN_UNLOGGED, "outdoor_pm25", "outdoor_pm10")
        if name in run.readings
    ]
    known_at = np.where(np.isfinite([run.time_s, *logged]), run.time_s, -np.inf)
    return run.time_s - np.maximum.accumulate(known_at, axis=1).min(axis=0) <= WEATHER_STANDS_S


def _weather(plant: Plant, run: Run, minutes: int) -> Weather:
    zone = plant.site.site.timezone
    time_s = np.round(run.time_s / 60) * 60
    time_s = np.append(time_s, max(time_s[0] + 60 * minutes, time_s[-1] + 60))
    known = {name: values for name, values in run.readings.items() if np.isfinite(values).any()}
    columns = {name: np.full(len(time_s), value) for name, value in WHEN_UNLOGGED.items()}
    columns["solar"] = USUAL_CLEARNESS * clear_sky(*local_clock((time_s // 60).astype(int), zone))
    columns |= {name: np.append(values, np.nan) for name, values in known.items()}
    return by_minute(time_s, columns, zone).at(slice(minutes))
