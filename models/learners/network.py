"""The one kind of network that every learner uses, dense layers with ReLU, and how it is fitted."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
import optax

from controller.core import Array

Layers: TypeAlias = list[tuple[Array, Array]]  # weights [in, out] and biases [out]
Weights = TypeVar("Weights")
Batch = TypeVar("Batch")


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


def descend(
    optimiser: optax.GradientTransformation,
    loss: Callable[[Weights, Batch], Array],
    weights: Weights,
    moments: Any,
    batches: Batch,
) -> tuple[Weights, Any]:
    """One step down the loss for each batch along the first axis."""

    def step(carry: tuple[Weights, Any], batch: Batch) -> tuple[tuple[Weights, Any], None]:
        weights, moments = carry
        change, moments = optimiser.update(jax.grad(loss)(weights, batch), moments)
        return (optax.apply_updates(weights, change), moments), None

    return jax.lax.scan(step, (weights, moments), batches)[0]


def shuffled(key: Array, rows: Batch, passes: int, batch: int) -> Batch:
    """Batches that go through the rows several times, each time in a new order."""
    count = len(jax.tree.leaves(rows)[0])
    batch = min(batch, count)
    orders = jax.random.uniform(key, (passes, count)).argsort()[:, : count - count % batch]
    return cast(Batch, jax.tree.map(lambda part: part[orders.reshape(-1, batch)], rows))
