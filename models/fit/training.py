"""Training for a fitted room, and choosing between what the methods found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from models.export import Network
from models.fit import practice
from models.fit.room import FittedRoom
from models.fit.saving import Replay, replay
from models.fit.verdict import POLICY, gains, judge
from models.teaching import practice_for, taught_by, teacher_for
from models.teaching.evolution import Evolution
from models.teaching.practice import penalties
from simulators.weather import Weather


def train_for(
    room: FittedRoom,
    seed: int,
    local_weather: Sequence[Weather],
    effort: float,
    progress: Callable[[float], object],
    method: Literal["search", "dqn"],
) -> tuple[Network, Replay]:
    """The best policy, and the logged days replayed under it and under `rules`."""
    plant, site, rng = room.plant, room.plant.site, np.random.default_rng(seed)
    sizes, weather = practice.rooms(room, rng), [*local_weather, *practice.weather(room, rng)]
    rooms = practice_for(plant, seed, sizes, weather)

    # Search does better where there is a fan's speed to choose, and evolution where there is only the timing.
    teachers = [teacher_for(plant, method)]
    if method == "search" and site.site.kind == "battery-room":
        teachers.append(Evolution())

    def partly(done: int, share: float) -> None:
        progress((done + share) / len(teachers))

    networks = [taught_by(each, rooms, seed, effort, partial(partly, n)) for n, each in enumerate(teachers)]
    together = replay(room, room.history.whole_days(), [*networks, None])
    replays = [
        replace(together, scores=[scores, together.scores[-1]], on_a_day=[day, together.on_a_day[-1]])
        for scores, day in zip(together.scores[:-1], together.on_a_day[:-1], strict=True)
    ]

    def merit(candidate: tuple[Network, Replay]) -> tuple[bool, float]:
        _, replayed = candidate
        outside = [penalties(s.outside) @ list(s.outside.values()) for s in replayed.scores[POLICY]]
        return judge(site, replayed).use, (gains(site, replayed) - outside).mean()

    return max(zip(networks, replays, strict=True), key=merit)
