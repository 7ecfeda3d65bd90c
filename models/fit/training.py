"""Training for a fitted room, and choosing between what the methods found."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from models.export import Network
from models.fit import practice
from models.fit.room import FittedRoom
from models.fit.saving import Replay, replay
from models.fit.verdict import POLICY, gains, judge
from models.teaching import Teacher, practice_for, taught_by, teacher_for
from models.teaching.evolution import GENTLE_EVOLUTION, Evolution
from models.teaching.practice import penalties
from simulators.weather import Weather


class Candidate(NamedTuple):
    network: Network
    replayed: Replay  # the logged days, under it and under `rules`


def train_for(
    room: FittedRoom,
    seed: int,
    local_weather: Sequence[Weather],
    effort: float,
    progress: Callable[[float], object],
    method: Literal["search", "dqn"],
) -> Candidate:
    plant, site, rng = room.plant, room.plant.site, np.random.default_rng(seed)
    rooms, weather = practice.rooms(room, rng), practice.weather(room, rng, local_weather)
    practising = practice_for(plant, seed, rooms, weather)

    def tried(*teachers: Teacher) -> list[Candidate]:
        def partly(done: int, share: float) -> None:
            progress((done + share) / len(teachers))

        networks = [
            taught_by(teacher, practising, seed, effort, partial(partly, done))
            for done, teacher in enumerate(teachers)
        ]
        together = replay(room, room.history.whole_days(), [*networks, None])
        return [Candidate(network, together.of(place, -1)) for place, network in enumerate(networks)]

    def merit(candidate: Candidate) -> tuple[bool, float]:
        replayed = candidate.replayed
        outside = [penalties(s.outside) @ list(s.outside.values()) for s in replayed.scores[POLICY]]
        return judge(site, replayed).use, (gains(site, replayed) - outside).mean()

    if method == "dqn" or site.site.kind == "station":
        return tried(teacher_for(plant, method))[0]
    # Neither method wins in every battery room, so both are tried.
    best = max(tried(teacher_for(plant, method), Evolution()), key=merit)
    return best if judge(site, best.replayed).use else max(best, *tried(GENTLE_EVOLUTION), key=merit)
