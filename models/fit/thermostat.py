"""A second way to a policy: a thermostat whose setpoint moves with the weather, the load and the hour.

In a room where `rules` already leaves only a per cent or two, that gain lies in longer cycles, and is too
small for policy search to see in single decisions. Whole weeks, with the same weather and noise for every
candidate, show it. The search is the cross-entropy method.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from controller.core import Array
from models.export import Network
from models.teaching.practice import Practice, Visit, World

LOOKS_AT = (
    *("room_temperature", "room_humidity", "mean_module", "outdoor_temperature", "outdoor_dew_point"),
    *("hour_sin", "hour_cos", "battery_load", "pm25", "pm10", "price"),
)
GENERATIONS, CANDIDATES, KEPT, ROOMS, DAYS = 32, 48, 10, 8, 5


def evolve(practice: Practice, seed: int, effort: float, progress: Callable[[float], object]) -> Network:
    equipment = practice.book.equipment
    cooling = equipment.with_role("cooling")
    running = [f"level:{equipment.names[bank]}" for bank in cooling]
    names = [name for name in (*LOOKS_AT, *running) if name in practice.features]
    picks = np.array(practice.features)[:, None] == np.array(names)
    stage = equipment.modes[:, cooling].sum(axis=1)

    def layer(settings: Array) -> tuple[Array, Array]:
        """One signal calls for the first stage above `first`, and for another at each `gap` beyond."""
        weights, first, gap = settings[:-2], settings[-2], abs(settings[-1])
        biases = -first * stage - gap * stage * (stage - 1) / 2 - 1e-3 * equipment.kw / equipment.kw.max()
        return jnp.outer(picks @ weights, stage), biases

    def mark(world: World, settings: Array, key: Array) -> Array:
        weights, biases = layer(settings)

        def decide(visit: Visit, _: None) -> tuple[Visit, Array]:
            return practice.take(world, visit, (practice.seen(visit) @ weights + biases).argmax())

        day = practice.decisions_a_day
        rewards = jax.lax.scan(decide, practice.arrive(world, key), length=(1 + DAYS) * day)[1]
        return rewards[day:].mean()  # without a day to settle, leaving the room warm at the end would pay

    marks = jax.jit(jax.vmap(jax.vmap(mark, (None, None, 0)), (None, 0, None)))
    # It starts as an ordinary thermostat: on when warm, and inclined to stay as it is.
    ordinary = {"room_temperature": 0.7} | {name: 1.5 * practice.spread(name) for name in running}
    mean = np.array([*(ordinary.get(name, 0) for name in names), 1.5, 5.0])
    covariance, rng = 0.5 * np.eye(len(mean)), np.random.default_rng(seed)
    generations = max(1, round(effort * GENERATIONS))
    for done in range(generations):
        tried = rng.multivariate_normal(mean, covariance, CANDIDATES, method="cholesky")
        keys = jax.random.split(jax.random.key(rng.integers(2**31)), ROOMS)
        moves = tried[np.argsort(np.asarray(marks(practice.world, tried, keys)).mean(axis=1))[-KEPT:]] - mean
        covariance = 0.8 * covariance + 0.2 * moves.T @ moves / KEPT
        mean = mean + moves.mean(axis=0) * (1 - 0.7 * done / generations)
        progress((done + 1) / generations)
    taught = f"a thermostat evolved behind the supervisor, from seed {seed}, with effort {effort:g}"
    return practice.network([layer(mean)], taught)
