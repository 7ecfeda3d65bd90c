"""Training for a fitted room: the usual method, and a second one if that finds little."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from models.export import Network
from models.fit import practice
from models.fit.room import FittedRoom
from models.fit.saving import Replay, replay
from models.fit.thermostat import evolve
from models.fit.verdict import SMALL_GAIN, gains, judge
from models.teaching import practice_for, teach
from simulators.weather import Weather


def train_for(
    room: FittedRoom,
    seed: int,
    local_weather: Sequence[Weather],
    effort: float,
    progress: Callable[[float], object],
    method: Literal["search", "dqn"],
) -> tuple[Network, Replay]:
    """The better policy, and the logged days replayed under it and under `rules`."""
    plant, site, rng = room.plant, room.plant.site, np.random.default_rng(seed)
    sizes, weather = practice.rooms(room, rng), [*local_weather, *practice.weather(room, rng)]

    def tried(network: Network) -> tuple[Network, Replay]:
        return network, replay(room, room.history.whole_days(), [network, None])

    def merit(candidate: tuple[Network, Replay]) -> tuple[bool, float]:
        return judge(site, candidate[1]).use, gains(site, candidate[1]).mean()

    first = tried(teach(plant, seed, sizes, weather, effort, progress, method))
    if merit(first) >= (True, SMALL_GAIN) or not plant.equipment.with_role("cooling"):
        return first
    second = tried(evolve(practice_for(plant, seed, sizes, weather), seed, effort, progress))
    return max(first, second, key=merit)
