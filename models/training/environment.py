"""The training environment: many plants in much weather, behind the supervisor, and the reward."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from controller.core import Array
from controller.core.snapshot import Readings
from controller.policies.drift import nameplate_kw
from controller.schema.values import MINUTES_A_DAY
from models.export import Network
from models.learners.network import Layers
from models.rollout import LoopState, Minutes, Proposal, Proposer, Rollout, at, stacked
from models.training.scenarios import Scenarios
from simulators.forecasts import Forecasts, ahead_of, forecast
from simulators.kpi import Tally
from simulators.plants import NOISES, Parameters, Plant
from simulators.weather import Weather

# Penalties, in multiples of what the room usually costs to run for the same time.
OUTSIDE = {"temperature": 3.0, "humidity": 4.0, "dust": 1.0}
OUTSIDE_ANY_OTHER, SUSPENDED = 10.0, 0.3
WRONG_FORECASTS = 0.06  # of the days

# These would tie a policy to one hemisphere, to how one room's modules differ, or to its sensors' noise.
UNTRUSTED = (
    *("season_", "hottest_module", "coldest_module", "trend:", "ahead:battery_power"),
    *("near:hottest module", "near:coldest module", "near:dew point"),
)
NOISE_MINUTES = 100_003  # a prime, so that the same noise does not return at the same hour
SURVEY_ROOMS, SURVEY_DAYS = 256, 2
MOST_TRAITS = 16


class Arrays(NamedTuple):
    """The large arrays. They are arguments of compiled code, which would otherwise copy them into itself."""

    weather: Weather  # every stretch, end to end
    forecasts: Forecasts
    noise: Array
    params: Parameters  # each field [plant, ...]
    traits: Array  # [plant, trait] the few ways in which the plants differ most


class Episode(NamedTuple):
    """One of the plants, at one of the weather's minutes."""

    plant: Array
    minute: Array
    room: LoopState
    tally: Tally  # of the last decision


class Watched(NamedTuple):
    """[room, decision] as each ended."""

    named: dict[str, Array]
    tally: Tally
    state: Array
    nameplate_kw: Array


