"""Closed-loop scoring. Limits are judged each minute on the plant's true state, never on its sensors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from controller import Controller
from controller.core import Array, Namespace
from controller.core.limits import LimitTable
from controller.core.snapshot import Readings
from controller.core.timetable import prices
from simulators.baselines import Baseline
from simulators.plants import NOISES, STEP_S, Plant, Sizes, State
from simulators.weather import Weather

KW_PER_EXPOSURE = 2.0  # what 1 µg/m³ of PM2.5 + PM10 is worth when stations are compared
LIMIT_OF_ROW = {
    **dict.fromkeys(("too warm", "too cold"), "temperature"),
    **dict.fromkeys(("too humid", "too dry"), "humidity"),
    **dict.fromkeys(("PM2.5", "PM10"), "dust"),
}


class Tally(NamedTuple):
    """Sums over the minutes so far."""

    minutes: Array
    kw: Array
    cost: Array  # kW times the price
    outside: Array  # [limit], in the order of `Judge.limits`
    pm25: Array
    pm10: Array
    starts: Array  # of compressors
    early_starts: Array  # of anything, inside its `min_off`
    overridden: Array
    off_s: Array  # [step] since it last worked; not a sum


@dataclass(frozen=True)
class Score:
    days: float
    mean_kw: float
    mean_cost: float  # of an hour; without a tariff it equals `mean_kw`
    outside: dict[str, float]  # for each limit, the share of the time
    pm25: float
    pm10: float
    starts_a_day: float
    early_starts: int
    overridden: float  # the share of the time

    @property
    def exposure(self) -> float:
        return self.pm25 + self.pm10

    def kw_at(self, exposure: float) -> float:
        """Mean power, had the controller been held to this dust exposure."""
        return self.mean_kw + KW_PER_EXPOSURE * (self.exposure - exposure)


class Judge:
    def __init__(self, plant: Plant) -> None:
        self._equipment = equipment = plant.equipment
        self._table, self._price = LimitTable(plant.site, equipment), prices(plant.site)
        of_row = [LIMIT_OF_ROW.get(row.name, row.name) for row in self._table.rows]
        self.limits = tuple(dict.fromkeys(of_row))
        self._rows = np.array(self.limits)[:, None] == np.array(of_row)  # [limit, row]
        self._dusty = plant.site.site.kind == "station"
        self._min_off_s = equipment.per_step(lambda unit: unit.min_off)
        self._compressors = plant.per_step(
            lambda bank, level: (
                (bank.actuator.role == "cooling")
                * (len(bank.units) * (level == 1) if bank.actuator.setpoints else level > 0)
            )
        )

    def first_tally(self) -> Tally:
        zero, off_s = np.float64(0), 86400.0 * (self._equipment.step_level > 0)
        return Tally(zero, zero, zero, np.zeros(len(self.limits)), zero, zero, zero, zero, zero, off_s)

    def count(
        self,
        xp: Namespace,
        last: Tally,
        state: State,
        true: Readings,
        now: Weather,
        overridden: Array = False,
    ) -> Tally:
        """Add a minute. `state` and `true` are as it ends."""
        on = state.working[self._equipment.step_bank] >= self._equipment.step_level
        started = on & (last.off_s > 0)
        return Tally(
            last.minutes + 1,
            last.kw + state.kw,
            last.cost + state.kw * xp.asarray(self._price)[now.minute_of_week],
            last.outside + (self._rows & (self._table.excess(xp, true)[0] > 0)).any(axis=1),
            last.pm25 + (true.pm25 if self._dusty else 0),
            last.pm10 + (true.pm10 if self._dusty else 0),
            last.starts + (started * self._compressors).sum(),
            last.early_starts + (started & (last.off_s < self._min_off_s)).sum(),
            last.overridden + overridden,
            (last.off_s + STEP_S) * ~on,
        )

    def score(self, tally: Tally) -> Score:
        """Tallies with leading axes, from runs side by side, are pooled."""
        minutes = float(np.sum(np.asarray(tally.minutes, float)))
        mean = Tally(*(float(np.sum(np.asarray(field, float))) / minutes for field in tally))
        outside = np.asarray(tally.outside, float).reshape(-1, len(self.limits)).sum(axis=0) / minutes
        return Score(
            days=minutes / 1440,
            mean_kw=mean.kw,
            mean_cost=mean.cost,
            outside=dict(zip(self.limits, outside.tolist(), strict=True)),
            pm25=mean.pm25,
            pm10=mean.pm10,
            starts_a_day=mean.starts * 1440,
            early_starts=round(mean.early_starts * minutes),
            overridden=mean.overridden,
        )


# From the minute's weather, the plant's state and its readings: a level for each bank, and "overridden?"
Control: TypeAlias = Callable[[Weather, State, Readings], tuple[Array, bool]]


def by_baseline(baseline: Baseline) -> Control:
    latches = baseline.first_latches()

    def control(now: Weather, state: State, sensed: Readings) -> tuple[Array, bool]:
        nonlocal latches
        latches, levels = baseline.step(np, latches, sensed, now.minute_of_week)
        return levels, False

    return control


def by_controller(
    plant: Plant, controller: Controller, propose: Callable[[Weather], Mapping[str, Any]] | None = None
) -> Control:
    """Through `Controller.step`, with `propose` standing in for the site's policy."""

    def control(now: Weather, state: State, sensed: Readings) -> tuple[Array, bool]:
        decision = controller.step(
            now.time,
            plant.sensors(state, sensed),
            propose=propose(now) if propose else None,
            compressors=plant.compressors(state),
        )
        levels = plant.equipment.bank_levels(decision.levels)
        return np.array(levels), levels != plant.equipment.bank_levels(decision.proposed)

    return control


class Minute(NamedTuple):
    now: Weather
    sensed: Readings  # as it began
    levels: Array
    overridden: bool
    state: State  # as it ended
    true: Readings


def closed_loop(
    plant: Plant, weather: Weather, control: Control, sizes: Sizes | None = None, seed: int = 0
) -> Iterator[Minute]:
    sizes, rng = sizes or plant.sizes, np.random.default_rng(seed)
    equipment, state = plant.equipment, plant.first_state(np, sizes, weather.at(0))
    for now in weather.each_minute():
        noise = rng.standard_normal(NOISES)
        sensed = plant.sense(np, plant.truth(np, sizes, state, now), noise)
        levels, overridden = control(now, state, sensed)
        if not equipment.valid[levels @ equipment.strides]:
            raise ValueError(f"{equipment.unit_levels(levels)} runs equipment without what it `needs`")
        state = plant.step(np, sizes, state, levels, now, noise)
        yield Minute(now, sensed, levels, overridden, state, plant.truth(np, sizes, state, now))


def score(
    plant: Plant, weather: Weather, control: Control, sizes: Sizes | None = None, seed: int = 0
) -> Score:
    judge = Judge(plant)
    tally = judge.first_tally()
    for minute in closed_loop(plant, weather, control, sizes, seed):
        tally = judge.count(np, tally, minute.state, minute.true, minute.now, minute.overridden)
    return judge.score(tally)
