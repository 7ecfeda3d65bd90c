"""The observer: the plant run along a history with the logged equipment, and corrected by each reading."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from controller.core import Array
from controller.core.moist_air import humidity_ratio
from controller.core.snapshot import Readings
from models.fit.history import Strides
from models.fit.unknowns import Guess
from models.rollout import at
from simulators.plants import NOISES, Parameters, Plant, State

# Errors in these are relative. The floor keeps a reading of zero from counting without bound.
RELATIVE = {"water": 1e-4, "fine": 3.0, "coarse": 3.0, "co2": 1.0}


class Estimates(NamedTuple):
    """Each field has an entry for each stride."""

    errors: dict[str, Array]  # reading less prediction as it began; 0 where there is none
    state: State  # as it began, once corrected
    mean_kw: Array


def quantities(plant: Plant, readings: Readings) -> dict[str, Array]:
    """Readings in the terms of the room's state, on the scale on which their errors are judged."""
    named = {
        "air_c": readings.room_temperature,
        "water": humidity_ratio(jnp, readings.room_temperature, readings.room_humidity),
    }
    if plant.DUSTY:
        coarse = jnp.maximum(readings.pm10 - readings.pm25, 0)
        named |= {"fine": readings.pm25, "coarse": coarse, "co2": readings.co2}
    else:
        spread = readings.hottest_module - readings.coldest_module
        named |= {"module_c": readings.mean_module, "module_spread": spread}
    return {name: jnp.log(x + RELATIVE[name]) if name in RELATIVE else x for name, x in named.items()}


def run_on(plant: Plant, params: Parameters, state: State, stride: Strides) -> tuple[State, Array]:
    """Through one stride with no reading to help. Gives the state at its end, and its mean power."""

    def minute(state: State, inputs: Array) -> tuple[State, Array]:
        working, now = inputs
        room, kw = plant.advance(jnp, params, state, working, now, jnp.zeros(NOISES))
        return state._replace(room=room, working=working, kw=kw), kw

    state, kw = jax.lax.scan(minute, state, (stride.working, stride.weather))
    return state, kw.mean()


def errors_of(plant: Plant, params: Parameters, state: State, stride: Strides) -> dict[str, Array]:
    read = quantities(plant, stride.readings) | {"kw": stride.kw}
    expected = quantities(plant, plant.truth(jnp, params, state, at(stride.weather, 0))) | {"kw": state.kw}
    return {name: jnp.where(jnp.isnan(x), 0, jnp.nan_to_num(x) - expected[name]) for name, x in read.items()}


def corrected(state: State, errors: dict[str, Array], gains: dict[str, Array], stride: Strides) -> State:
    room = state.room._asdict()
    for name in room:
        change = correction(name, errors, gains)
        if name in RELATIVE:
            room[name] = jnp.maximum((room[name] + RELATIVE[name]) * jnp.exp(change) - RELATIVE[name], 0)
        else:
            room[name] += change
    # Corrected along with the air, the linings would soak up any steady error in the heat balance.
    room["lining_c"] = jnp.where(stride.fresh, room["air_c"], room["lining_c"])
    if "module_c" in room:  # modules that no sensor reads go with the air
        with_air = jnp.where(stride.fresh, room["air_c"], room["module_c"] + room["air_c"] - state.room.air_c)
        room["module_c"] = jnp.where(jnp.isnan(stride.readings.mean_module), with_air, room["module_c"])
    if "gust" in room:
        room["gust"] = jnp.clip(room["gust"], -3, 3)
    return state._replace(room=type(state.room)(**room))


def correction(name: str, errors: dict[str, Array], gains: dict[str, Array]) -> Array:
    """How far a part of the state moves: for its own error, and for others' that tell of it."""
    return sum(
        gains.get(name if by == name else f"{name}_by_{by}", 0) * error for by, error in errors.items()
    )


def run_observer(plant: Plant, guess: Guess, strides: Strides) -> Estimates:
    params = guess.params

    def one(state: State, stride: Strides) -> tuple[State, Estimates]:
        errors = errors_of(plant, params, state, stride)
        gains = {
            name: jnp.where(stride.fresh, "_by_" not in name, gain) for name, gain in guess.gains.items()
        }
        state = corrected(state, errors, gains, stride)
        after, mean_kw = run_on(plant, params, state, stride)
        return after, Estimates({name: x * ~stride.fresh for name, x in errors.items()}, state, mean_kw)

    return jax.lax.scan(one, plant.first_state(jnp, params, at(strides.weather, (0, 0))), strides)[1]
