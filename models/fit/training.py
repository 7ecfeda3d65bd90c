"""Training for a fitted room, and choosing between what the methods found."""

from collections.abc import Callable, Sequence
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
    rooms, weather = practice.rooms(room, rng), practice.weather(room, rng, local_weather)
    practising = practice_for(plant, seed, rooms, weather)

    # Neither method wins in every battery room, so both are tried.
    teachers = [teacher_for(plant, method)]
    if method == "search" and site.site.kind == "battery-room":
        teachers.append(Evolution())

    def partly(done: int, share: float) -> None:
        progress((done + share) / len(teachers))

    networks = [
        taught_by(teacher, practising, seed, effort, partial(partly, done))
        for done, teacher in enumerate(teachers)
    ]
    together = replay(room, room.history.whole_days(), [*networks, None])
    replays = [together.of(place, -1) for place in range(len(networks))]

    def merit(candidate: tuple[Network, Replay]) -> tuple[bool, float]:
        _, replayed = candidate
        outside = [penalties(s.outside) @ list(s.outside.values()) for s in replayed.scores[POLICY]]
        return judge(site, replayed).use, (gains(site, replayed) - outside).mean()

    return max(zip(networks, replays, strict=True), key=merit)
