"""The one kind of network that every learner uses: dense layers with ReLU between them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import jax
import jax.numpy as jnp
import optax

from controller.core import Array

Layers: TypeAlias = list[tuple[Array, Array]]  # weights [in, out] and biases [out]


def new_layers(key: Array, sizes: Sequence[int], last_gain: float = 1.0) -> Layers:
    """Glorot's uniform weights, as Keras starts with. A small `last_gain` starts a policy undecided."""
    shapes = list(pairwise(sizes))
    draws = jax.random.uniform(key, (sum(rows * columns for rows, columns in shapes),), minval=-1)
    layers = []
    for place, (rows, columns) in enumerate(shapes, 1):
        own, draws = jnp.split(draws, [rows * columns])
        bound = (6 / (rows + columns)) ** 0.5 * (last_gain if place == len(shapes) else 1)
        layers.append((bound * own.reshape(rows, columns), jnp.zeros(columns)))
    return layers


def forward(layers: Layers, inputs: Array) -> Array:
    *hidden, (last_weights, last_biases) = layers
    for weights, biases in hidden:
        inputs = jax.nn.relu(inputs @ weights + biases)
    return inputs @ last_weights + last_biases


def of_action(scores: Array, action: Array) -> Array:
    """Each row's score for its action. A mask, because the gradient of a gather is a slow scatter."""
    return jnp.where(action[..., None] == jnp.arange(scores.shape[-1]), scores, 0).sum(-1)


def adam(learning_rate: float, most_gradient: float) -> optax.GradientTransformation:
    return optax.chain(optax.clip_by_global_norm(most_gradient), optax.adam(learning_rate))
