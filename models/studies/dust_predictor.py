"""The station paper's 14-32-16-2 network: from the state and each unit's power to the next dust readings."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from controller.core import Array
from models.learners.network import Layers, descend, forward, new_layers, shuffled
from models.studies.bare_plant import STATES, Scaling

HIDDEN, BATCH, PASSES, LEARNING_RATE = (32, 16), 64, 300, 1e-3
DUST = slice(STATES["station"].index("pm25"), STATES["station"].index("pm10") + 1)


class DustPredictor(NamedTuple):
    layers: Layers
    state: Scaling
    power: Scaling

    def __call__(self, state: Array, unit_kw: Array) -> Array:
        scaled = forward(self.layers, jnp.concatenate([self.state(state), self.power(unit_kw)], -1))
        return scaled * self.state.spread[DUST] + self.state.centre[DUST]


def fit_predictor(states: Array, unit_kw: Array, seed: int) -> DustPredictor:
    """From one unbroken log, with a row for each quarter hour."""
    state, power = _standard(states), _standard(unit_kw)
    inputs = np.concatenate([state(states), power(unit_kw)], -1)
    return DustPredictor(_fit(inputs[:-1], state(states)[1:, DUST], seed), state, power)


def _standard(columns: Array) -> Scaling:
    return Scaling(columns.mean(0), np.maximum(columns.std(0), 1))


@jax.jit
def _fit(inputs: Array, wanted: Array, seed: int) -> Layers:
    def loss(layers: Layers, batch: tuple[Array, Array]) -> Array:
        return jnp.mean((forward(layers, batch[0]) - batch[1]) ** 2)

    weights_key, order_key = jax.random.split(jax.random.key(seed))
    layers, adam = new_layers(weights_key, [inputs.shape[1], *HIDDEN, 2]), optax.adam(LEARNING_RATE)
    batches = shuffled(order_key, (inputs, wanted), PASSES, BATCH)
    return descend(adam, loss, layers, adam.init(layers), batches)[0]
