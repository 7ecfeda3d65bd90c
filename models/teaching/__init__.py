"""Teaching a policy, behind the same supervisor that it will meet on site."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

import numpy as np

from models.export import Network
from models.teaching.evolution import Evolution
from models.teaching.practice import Practice
from models.teaching.q_learning import QLearning
from models.teaching.search import Search
from simulators.plants import Plant, Sizes
from simulators.weather import KOREA, Weather, any_climate, generate

Teacher: TypeAlias = Search | QLearning | Evolution

SEARCHES = {
    "battery-room": Search(),
    # Dust answers within the hour, and the modes differ by a smaller share of what a station draws.
    "station": Search(
        rounds=200,
        sets=64,
        twins=4,
        trace=0.5,
        first_temperature=0.05,
        last_temperature=0.002,
        decisions=32,
        batch=256,
        discount=0.998,
    ),
}
PLANTS, MOST_OFF, YEARS = 256, 0.35, 6


def practice_for(
    plant: Plant, seed: int, sizes: Sequence[Sizes] = (), weather: Sequence[Weather] = ()
) -> Practice:
    """By default: rooms mostly like this one, some a third off, in generated years of several climates."""
    rng = np.random.default_rng(seed)
    sizes = sizes or [plant.varied(rng, by) for by in MOST_OFF * np.linspace(0, 1, PLANTS) ** 3]
    if not weather:
        climates = [KOREA if year % 2 else any_climate(rng) for year in range(YEARS)]
        weather = [
            generate(
                datetime(2001 + year, 1, 1, tzinfo=plant.site.site.timezone),
                364,
                int(rng.integers(2**31)),
                climate,
            )
            for year, climate in enumerate(climates)
        ]
    return Practice(plant, sizes, weather, seed)


def teach(
    plant: Plant,
    seed: int = 0,
    sizes: Sequence[Sizes] = (),
    weather: Sequence[Weather] = (),
    effort: float = 1.0,
    progress: Callable[[float], object] = lambda share: None,
    method: Literal["search", "dqn"] = "search",
) -> Network:
    """One policy for all these `sizes` of the plant. On one machine, the same arguments give the same one."""
    practice = practice_for(plant, seed, sizes, weather)
    return taught_by(teacher_for(plant, method), practice, seed, effort, progress)


def teacher_for(plant: Plant, method: Literal["search", "dqn"]) -> Teacher:
    return SEARCHES[plant.site.site.kind] if method == "search" else QLearning()


def taught_by(
    teacher: Teacher, practice: Practice, seed: int, effort: float, progress: Callable[[float], object]
) -> Network:
    taught = f"{teacher.NAME} behind the supervisor, from seed {seed}, with effort {effort:g}"
    return practice.network(teacher.with_effort(effort).teach(practice, seed, progress), taught)
