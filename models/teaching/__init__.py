"""Teaching a policy, behind the same supervisor that it will meet on site."""

from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from models.export import Network
from models.teaching.practice import Practice
from models.teaching.search import Search
from simulators.plants import Plant, Sizes
from simulators.weather import Weather, any_climate, generate

ROUNDS = {"battery-room": 600, "station": 300}  # a station answers within the hour, so it is learned sooner
PLANTS, MOST_OFF, YEARS = 256, 0.35, 6


def practice_for(
    plant: Plant, seed: int, sizes: Sequence[Sizes] = (), weather: Sequence[Weather] = ()
) -> Practice:
    """By default: rooms from just like this one to a third off, in generated years of several climates."""
    rng = np.random.default_rng(seed)
    sizes = sizes or [plant.varied(rng, by) for by in np.linspace(0, MOST_OFF, PLANTS)]
    starts = [datetime(2001 + year, 1, 1, tzinfo=plant.site.site.timezone) for year in range(YEARS)]
    weather = weather or [
        generate(start, 364, int(rng.integers(2**31)), any_climate(rng)) for start in starts
    ]
    return Practice(plant, sizes, weather, seed)


def teach(
    plant: Plant,
    seed: int = 0,
    sizes: Sequence[Sizes] = (),
    weather: Sequence[Weather] = (),
    effort: float = 1.0,
    progress: Callable[[float], object] = lambda share: None,
) -> Network:
    """One policy for all these `sizes` of the plant. On one machine, the same arguments give the same one."""
    practice = practice_for(plant, seed, sizes, weather)
    search = Search(rounds=max(1, round(effort * ROUNDS[plant.site.site.kind])))
    days = search.rounds * search.decisions * search.sets * search.twins // practice.decisions_a_day
    taught = f"policy search through the supervisor, over {days:,} simulated days, from seed {seed}"
    return practice.network(search.teach(practice, seed, progress), taught)
