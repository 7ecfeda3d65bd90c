"""The logged days again, under other controllers, in every plant that the log cannot rule out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import jax
import numpy as np

from controller.core import Array
from controller.evidence.saving import MOST_DAYS, Range
from controller.schema.values import MINUTES_A_DAY
from models.export import Network
from models.fit.history import Strides
from models.fit.observer import run_observer
from models.fit.room import FittedRoom
from models.fit.unknowns import Guess
from models.rollout import Rollout, at, stacked
from simulators.forecasts import forecast
from simulators.kpi import Kpis

DEVIATIONS = 2.0  # either way, so that a range holds 19 times in 20 if nothing else is wrong
TRIMMED_DEVIATION = 0.84  # of 16 normal numbers, once the highest and the lowest are drawn in to the next
OUTLOOK_DAYS = 28
MOST_STREAK = 0.6


@dataclass(frozen=True)
class Replay:
    """`plant` runs over the ensemble, the best fit first."""

    logged_kw: Array  # [plant]
    logged_costs: Array  # [plant, day] of an hour
    logged_means: dict[str, float]  # as the sensors read them
    power_error: float  # the share by which the best fit misses the meter, from one mode to another
    scores: list[list[Kpis]]  # [controller][plant]
    costs: list[Array]  # [controller][plant, day]

    @property
    def days(self) -> int:
        return int(self.logged_costs.shape[1])

    @property
    def logged_exposure(self) -> float | None:
        dust = [self.logged_means[name] for name in ("pm25", "pm10") if name in self.logged_means]
        return sum(dust) if dust else None

    def of(self, *controllers: int) -> "Replay":
        scores, costs = [self.scores[i] for i in controllers], [self.costs[i] for i in controllers]
        return replace(self, scores=scores, costs=costs)

    def saving(self, controller: int) -> Range:
        """Against the logged controller, on those same days. No one plant can move it."""
        return self._range(controller, other_days=False)

    def outlook(self, controller: int) -> Range:
        """For any four weeks of the same season, which have their own mix of hard and easy days."""
        return self._range(controller, other_days=True)

    def _range(self, controller: int, other_days: bool) -> Range:
        scale = np.maximum(abs(self.logged_costs.mean(axis=1, keepdims=True)), 1e-9)  # prices can be negative
        old, saved = self.logged_costs / scale, (self.logged_costs - self.costs[controller]) / scale
        each = np.sort(saved.mean(axis=1))
        best, inner = float(np.median(each)), each[1:-1] if len(each) > 3 else each
        old, saved = np.median([old, saved], axis=1)
        # What a day's logged cost does not explain of its saving is chance, such as gusts and stored heat.
        line = np.column_stack([old, np.ones(self.days)])
        chance = saved - line @ np.linalg.lstsq(line, saved)[0]
        deviations = [
            each.clip(inner[0], inner[-1]).std() / TRIMMED_DEVIATION,
            self.power_error * (1 - best),
            np.sqrt(chance @ chance / max(self.days - 2, 1) / self.days),
            other_days * _scatter(saved - best * old) * np.sqrt(1 / self.days + 1 / OUTLOOK_DAYS),
        ]
        half = DEVIATIONS * np.linalg.norm(deviations)
        return Range(low=100 * (best - half), best=100 * best, high=100 * min(best + half, max(best, 1)))

    def means(self, controller: int) -> dict[str, tuple[float, float]]:
        """What a saving is paid for with, by sensor: as logged, and under this controller."""
        fields = {"module_temperatures": "module_c", "pm25": "pm25", "pm10": "pm10"}
        return {
            name: (logged, float(np.median([getattr(s, fields[name]) for s in self.scores[controller]])))
            for name, logged in self.logged_means.items()
        }

    def side_effects(self, controller: int) -> Iterator[str]:
        score = self.scores[controller][0]
        if self.logged_exposure is not None:
            yield (
                f"Dust (mean PM2.5 + PM10) would be {score.exposure:.0f} µg/m³, against "
                f"{self.logged_exposure:.0f} in the log. Raise objective.dust_weight to train for less."
            )


def spread_days(days: Array) -> Array:
    """At most `MOST_DAYS` of them, in weeks."""
    if len(days) <= MOST_DAYS:
        return days
    weeks = np.linspace(0, len(days) // 7 - 1, MOST_DAYS // 7).round()
    return days[np.isin(np.arange(len(days)) // 7, weeks)]


def replay(room: FittedRoom, days: Array, networks: Sequence[Network | None]) -> Replay:
    """`days` are some of the whole days of the history. In `networks`, None stands for `rules`."""
    days, rollout = spread_days(days), Rollout(room.plant)
    strides = room.history.part(days.ravel()).strides

    def by_day(values: Array) -> Array:
        return np.transpose([np.nanmean(day, axis=1) for day in np.array_split(values, len(days), axis=1)])

    # The logged controller's power comes from the plant too, so that an error in the plant's cancels.
    guesses = stacked([Guess(params, room.fit.best.gains) for params in room.fit.ensemble])
    estimates = jax.jit(jax.vmap(partial(run_observer, room.plant), (0, None)))(guesses, strides)
    kw = np.where(strides.usable, np.asarray(estimates.mean_kw, float), np.nan)
    served = rollout.kpi.in_service[strides.weather.minute_of_week[:, 0]]
    read = {"module_temperatures": strides.readings.mean_module}
    read |= {name: getattr(strides.readings, name)[served] for name in ("pm25", "pm10")}

    proposers = [rollout.by_network(network) if network else rollout.by_rules for network in networks]
    # The first day is run twice. The first time does not count, and only brings the room to its usual state.
    run, settling = np.vstack([days[:1], days]), MINUTES_A_DAY // rollout.period
    weather = room.history.weather(run)
    told = forecast(weather, room.plant.site.forecasts, seed=0, recorded=room.history.expected(run))
    tallies = [
        [at(tally, slice(settling, None)) for tally in each]
        for each in rollout.tallies(proposers, weather, room.fit.ensemble, forecasts=told)
    ]
    return Replay(
        logged_kw=np.nanmean(kw, axis=1),
        logged_costs=by_day(kw * rollout.kpi.price(np, strides.weather).mean(axis=1)),
        logged_means={name: float(np.nanmean(x)) for name, x in read.items() if np.isfinite(x).any()},
        power_error=_power_error(strides, np.asarray(estimates.errors["kw"][0], float)),
        scores=[list(map(rollout.kpi.total, each)) for each in tallies],
        costs=[by_day(np.array([t.cost / t.minutes for t in each], float)) for each in tallies],
    )


def _scatter(daily: Array) -> float:
    """The standard deviation of one day, raised for as much as each day resembles the one before."""
    off = daily - daily.mean()
    streak = np.clip(off[1:] @ off[:-1] / (off @ off + 1e-18), 0, MOST_STREAK)
    return float(np.sqrt(off @ off / max(len(off) - 1, 1) * (1 + streak) / (1 - streak)))


def _power_error(strides: Strides, errors_kw: Array) -> float:
    """A controller that prefers other modes meets the plant's error in those, which does not cancel."""
    if not (read := np.flatnonzero(errors_kw)).size:
        return 0.0
    modes = np.unique(strides.working[read - 1, -1], axis=0, return_inverse=True)[1]
    typical_kw = np.array([np.median(errors_kw[read][modes == mode]) for mode in range(modes.max() + 1)])
    return float(np.sqrt(np.mean(typical_kw[modes] ** 2)) / max(strides.kw[read].mean(), 1e-9))