class SiteEnvironment:
    def __init__(self, plant: Plant, scenarios: Scenarios) -> None:
        self.seed = seed = scenarios.seed
        self.rollout = Rollout(plant)
        self.book, self.kpi = self.rollout.book, self.rollout.kpi
        self.decisions_a_day = max(1, MINUTES_A_DAY // self.rollout.period)
        joined: Weather = jax.tree.map(_end_to_end, *scenarios.weather)
        recorded = jax.tree.map(_end_to_end, *scenarios.recorded or [{}])
        told = forecast(joined, scenarios.forecasts, seed, WRONG_FORECASTS, scenarios.absent, recorded)
        noise = np.random.default_rng(seed).standard_normal((NOISE_MINUTES, NOISES))
        arrays = Arrays(joined, told, noise, stacked(scenarios.plants), _traits(scenarios.plants))
        self.arrays: Arrays = jax.tree.map(jnp.asarray, arrays)
        self._price = float(abs(self.kpi.price(np, joined)).mean())
        self.most_load_kw = max(float(abs(joined.battery_power).max()), 1.0)
        self._survey()

    def reset(self, arrays: Arrays, key: Array) -> Episode:
        counts = jnp.array([len(arrays.traits), arrays.weather.minutes])
        plant, minute = jax.random.randint(key, (2,), 0, counts)
        room = self.rollout.start(at(arrays.params, plant), _minutes(arrays, minute))
        return Episode(plant, minute, room, self.rollout.no_tally())

    def step(self, arrays: Arrays, episode: Episode, mode: Array) -> tuple[Episode, Array]:
        """Propose a mode. The reward is about 0 for doing as well as `rules`, and 1 for running for free."""
        episode = self._carry_out(arrays, episode, Proposal(jnp.asarray(self.book.equipment.modes)[mode]))
        tally = episode.tally
        penalty = (tally.outside * penalties(self.kpi.limits)).sum() / tally.minutes
        penalty += SUSPENDED * (episode.room.memory.monitor.suspended_s > 0)
        return episode, (self._usual - self.kpi.objective(tally, self._price)) / self._scale - penalty

    def observation(self, arrays: Arrays, episode: Episode) -> Array:
        """The policy's inputs, of the order of one."""
        named = self._named(arrays, episode)
        return (jnp.asarray([named[name] for name in self.features]) - self._centre) @ self._scaling

    def network(self, layers: Layers, method: str) -> Network:
        (weights, biases), *later = jax.device_get(layers)
        first, ones = (self._scaling @ weights, biases), np.ones_like(self._centre)
        return Network(self.features, self._centre, ones, [first, *later], "Relu", self._ranges, method)

    def watch(self, propose: Proposer, rooms: int, days: int) -> Watched:
        def run(arrays: Arrays, key: Array) -> Watched:
            def decide(episode: Episode, _: None) -> tuple[Episode, Watched]:
                episode = self._carry_out(arrays, episode, propose(self._named(arrays, episode)))
                kw = nameplate_kw(jnp, self.book, episode.room.memory)
                return episode, Watched(self._named(arrays, episode), episode.tally, true_state(episode), kw)

            return jax.lax.scan(decide, self.reset(arrays, key), length=days * self.decisions_a_day)[1]

        keys = jax.random.split(jax.random.key(self.seed), rooms)
        found = jax.jit(jax.vmap(run, (None, 0)))(self.arrays, keys)
        watched: Watched = jax.tree.map(lambda field: np.asarray(field, float), found)
        return watched

    def _carry_out(self, arrays: Arrays, episode: Episode, proposal: Proposal) -> Episode:
        rollout, (plant, minute, room, last) = self.rollout, episode
        coming = _minutes(arrays, minute + 1 + jnp.arange(rollout.period))
        params, tally = at(arrays.params, plant), rollout.no_tally(last)
        room, tally = rollout.carry_out(params, room, tally, proposal, coming, rules_each_tick=False)
        return Episode(plant, minute + rollout.period, room, tally)

    def _named(self, arrays: Arrays, episode: Episode) -> dict[str, Array]:
        return self.rollout.features(episode.room, ahead_of(arrays.forecasts, episode.minute))

    def _survey(self) -> None:
        """Watch `rules` for a while, to learn what things usually cost and how far they range."""
        named, tally, states, _ = self.watch(self.rollout.by_rules, SURVEY_ROOMS, SURVEY_DAYS)
        self._usual = float(self.kpi.objective(tally, self._price).mean())
        usual_kw = max(float(np.mean(tally.kw / tally.minutes)), 0.02 * self.book.equipment.kw.max())
        self._scale = usual_kw * self._price
        least = 1e-4 * abs(states).mean(axis=(0, 1)) + 1e-6  # what stands still must not magnify its rounding
        self.usual_state, self.state_spread = states.mean(axis=(0, 1)), states.std(axis=(0, 1)) + least
        self.state_step = np.diff(states, axis=1).std(axis=(0, 1)) + least  # its change in one decision
        self._choose_features({name: values.ravel() for name, values in named.items()})

    def _choose_features(self, named: dict[str, Array]) -> None:
        # The policy will use equipment that `rules` leaves alone, and meet demands that it never does.
        spreads = {name: 2.0 for name in named if name.startswith("demand:")}
        for bank in self.book.equipment.banks:
            spreads |= {
                f"level:{bank.name}": bank.top / 2,
                f"resting_s:{bank.name}": bank.actuator.min_off / 2,
            }
        self.features = [
            name
            for name, values in named.items()
            if spreads.get(name, values.std()) > 1e-4
            and not name.startswith(UNTRUSTED)
            and _forecast_behind(name) in (None, "price", *self.arrays.forecasts)
        ]
        seen = np.column_stack([named[name] for name in self.features])
        mixing = _contrasts(self.features, seen)
        fixed = np.array([spreads.get(name, 0) for name in self.features])
        self._centre = seen.mean(axis=0).astype(np.float32)
        spread = np.where(fixed, fixed, np.maximum((seen @ mixing).std(axis=0), 0.01 * seen.std(axis=0)))
        self._scaling = (mixing / spread).astype(np.float32)
        outdoors = self.arrays.weather._asdict()
        self._ranges = {
            name: _range(outdoors.get(name, named[name]))
            for name in self.features
            if name in Readings._fields
        }


def true_state(episode: Episode) -> Array:
    return jnp.asarray(episode.room.state.room)


def penalties(limits: Iterable[str]) -> Array:
    return np.array([OUTSIDE.get(limit, OUTSIDE_ANY_OTHER) for limit in limits])


def _end_to_end(*stretches: Array) -> Array:
    """Cut to whole days, one stretch runs into the next with at most one jump of the clock."""
    return np.concatenate([each[: len(each) // MINUTES_A_DAY * MINUTES_A_DAY or None] for each in stretches])


def _forecast_behind(feature: str) -> str | None:
    prefix, name, *_ = *feature.split(":"), ""
    return name.replace("battery_load", "battery_power") if prefix in ("ahead", "absent") else None


def _contrasts(features: list[str], seen: Array) -> Array:
    """[feature, input] Each forecast less its present value, and less what stands in when it is absent."""
    mixing = np.eye(len(features))
    for place, name in enumerate(features):
        if not name.startswith("ahead:"):
            continue
        now, flag = f"{name.rpartition(':')[0]}:now", f"absent:{_forecast_behind(name)}"
        if name != now and now in features:
            mixing[features.index(now), place] = -1
        if flag in features:
            absent, values = seen[:, features.index(flag)] > 0, seen @ mixing[:, place]
            mixing[features.index(flag), place] = values[~absent].mean() - values[absent].mean()
    return mixing


def _minutes(arrays: Arrays, minute: Array) -> Minutes:
    return Minutes(at(arrays.weather, minute % arrays.weather.minutes), arrays.noise[minute % NOISE_MINUTES])


def _range(values: Array) -> tuple[float, float]:
    values = np.asarray(values)
    return float(np.floor(values.min())), float(np.ceil(values.max()))


def _traits(plants: Iterable[Parameters]) -> Array:
    table = np.array([np.hstack(each) for each in plants], float)
    table = table[:, np.ptp(table, axis=0) > 0]
    ways, weights, _ = np.linalg.svd((table - table.mean(axis=0)) / table.std(axis=0), full_matrices=False)
    return (0.5 * np.sqrt(len(table)) * ways * weights / weights.max(initial=1))[:, :MOST_TRAITS]
