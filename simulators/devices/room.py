"""The simulated room behind the devices: a plant, its weather, and its score so far."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from controller.site import Site
from simulators.kpi import KpiCalculator, Kpis
from simulators.plants import NOISES, Parameters, plant_for
from simulators.weather import Weather, generate, with_holidays

DAYS_AT_A_TIME = 28


class Room:
    def __init__(self, site: Site, weather: Iterator[Weather], params: Parameters | None, seed: int) -> None:
        self.plant = plant = plant_for(site)
        self._weather, self._params, self._rng = weather, params or plant.params, np.random.default_rng(seed)
        self._kpi = KpiCalculator(plant)
        self.tally = self._kpi.first_tally()
        self.now = next(weather)
        self.state = plant.first_state(np, self._params, self.now)
        self._noise = self._rng.standard_normal(NOISES)
        self._meter_kw = 0.0
        self._levels: Mapping[str, int] = {}
        self._sense()

    def pass_minute(self, levels: Mapping[str, int], stalled: Collection[str] = ()) -> None:
        """`stalled` units on a setpoint do not start their compressors."""
        plant, state, self._levels = self.plant, self.state, dict(levels)
        if stalled:
            turns = [
                not (bank.actuator.setpoints and {*bank.units} & {*stalled}) for bank in plant.equipment.banks
            ]
            state = state._replace(working=state.working * turns, idle_s=state.idle_s * turns)
        banks = np.array(plant.equipment.bank_levels(levels))
        self.state, self.tally = self._kpi.step(
            np, self._params, state, self.tally, banks, self.now, self._noise
        )
        self._meter_kw = self.state.kw + self._unevenness_kw(levels)
        self.now = next(self._weather, self.now)
        self._noise = self._rng.standard_normal(NOISES)
        self._sense()

    def ahead(self, minutes: int) -> list[Weather]:
        """From the present minute on, for as long as the weather lasts."""
        self._weather, coming = itertools.tee(self._weather)
        return [self.now, *itertools.islice(coming, minutes - 1)]

    def meter(self, levels: Mapping[str, int]) -> None:
        """Read the power now. Otherwise the meter shows the last minute's mean."""
        plant, banks = self.plant, np.array(self.plant.equipment.bank_levels(levels))
        working = np.where(plant.on_setpoint, self.state.working, banks)
        steady = self.state._replace(working=working)
        kw = plant.advance(np, self._params, steady, working, self.now, self._noise)[1]
        self._meter_kw = kw + self._unevenness_kw(levels)

    def _unevenness_kw(self, levels: Mapping[str, int]) -> float:
        """The plant spreads a group's level evenly. Units that are not spread so draw this much more."""
        groups = (
            bank for bank in self.plant.equipment.banks if bank.units[1:] and not bank.actuator.setpoints
        )
        return sum(
            sum(bank.actuator.kw[levels[unit]] for unit in bank.units)
            - bank.kw(sum(levels[unit] for unit in bank.units))
            for bank in groups
        )

    def disturb(self, **room: float) -> None:
        self.state = self.state._replace(room=self.state.room._replace(**room))
        self._sense()

    def readings(self) -> dict[str, Any]:
        return self.plant.sensors(self.state._replace(kw=self._meter_kw), self.sensed)

    def score(self) -> Kpis:
        return self._kpi.total(self.tally)

    def _sense(self) -> None:
        self.truth = self.plant.truth(np, self._params, self.state, self.now)
        self.sensed = self.plant.read(np, self._params, self.state, self.now, self._noise)
        self.compressors = self.plant.compressors(self.state, self._levels)


def endless_weather(site: Site, start: datetime, seed: int) -> Iterator[Weather]:
    for spell in itertools.count():
        begins = start + timedelta(days=spell * DAYS_AT_A_TIME)
        yield from with_holidays(generate(begins, DAYS_AT_A_TIME, seed + spell), site).each_minute()
